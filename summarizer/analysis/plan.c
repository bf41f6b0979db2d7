#include "summarizer/analysis/plan.h"

enum {
    POINT_EVENTS = 2048, /* the grain at which the density of events is known */
    WINDOW_EVENTS = 32768,
    WINDOW_EVENTS_PER_STREAM = 128,
    LEAST_SLACK_NS = 10000,
    FEW_STREAMS = 16, /* with more, their events would not stay in the cache */
};

static size_t share_among(size_t budget, size_t streams, size_t least, size_t most)
{
    return MIN(MAX(budget / streams, least), most);
}

struct site_facts site_facts_of(enum function_id function)
{
    const struct function_info *info = &function_table[function];
    struct site_facts facts = {.role = ROLE_MPI, .pattern = (uint8_t)info->pattern};
    if (function < FUNCTION_FIRST_MPI)
        facts.role = ROLE_USER;
    else if (info->group == GROUP_IO)
        facts.role = ROLE_IO;
    else if (info->group == GROUP_STARTUP)
        facts.role = ROLE_STARTUP;
    facts.is_sparse = info->pattern == PATTERN_ALL_TO_ALL &&
                      (strstr(info->name, "lltoallv") || strstr(info->name, "lltoallw"));
    return facts;
}

struct time_span stream_span(const struct trace *trace, uint32_t stream)
{
    const struct trace_stream *of = &trace->streams.items[stream];
    const struct trace_process *process = &trace->processes.items[of->process];
    if (!of->blocks.count)
        return (struct time_span){0, 0};
    struct time_span span = {of->blocks.items[0].begin, of->blocks.items[of->blocks.count - 1].end};
    bool is_first = stream == process->first_stream;
    if (process->init_end != TIME_NEVER && (is_first || process->init_end > span.begin))
        span.begin = process->init_end;
    if (process->finalize_begin != TIME_NEVER && (is_first || process->finalize_begin < span.end))
        span.end = process->finalize_begin;
    span.end = MAX(span.begin, span.end);
    return span;
}

bool process_has_events(const struct trace *trace, int32_t process)
{
    if (process < 0)
        return false;
    const struct trace_process *of = &trace->processes.items[process];
    for (uint32_t i = 0; i < of->stream_count; i++)
        if (trace->streams.items[of->first_stream + i].blocks.count)
            return true;
    return false;
}

uint64_t trace_event_count(const struct trace *trace)
{
    uint64_t events = 0;
    ARRAY_EACH (stream, trace->streams)
        ARRAY_EACH (block, stream->blocks)
            events += block->events;
    return events;
}

static bool lacks_calls(const struct plan *plan)
{
    const struct trace *trace = plan->trace;
    ARRAY_EACH (process, trace->processes)
        if (process->flags & PROCESS_FILTERED)
            return true;
    ARRAY_EACH (comm, trace->comms)
        for (uint32_t rank = 0; comm->kind == COMM_WORLD && rank < comm->size; rank++)
            if (!process_has_events(trace, comm->members[rank]))
                return true;
    ARRAY_EACH (stream, trace->streams) {
        if (!stream->blocks.count || stream->last_end == TIME_NEVER)
            continue;
        int64_t last_read = stream->blocks.items[stream->blocks.count - 1].end;
        if (last_read + NS_PER_MS < MIN(stream->last_begin, plan->span.end))
            return true;
    }
    return false;
}

struct point {
    int64_t time;
    uint32_t events;
};

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct point *)a)->time, ((const struct point *)b)->time);
}

/* Horizons keep a sender from running far ahead of its receiver, which bounds the open messages. */
static void place_horizons(struct plan *plan)
{
    ARRAY(struct point) points = {0};
    ARRAY_EACH (stream, plan->trace->streams) {
        ARRAY_EACH (block, stream->blocks) {
            uint32_t parts = block->events / POINT_EVENTS + 1;
            for (uint32_t i = 1; i <= parts; i++)
                *ARRAY_ADD(points) = (struct point){
                    block->begin + (block->end - block->begin) / parts * i, block->events / parts};
        }
    }
    ARRAY_SORT(points, by_time);
    uint64_t window = MAX(WINDOW_EVENTS, WINDOW_EVENTS_PER_STREAM * plan->trace->streams.count);
    uint64_t gathered = 0;
    ARRAY_EACH (point, points) {
        gathered += point->events;
        if (gathered >= window) {
            *ARRAY_ADD(plan->horizons) = point->time;
            gathered = 0;
        }
    }
    *ARRAY_ADD(plan->horizons) = TIME_END;
    ARRAY_FREE(points);
}

static struct time_span run_span(const struct trace *trace)
{
    struct time_span run = {TIME_END, -TIME_END};
    for (uint32_t stream = 0; stream < trace->streams.count; stream++) {
        if (!trace->streams.items[stream].blocks.count)
            continue;
        struct time_span span = stream_span(trace, stream);
        run = (struct time_span){MIN(run.begin, span.begin), MAX(run.end, span.end)};
    }
    return run;
}

bool plan_make(struct plan *plan, const struct trace *trace, const struct analysis_options *options,
               int64_t clock_error)
{
    *plan = (struct plan){.trace = trace, .options = options, .events = trace_event_count(trace)};
    if (!plan->events)
        return false;
    plan->wanted = (struct time_span){options->from > 0 ? options->from : -TIME_END,
                                      options->to ? MIN(options->to, TIME_END) : TIME_END};
    plan->span = span_clip(run_span(trace), plan->wanted.begin, plan->wanted.end);
    plan->slack = LEAST_SLACK_NS + 2 * (clock_error < 0 ? NS_PER_MS : MIN(clock_error, NS_PER_MS));
    plan->lossy = lacks_calls(plan);
    plan->sites = allocate(trace->sites.count + 1, sizeof *plan->sites);
    for (size_t site = 1; site < trace->sites.count; site++)
        plan->sites[site] = site_facts_of(trace->sites.items[site].function);
    place_horizons(plan);

    size_t streams = trace->streams.count, processes = trace->processes.count;
    plan->chunk = streams <= FEW_STREAMS ? 256 : 64;
    plan->lookahead = (uint32_t)share_among(1 << 20, streams, 256, 32768);
    plan->channel_limit = share_among(1 << 22, processes, 4096, 32768);
    int64_t length = span_length(plan->span);
    plan->path_step = length / (int64_t)share_among(1 << 20, streams, 128, 16384) + 1;
    while (length >> plan->bin_shift >= ACTIVITY_BINS)
        plan->bin_shift++;
    return true;
}

void plan_free(struct plan *plan)
{
    free(plan->sites);
    ARRAY_FREE(plan->horizons);
}

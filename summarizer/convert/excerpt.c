#include "summarizer/convert/excerpt.h"

#include "summarizer/analysis/clocks.h"
#include "summarizer/report/internals.h"

#include <unistd.h>

static uint32_t add_name(struct excerpt *excerpt, uint32_t site)
{
    enum function_id function = excerpt_function_of(excerpt, site);
    const char *text = symbols_site_name(excerpt->symbols, site);
    __typeof__(excerpt->names) *names =
        function == FUNCTION_COUNTER ? (void *)&excerpt->counters : &excerpt->names;
    uint64_t key = hash_text(function, text);
    if (!TABLE_FIND(*names, key))
        *TABLE_ADD(*names, key) =
            (struct excerpt_name){text_printable(*text ? text : "unknown"), function, site};
    return (uint32_t)map_get(&names->index, key) - 1;
}

static int32_t add_place(struct excerpt *excerpt, struct location location)
{
    uint64_t key = hash_text(location.line, location.file);
    if (*location.file && !TABLE_FIND(excerpt->places, key))
        *TABLE_ADD(excerpt->places, key) =
            (struct excerpt_place){text_printable(location.file), location.line};
    return (int32_t)map_get(&excerpt->places.index, key) - 1;
}

static int32_t add_caller(struct excerpt *excerpt, const char *function)
{
    uint64_t key = hash_text(0, function);
    if (*function && !TABLE_FIND(excerpt->callers, key))
        *TABLE_ADD(excerpt->callers, key) = text_printable(function);
    return (int32_t)map_get(&excerpt->callers.index, key) - 1;
}

static void name_sites(struct excerpt *excerpt)
{
    size_t count = excerpt->trace->sites.count;
    excerpt->sites = allocate(count, sizeof *excerpt->sites);
    for (uint32_t site = 0; site < count; site++) {
        enum function_id function = excerpt_function_of(excerpt, site);
        if (function == FUNCTION_FRAME)
            continue;
        struct location location = symbols_site(excerpt->symbols, site);
        excerpt->sites[site] = (struct excerpt_site){
            .name = add_name(excerpt, site),
            .place = add_place(excerpt, location),
            .caller = function >= FUNCTION_FIRST_MPI ? add_caller(excerpt, location.function) : -1,
        };
    }
}

static void list_streams(struct excerpt *excerpt)
{
    const struct trace *trace = excerpt->trace;
    excerpt->process_index = allocate(trace->processes.count, sizeof(uint32_t));
    excerpt->stream_index = allocate(trace->streams.count, sizeof(uint32_t));
    for (uint32_t index = 0; index < trace->processes.count; index++) {
        const struct trace_process *process = &trace->processes.items[index];
        excerpt->selected[index] &= process->stream_count || !trace->streams.count;
        if (!excerpt->selected[index])
            continue;
        excerpt->process_index[index] = (uint32_t)excerpt->processes.count;
        *ARRAY_ADD(excerpt->processes) = index;
        for (uint32_t thread = 0; thread < process->stream_count; thread++) {
            excerpt->stream_index[process->first_stream + thread] =
                (uint32_t)excerpt->streams.count;
            *ARRAY_ADD(excerpt->streams) = process->first_stream + thread;
        }
    }
}

static bool check_interval(struct excerpt *excerpt, struct failure *why)
{
    const struct trace *trace = excerpt->trace;
    int64_t end = 0;
    ARRAY_EACH (stream, trace->streams) {
        if (stream->last_site)
            excerpt->origin = MIN(excerpt->origin, stream->last_begin);
        if (!stream->blocks.count)
            continue;
        excerpt->origin = MIN(excerpt->origin, stream->blocks.items[0].begin);
        excerpt->has_events |= excerpt->selected[stream->process];
        end = MAX(end, MAX(stream->blocks.items[stream->blocks.count - 1].end,
                           process_last_seen(trace, stream->process)));
    }
    if (!excerpt_has_interval(excerpt))
        return true;
    if (!excerpt->has_events)
        return fail(why, "an interval needs events, and this run has totals only");
    if (excerpt->from >= excerpt->to)
        return fail(why, "the interval must end after it begins");
    if (excerpt->to > end) {
        excerpt->to = INT64_MAX;
        excerpt->options.to = 0;
    }
    return excerpt->from < end || fail(why, "the interval misses the run, which ends at %s",
                                       show_seconds(seconds_of(end)).text);
}

bool excerpt_init(struct excerpt *excerpt, struct trace *trace, struct symbols *symbols,
                  const struct excerpt_options *options, struct failure *why)
{
    *excerpt = (struct excerpt){
        .trace = trace,
        .symbols = symbols,
        .options = *options,
        .from = options->from ?: INT64_MIN,
        .to = options->to ?: INT64_MAX,
        .selected = allocate(trace->processes.count, sizeof(bool)),
        .progress_due_ns = clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND,
    };
    excerpt->options.progress &= isatty(STDERR_FILENO);
    if (!ranks_select(trace, options->ranks, excerpt->selected, why))
        return false;
    list_streams(excerpt);
    if (!excerpt->processes.count)
        return fail(why, "the trace holds no process");
    clocks_align(trace, false);
    name_sites(excerpt);
    return check_interval(excerpt, why);
}

void excerpt_free(struct excerpt *excerpt)
{
    if (excerpt->progress_shown)
        fputs("\r\033[K", stderr);
    ARRAY_EACH (name, excerpt->names)
        free(name->text);
    ARRAY_EACH (name, excerpt->counters)
        free(name->text);
    ARRAY_EACH (place, excerpt->places)
        free(place->file);
    ARRAY_EACH (caller, excerpt->callers)
        free(*caller);
    TABLE_FREE(excerpt->names);
    TABLE_FREE(excerpt->counters);
    TABLE_FREE(excerpt->places);
    TABLE_FREE(excerpt->callers);
    ARRAY_FREE(excerpt->processes);
    ARRAY_FREE(excerpt->streams);
    free(excerpt->selected);
    free(excerpt->process_index);
    free(excerpt->stream_index);
    free(excerpt->sites);
}

struct shown excerpt_stream_name(const struct excerpt *excerpt, const char *noun, uint32_t stream)
{
    const struct trace_stream *known = &excerpt->trace->streams.items[stream];
    struct shown name, rank = rank_name(excerpt->trace, (int32_t)known->process);
    if (known->thread)
        snprintf(name.text, sizeof name.text, "%s %s thread %u", noun, rank.text, known->thread);
    else
        snprintf(name.text, sizeof name.text, "%s %s", noun, rank.text);
    return name;
}

char *excerpt_host(const struct excerpt *excerpt, uint32_t process)
{
    const struct trace *trace = excerpt->trace;
    const char *host = trace->nodes.items[trace->processes.items[process].node].host;
    return text_printable(*host ? host : "node");
}

uint32_t *excerpt_members(const struct excerpt *excerpt, uint32_t comm, int side, uint32_t *count)
{
    const struct trace_comm *known = &excerpt->trace->comms.items[comm];
    uint32_t size = side ? known->remote_size : known->size;
    uint32_t *members = allocate(size, sizeof *members);
    *count = 0;
    for (uint32_t rank = 0; rank < size; rank++) {
        int32_t member = known->members[(side ? known->size : 0) + rank];
        if (excerpt_has_peer(excerpt, member))
            members[(*count)++] = (uint32_t)member;
    }
    return members;
}

char *excerpt_comm_name(const struct excerpt *excerpt, uint32_t comm)
{
    const struct trace_comm *known = &excerpt->trace->comms.items[comm];
    if (known->name && *known->name)
        return text_printable(known->name);
    if (known->kind == COMM_SELF)
        return format_text("MPI_COMM_SELF");
    return format_text("%s %u", known->kind == COMM_WINDOW ? "Window" : "Communicator", comm);
}

void excerpt_plan_passes(struct excerpt *excerpt, unsigned passes)
{
    ARRAY_EACH (stream, excerpt->streams)
        ARRAY_EACH (block, excerpt->trace->streams.items[*stream].blocks)
            if (block->end >= excerpt->from && block->begin < excerpt->to)
                excerpt->events_to_read += (uint64_t)passes * block->events;
}

void excerpt_tick(struct excerpt *excerpt)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    excerpt->out_of_time |= excerpt->options.deadline_ns && now > excerpt->options.deadline_ns;
    if (!excerpt->options.progress || now < excerpt->progress_due_ns)
        return;
    excerpt->progress_due_ns = now + 200 * NS_PER_MS;
    excerpt->progress_shown = true;
    fprintf(stderr, "\ritac: converting: %.0f%%\033[K",
            100 * fmin(ratio((double)excerpt->events_read, (double)excerpt->events_to_read), 1));
}

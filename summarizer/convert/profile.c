#include "summarizer/convert/profile.h"

#include "summarizer/convert/walk.h"
#include "summarizer/report/internals.h"

struct tally {
    struct excerpt *excerpt;
    TABLE(struct profile_row) rows;
    struct map posters;  /* by process and request: the stream and site */
    int64_t *covered_ns; /* by stream */
};

static void add(struct tally *tally, struct profile_row more)
{
    uint64_t key = key_of(more.stream, more.site);
    struct profile_row *row = TABLE_FIND(tally->rows, key) ?: TABLE_ADD(tally->rows, key);
    row->stream = more.stream;
    row->site = more.site;
    row->calls += more.calls;
    row->bytes += more.bytes;
    row->self_ns += more.self_ns;
    row->total_ns += more.total_ns;
    tally->covered_ns[more.stream] += more.self_ns;
}

static void add_totals(const struct stream_usage *usage, void *context)
{
    struct tally *tally = context;
    const struct trace *trace = tally->excerpt->trace;
    const struct trace_stream *stream = &trace->streams.items[usage->stream];
    if (!tally->excerpt->selected[stream->process])
        return;
    ARRAY_EACH (site, usage->sites)
        if (site->site && excerpt_function_of(tally->excerpt, site->site) != FUNCTION_COUNTER)
            add(tally, (struct profile_row){usage->stream, site->site, site->calls, site->bytes,
                                            site->ns, site->ns + site->nested_ns});
    if (stream->last_site && stream->last_end == TIME_NEVER) {
        int64_t ns = MAX(process_last_seen(trace, stream->process) - stream->last_begin, 0);
        add(tally, (struct profile_row){usage->stream, stream->last_site, 1, 0, ns, ns});
    }
}

/* As in the totals, a receive's bytes belong to the call that posted it. */
static void add_call(struct tally *tally, const struct step *step)
{
    uint32_t process = tally->excerpt->trace->streams.items[step->stream].process;
    uint64_t bytes = step_bytes(step);
    ARRAY_EACH (part, step->parts) {
        const struct event *event = &part->event;
        uint64_t request = key_of(process, event->request), poster = 0;
        if (event->kind == EVENT_RECV_POST)
            map_put(&tally->posters, request, key_of(step->stream, step->site));
        else if (event->request && event_is_receive(event))
            poster = map_take(&tally->posters, request);
        if (poster) {
            add(tally, (struct profile_row){.stream = (uint32_t)(poster >> 32),
                                            .site = (uint32_t)poster,
                                            .bytes = event->bytes});
            bytes -= event->bytes;
        }
    }
    add(tally, (struct profile_row){step->stream, step->site, step->calls, bytes, step->self_ns,
                                    step->time - step->begin});
}

static void add_events(struct tally *tally)
{
    tally->excerpt->folds_polls = true;
    struct walk *walk = walk_by_process(tally->excerpt, NULL);
    for (const struct step *step; (step = walk_next(walk));)
        if (step->kind == STEP_LEAVE && step->site)
            add_call(tally, step);
    map_free(&tally->posters);
}

static void add_rest(struct tally *tally, uint32_t index)
{
    const struct excerpt *excerpt = tally->excerpt;
    const struct trace_process *process = &excerpt->trace->processes.items[index];
    int64_t end = process->finalize_end != TIME_NEVER ? process->finalize_end
                                                      : process_last_seen(excerpt->trace, index);
    int64_t whole = MIN(end, excerpt->to) - MAX(MAX(process->init_begin, 0), excerpt->from);
    if (!excerpt_has_interval(excerpt))
        whole -= process->paused_ns;
    int64_t covered = tally->covered_ns[process->first_stream];
    whole = MAX(whole, covered);
    add(tally, (struct profile_row){process->first_stream, 0, 1, 0, whole - covered, whole});
}

static int by_stream(const void *a, const void *b)
{
    const struct profile_row *first = a, *second = b;
    return COMPARE(key_of(first->stream, first->site), key_of(second->stream, second->site));
}

struct profile profile_of(struct excerpt *excerpt)
{
    struct tally tally = {.excerpt = excerpt,
                          .covered_ns = allocate(excerpt->trace->streams.count, sizeof(int64_t))};
    if (excerpt_has_interval(excerpt))
        add_events(&tally);
    else
        trace_visit_totals(excerpt->trace, add_totals, &tally);
    ARRAY_EACH (process, excerpt->processes)
        if (excerpt->streams.count)
            add_rest(&tally, *process);
    free(tally.covered_ns);
    map_free(&tally.rows.index);
    ARRAY_SORT(tally.rows, by_stream);
    return (struct profile){tally.rows.items, tally.rows.count, tally.rows.capacity};
}

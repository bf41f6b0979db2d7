#include "summarizer/report/survey.h"

#include "common/map.h"
#include "trace/cursor.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { THREAD_LIMIT = 16, PAIR_LIMIT = 1 << 18 };

struct shared {
    const struct report *report;
    struct survey *survey;
    uint8_t *kind_of_site;
    uint64_t block_count;
    atomic_uint_least64_t next_process, blocks_done;
    atomic_bool gave_up;
};

struct worker {
    struct shared *shared;
    pthread_t thread;
    struct cursor *cursor;
    struct interval_tally *tally; /* NULL for the whole run */
    struct survey found;          /* its sums and lists */
    struct map comm_of_key, counter_of_site;
    struct size_total *sent_to; /* by process, from the one being read */
    ARRAY(int32_t) receivers;
    int32_t row;
    int64_t from, to;             /* of the process being read */
    int64_t count_from, count_to; /* of the report: rounding must not cost a first or last call */
    size_t bin;                   /* of the latest call, which most likely holds the next one too */
    int64_t bin_begin, bin_end;
};

static void spread(const struct survey *survey, int64_t *bins, int64_t begin, int64_t end,
                   double density)
{
    for (int64_t bin = (begin - survey->begin) / survey->bin_ns; bin < SURVEY_BINS; bin++) {
        int64_t bin_begin = survey->begin + bin * survey->bin_ns;
        if (bin_begin >= end)
            break;
        bins[bin] +=
            llround(density * (double)overlap(begin, end, bin_begin, bin_begin + survey->bin_ns));
    }
}

static void add_long_activity(struct worker *worker, unsigned kind, int64_t begin, int64_t end,
                              int64_t ns)
{
    const struct survey *survey = worker->shared->survey;
    double density = ratio((double)ns, (double)(end - begin));
    begin = MAX(begin, worker->from);
    end = MIN(end, worker->to);
    if (begin >= end)
        return;
    spread(survey, worker->found.sums.kind_ns[kind], begin, end, density);
    spread(survey, worker->found.sums.mpi_ns[worker->row], begin, end, density);
    int64_t bin = MIN((end - survey->begin) / survey->bin_ns, SURVEY_BINS - 1);
    worker->bin = (size_t)bin;
    worker->bin_begin = MAX(survey->begin + bin * survey->bin_ns, worker->from);
    worker->bin_end = MIN(survey->begin + (bin + 1) * survey->bin_ns, worker->to);
}

ALWAYS_INLINE void add_activity(struct worker *worker, uint32_t site, int64_t begin, int64_t end,
                                int64_t ns)
{
    unsigned kind = worker->shared->kind_of_site[site];
    if (kind == TIME_USEFUL || kind == TIME_KINDS)
        return;
    if (LIKELY(begin >= worker->bin_begin && end <= worker->bin_end)) {
        worker->found.sums.kind_ns[kind][worker->bin] += ns;
        worker->found.sums.mpi_ns[worker->row][worker->bin] += ns;
    } else {
        add_long_activity(worker, kind, begin, end, ns);
    }
}

static void add_to_comm(struct worker *worker, const struct event *event)
{
    enum function_id function = worker->shared->report->trace->sites.items[event->site].function;
    uint64_t key = (uint64_t)event->comm << 32 | (uint64_t)function << 8 | event->kind;
    uint64_t index = map_get(&worker->comm_of_key, key);
    if (!index) {
        *ARRAY_ADD(worker->found.comms) =
            (struct comm_usage){.comm = event->comm, .function = function, .kind = event->kind};
        index = worker->found.comms.count;
        map_put(&worker->comm_of_key, key, index);
    }
    struct comm_usage *usage = &worker->found.comms.items[index - 1];
    usage->calls++;
    usage->bytes += event->bytes;
    usage->overlaps |= event->request != 0;
    if (!(event->flags & EVENT_CONTINUES))
        usage->ns += MIN(event->end, worker->count_to) - event->begin;
}

static void add_to_counter(struct worker *worker, const struct event *event)
{
    double value;
    memcpy(&value, &event->bytes, sizeof value);
    if (!isfinite(value))
        return;
    uint64_t index = map_get(&worker->counter_of_site, event->site);
    if (!index) {
        *ARRAY_ADD(worker->found.counters) =
            (struct counter_usage){event->site, 0, 0, value, value};
        index = worker->found.counters.count;
        map_put(&worker->counter_of_site, event->site, index);
    }
    struct counter_usage *usage = &worker->found.counters.items[index - 1];
    usage->count++;
    usage->sum += value;
    usage->least = fmin(usage->least, value);
    usage->most = fmax(usage->most, value);
}

ALWAYS_INLINE void add_event(struct worker *worker, const struct event *event)
{
    if (UNLIKELY(event->kind == EVENT_POLLS))
        add_activity(worker, event->site, event->begin, event->end, (int64_t)event->bytes);
    else if (!(event->flags & EVENT_CONTINUES) && event->kind != EVENT_GAP)
        add_activity(worker, event->site, event->begin, event->end, event->end - event->begin);
    if (event->begin < worker->count_from || event->begin >= worker->count_to)
        return;
    switch (event->kind) {
    case EVENT_SEND:
        if (event->peer < 0)
            break;
        if (!worker->sent_to[event->peer].messages++)
            *ARRAY_ADD(worker->receivers) = event->peer;
        worker->sent_to[event->peer].bytes += event->bytes;
        break;
    case EVENT_COLLECTIVE:
    case EVENT_PUT:
    case EVENT_GET:
    case EVENT_READ:
    case EVENT_WRITE:
        add_to_comm(worker, event);
        break;
    case EVENT_COUNTER:
        add_to_counter(worker, event);
        break;
    default:
        break;
    }
}

/* Time of which nothing is known is left blank in the charts. Returns `end`. */
static int64_t add_gap(struct worker *worker, const struct trace_stream *stream, int64_t begin,
                       int64_t end)
{
    if (!stream->thread && overlap(begin, end, worker->from, worker->to))
        spread(worker->shared->survey, worker->found.sums.alive_ns[worker->row],
               MAX(begin, worker->from), MIN(end, worker->to), -1);
    return end;
}

static bool keep_going(struct shared *shared)
{
    report_progress(shared->report, "reading events",
                    (double)shared->blocks_done++ / (double)shared->block_count);
    if (report_out_of_time(shared->report) && !report_has_interval(shared->report))
        shared->gave_up = true;
    return !shared->gave_up;
}

static void tally_block(struct worker *worker, uint32_t stream, size_t index,
                        const struct event *events, bool after_skip, bool after_gap)
{
    const struct trace_block *block =
        &worker->shared->report->trace->streams.items[stream].blocks.items[index];
    const struct block_overview *overview =
        after_skip || after_gap ? cursor_overview(worker->cursor, stream, index) : NULL;
    if (overview)
        interval_tally_resume(worker->tally, after_gap ? block->begin : INT64_MIN / 2,
                              overview->open_sites.items, overview->open_sites.count);
    for (uint32_t i = 0; i < block->events; i++)
        interval_tally_add(worker->tally, &events[i]);
}

static void read_stream(struct worker *worker, uint32_t index)
{
    struct survey *survey = worker->shared->survey;
    const struct trace_stream *stream = &worker->shared->report->trace->streams.items[index];
    size_t first = stream_block_at(stream, worker->count_from);
    bool after_damage = false;
    int64_t known_until = worker->from;
    if (worker->tally)
        interval_tally_start(worker->tally, &survey->usage[index]);
    for (size_t at = first; at < stream->blocks.count && keep_going(worker->shared); at++) {
        const struct trace_block *block = &stream->blocks.items[at];
        const struct event *events = cursor_events(worker->cursor, index, at);
        if (!events || block->gap_before)
            known_until = add_gap(worker, stream, known_until, events ? block->begin : block->end);
        for (uint32_t i = 0; events && i < block->events; i++) {
            if (UNLIKELY(events[i].kind == EVENT_GAP))
                add_gap(worker, stream, known_until, events[i].end);
            add_event(worker, &events[i]);
            known_until = events[i].end;
        }
        if (events && worker->tally)
            tally_block(worker, index, at, events, at == first, after_damage || block->gap_before);
        after_damage = !events;
        worker->found.sums.damaged_blocks += !events;
        if (block->end > worker->count_to)
            break;
    }
    int64_t gap_ns = worker->tally ? interval_tally_finish(worker->tally) : 0;
    if (worker->tally && !stream->thread)
        survey->gap_ns[stream->process] = gap_ns;
    if (stream->last_site && stream->last_end == TIME_NEVER)
        add_activity(worker, stream->last_site, stream->last_begin, worker->to,
                     MAX(worker->to - stream->last_begin, 0));
}

static void add_sizes(struct size_total *sum, struct size_total more)
{
    sum->messages += more.messages;
    sum->bytes += more.bytes;
}

static int heaviest_first(const void *a, const void *b)
{
    const struct pair_usage *x = a, *y = b;
    if (x->sent.bytes != y->sent.bytes)
        return COMPARE(y->sent.bytes, x->sent.bytes);
    return x->sender != y->sender ? COMPARE(x->sender, y->sender)
                                  : COMPARE(x->receiver, y->receiver);
}

static void settle_messages(struct worker *worker, int32_t sender)
{
    const struct report *report = worker->shared->report;
    const struct trace_process *processes = report->trace->processes.items;
    struct survey *found = &worker->found;
    size_t first = found->pairs.count, limit = MAX(PAIR_LIMIT / report->selected_count, 1);
    ARRAY_EACH (receiver, worker->receivers) {
        struct size_total sent = worker->sent_to[*receiver];
        int32_t column = worker->shared->survey->row_of_process[*receiver];
        if (column >= 0)
            add_sizes(&found->sums.matrix[worker->row][column], sent);
        bool is_local = processes[sender].node == processes[*receiver].node;
        add_sizes(is_local ? &found->sums.within_node : &found->sums.between_nodes, sent);
        *ARRAY_ADD(found->pairs) = (struct pair_usage){sender, *receiver, sent};
        worker->sent_to[*receiver] = (struct size_total){0, 0};
    }
    if (worker->receivers.count > limit) {
        qsort(found->pairs.items + first, worker->receivers.count, sizeof *found->pairs.items,
              heaviest_first);
        found->pairs.count = first + limit;
    }
    worker->receivers.count = 0;
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct shared *shared = worker->shared;
    const struct trace *trace = shared->report->trace;
    worker->count_from = shared->report->from;
    worker->count_to = shared->report->to;
    worker->cursor = cursor_create(trace);
    worker->tally =
        report_has_interval(shared->report) ? interval_tally_create(shared->report) : NULL;
    worker->sent_to = allocate(trace->processes.count + 1, sizeof *worker->sent_to);
    for (uint64_t i; !shared->gave_up && (i = shared->next_process++) < trace->processes.count;) {
        const struct trace_process *process = &trace->processes.items[i];
        const struct rank_time *rank = &shared->report->ranks[i];
        if (!rank->selected || rank->begin == rank->end)
            continue;
        worker->row = shared->survey->row_of_process[i];
        worker->from = rank->begin;
        worker->to = rank->end;
        worker->bin_end = INT64_MIN;
        spread(shared->survey, worker->found.sums.alive_ns[worker->row], rank->begin, rank->end, 1);
        for (uint32_t thread = 0; thread < process->stream_count; thread++)
            read_stream(worker, process->first_stream + thread);
        settle_messages(worker, (int32_t)i);
    }
    if (worker->tally)
        interval_tally_free(worker->tally);
    cursor_free(worker->cursor);
    free(worker->sent_to);
    ARRAY_FREE(worker->receivers);
    map_free(&worker->comm_of_key);
    map_free(&worker->counter_of_site);
    return NULL;
}

static void merge(struct survey *survey, struct survey *found)
{
    struct survey_sums *sums = &survey->sums;
    for (size_t bin = 0; bin < SURVEY_BINS; bin++)
        for (int kind = 0; kind < TIME_KINDS; kind++)
            sums->kind_ns[kind][bin] += found->sums.kind_ns[kind][bin];
    for (size_t row = 0; row < survey->rows; row++) {
        for (size_t bin = 0; bin < SURVEY_BINS; bin++) {
            sums->mpi_ns[row][bin] += found->sums.mpi_ns[row][bin];
            sums->alive_ns[row][bin] += found->sums.alive_ns[row][bin];
        }
        for (size_t column = 0; column < survey->rows; column++)
            add_sizes(&sums->matrix[row][column], found->sums.matrix[row][column]);
    }
    add_sizes(&sums->within_node, found->sums.within_node);
    add_sizes(&sums->between_nodes, found->sums.between_nodes);
    sums->damaged_blocks += found->sums.damaged_blocks;
    ARRAY_EACH (comm, found->comms)
        *ARRAY_ADD(survey->comms) = *comm;
    ARRAY_EACH (counter, found->counters)
        *ARRAY_ADD(survey->counters) = *counter;
    ARRAY_EACH (pair, found->pairs)
        *ARRAY_ADD(survey->pairs) = *pair;
    ARRAY_FREE(found->comms);
    ARRAY_FREE(found->counters);
    ARRAY_FREE(found->pairs);
}

static int by_comm(const void *a, const void *b)
{
    const struct comm_usage *x = a, *y = b;
    return x->comm != y->comm ? COMPARE(x->comm, y->comm) : COMPARE(x->function, y->function);
}

static struct survey *survey_create(const struct report *report)
{
    const struct trace *trace = report->trace;
    struct survey *survey = allocate(1, sizeof *survey);
    int64_t begin = INT64_MAX, end = INT64_MIN;
    size_t seen = 0;
    survey->ranks_per_row = MAX((report->selected_count + SURVEY_ROWS - 1) / SURVEY_ROWS, 1);
    survey->row_of_process = allocate(trace->processes.count + 1, sizeof *survey->row_of_process);
    for (size_t i = 0; i < trace->processes.count; i++) {
        survey->row_of_process[i] = -1;
        if (!report->ranks[i].selected)
            continue;
        if (seen++ % survey->ranks_per_row == 0)
            survey->first_of_row[survey->rows++] = (int32_t)i;
        survey->last_of_row[survey->rows - 1] = (int32_t)i;
        survey->row_of_process[i] = (int32_t)survey->rows - 1;
        begin = MIN(begin, report->ranks[i].begin);
        end = MAX(end, report->ranks[i].end);
    }
    survey->begin = seen ? begin : 0;
    survey->bin_ns = seen ? (end - begin) / SURVEY_BINS + 1 : 1;
    if (report_has_interval(report)) {
        survey->stream_count = trace->streams.count;
        survey->usage = allocate(trace->streams.count + 1, sizeof *survey->usage);
        survey->gap_ns = allocate(trace->processes.count + 1, sizeof *survey->gap_ns);
        for (uint32_t i = 0; i < trace->streams.count; i++)
            survey->usage[i].stream = i;
    }
    return survey;
}

static void run_workers(struct shared *shared)
{
    cpu_set_t cpus;
    size_t count =
        sched_getaffinity(0, sizeof cpus, &cpus) ? THREAD_LIMIT : (size_t)CPU_COUNT(&cpus);
    count = MAX(MIN(MIN(count, THREAD_LIMIT), shared->report->selected_count), 1);
    struct worker *workers = allocate(count, sizeof *workers);
    size_t started = 1;
    for (size_t i = 0; i < count; i++)
        workers[i].shared = shared;
    while (started < count &&
           !pthread_create(&workers[started].thread, NULL, work, &workers[started]))
        started++;
    work(&workers[0]);
    for (size_t i = 0; i < started; i++) {
        if (i)
            pthread_join(workers[i].thread, NULL);
        merge(shared->survey, &workers[i].found);
    }
    free(workers);
}

struct survey *survey_events(struct report *report)
{
    const struct trace *trace = report->trace;
    struct shared shared = {.report = report, .survey = survey_create(report)};
    shared.kind_of_site = allocate(trace->sites.count + 1, 1);
    for (size_t i = 0; i < trace->sites.count; i++)
        shared.kind_of_site[i] = (uint8_t)time_kind_of(trace->sites.items[i].function);
    ARRAY_EACH (stream, trace->streams)
        shared.block_count += report->ranks[stream->process].selected ? stream->blocks.count : 0;
    run_workers(&shared);
    free(shared.kind_of_site);
    if (shared.gave_up) {
        survey_free(shared.survey);
        report->unfinished = true;
        report_add_caveat(report,
                          "Time ran out before the events were read for activity over time, "
                          "the message matrix, files and counters. `itac report` adds them.");
        return NULL;
    }
    ARRAY_SORT(shared.survey->pairs, heaviest_first);
    ARRAY_SORT(shared.survey->comms, by_comm);
    return shared.survey;
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    for (size_t i = 0; i < survey->stream_count; i++)
        ARRAY_FREE(survey->usage[i].sites);
    ARRAY_FREE(survey->comms);
    ARRAY_FREE(survey->counters);
    ARRAY_FREE(survey->pairs);
    free(survey->usage);
    free(survey->gap_ns);
    free(survey->row_of_process);
    free(survey);
}

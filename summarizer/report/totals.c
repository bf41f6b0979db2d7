/* Adds the streams' totals up by site, source line, function, rank and node. */
#include "common/map.h"
#include "summarizer/report/internals.h"
#include "summarizer/report/survey.h"

const char *const time_kind_names[TIME_KINDS] = {"Useful work", "Point-to-point", "Collective",
                                                 "One-sided",   "MPI-IO",         "Other MPI"};

enum time_kind time_kind_of(enum function_id function)
{
    if (function < FUNCTION_FIRST_MPI)
        return TIME_USEFUL;
    switch (function_table[function].group) {
    case GROUP_POINT_TO_POINT:
        return TIME_POINT_TO_POINT;
    case GROUP_COLLECTIVE:
        return TIME_COLLECTIVE;
    case GROUP_ONE_SIDED:
        return TIME_ONE_SIDED;
    case GROUP_IO:
        return TIME_IO;
    case GROUP_STARTUP:
        return TIME_KINDS;
    default:
        return TIME_OTHER_MPI;
    }
}

bool function_reads(enum function_id function)
{
    return function_table[function].group == GROUP_IO &&
           strstr(function_table[function].name, "read");
}

bool function_writes(enum function_id function)
{
    return function_table[function].group == GROUP_IO &&
           strstr(function_table[function].name, "write");
}

int64_t process_last_seen(const struct trace *trace, uint32_t index)
{
    const struct trace_process *process = &trace->processes.items[index];
    return process->exit_time != TIME_NEVER ? process->exit_time
                                            : trace->nodes.items[process->node].last_seen;
}

void measure_spans(struct report *report)
{
    struct report_internals *internals = report->internals;
    internals->startup_seconds = internals->shutdown_seconds = NAN;
    for (uint32_t i = 0; i < report->trace->processes.count; i++) {
        const struct trace_process *process = &report->trace->processes.items[i];
        struct rank_time *rank = &report->ranks[i];
        if (!rank->selected)
            continue;
        int64_t last_seen = process_last_seen(report->trace, i);
        int64_t end = process->finalize_begin != TIME_NEVER ? process->finalize_begin : last_seen;
        int64_t begin = process->init_end != TIME_NEVER   ? process->init_end
                        : process->flags & PROCESS_NO_MPI ? MAX(process->init_begin, 0)
                                                          : end;
        rank->begin = MIN(MAX(begin, report->from), report->to);
        rank->end = MAX(MIN(end, report->to), rank->begin);

        if (process->init_begin != TIME_NEVER)
            internals->startup_seconds =
                fmax(internals->startup_seconds, seconds_of(begin - process->init_begin));
        if (process->finalize_begin != TIME_NEVER) {
            int64_t done = process->finalize_end != TIME_NEVER ? process->finalize_end : last_seen;
            internals->shutdown_seconds = fmax(internals->shutdown_seconds, seconds_of(done - end));
        }
    }
}

/* A usage being added up. A process's streams come together, so its time is known once another
 * process adds to the tally. */
struct tally {
    struct usage usage;
    int32_t process;
    int64_t process_ns;
};

static void settle(struct tally *tally)
{
    struct usage *usage = &tally->usage;
    if (!usage->ranks)
        return;
    usage->least_ns =
        usage->ranks == 1 ? tally->process_ns : MIN(usage->least_ns, tally->process_ns);
    if (usage->ranks == 1 || tally->process_ns > usage->most_ns) {
        usage->most_ns = tally->process_ns;
        usage->most_process = tally->process;
    }
}

static void tally_add(struct tally *tally, int32_t process, const struct site_usage *site)
{
    if (!tally->usage.ranks || tally->process != process) {
        settle(tally);
        tally->usage.ranks++;
        tally->process = process;
        tally->process_ns = 0;
    }
    tally->process_ns += site->ns;
    tally->usage.calls += site->calls;
    tally->usage.recorded += site->recorded;
    tally->usage.bytes += site->bytes;
    tally->usage.ns += site->ns;
    tally->usage.nested_ns += site->nested_ns;
}

static struct usage tally_result(struct tally *tally)
{
    settle(tally);
    return tally->usage;
}

struct grouping {
    struct call_rows *rows;
    struct map row_of_key;
    uint32_t *row_of_site;
    struct tally *tallies;
};

struct sums {
    struct report *report;
    struct tally *sites;
    struct grouping by_name, by_line;
};

static void group_site(struct grouping *grouping, uint64_t key, struct call_row row)
{
    if (!map_get(&grouping->row_of_key, key)) {
        *ARRAY_ADD(*grouping->rows) = row;
        map_put(&grouping->row_of_key, key, grouping->rows->count);
    }
    grouping->row_of_site[row.site] = (uint32_t)map_get(&grouping->row_of_key, key) - 1;
}

static struct grouping grouping_create(struct call_rows *rows, size_t sites)
{
    return (struct grouping){.rows = rows,
                             .row_of_site = allocate(sites, sizeof(uint32_t)),
                             .tallies = allocate(sites, sizeof(struct tally))};
}

static void group_sites(struct sums *sums)
{
    const struct report *report = sums->report;
    for (uint32_t site = 0; site < report->trace->sites.count; site++) {
        struct call_row row = {.name = symbols_site_name(report->symbols, site),
                               .function = report->trace->sites.items[site].function,
                               .site = site};
        uint64_t key = hash_text(row.function, row.name);
        group_site(&sums->by_name, key, row);
        struct location location = symbols_site(report->symbols, site);
        key = hash_text(hash_text(key, location.file), location_text(location).text);
        group_site(&sums->by_line, key, row);
    }
}

static int most_time_first(const void *a, const void *b)
{
    const struct call_row *x = a, *y = b;
    return x->usage.ns != y->usage.ns ? COMPARE(y->usage.ns, x->usage.ns)
                                      : COMPARE(x->site, y->site);
}

static void grouping_finish(struct grouping *grouping)
{
    struct call_rows *rows = grouping->rows;
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        rows->items[i].usage = tally_result(&grouping->tallies[i]);
        if (rows->items[i].usage.ranks)
            rows->items[kept++] = rows->items[i];
    }
    rows->count = kept;
    ARRAY_SORT(*rows, most_time_first);
    map_free(&grouping->row_of_key);
    free(grouping->row_of_site);
    free(grouping->tallies);
}

/* What the trace lacks is a matter of the whole run, whatever the interval. */
static void count_absent(const struct stream_usage *usage, void *context)
{
    struct report *report = ((struct sums *)context)->report;
    if (!report->ranks[report->trace->streams.items[usage->stream].process].selected ||
        !report_has_trace(report))
        return;
    ARRAY_EACH (site, usage->sites) {
        if (report->trace->sites.items[site->site].function == FUNCTION_COUNTER)
            continue;
        report->filtered_calls += site->filtered;
        report->lost_calls += site->calls - MIN(site->calls, site->recorded + site->filtered);
    }
}

/* A call that had not returned is in no total, but the time in it was not useful either. */
static void add_unfinished_call(struct report *report, const struct trace_stream *stream,
                                int64_t kinds[TIME_KINDS])
{
    const struct rank_time *rank = &report->ranks[stream->process];
    enum time_kind kind = time_kind_of(report->trace->sites.items[stream->last_site].function);
    if (stream->last_end != TIME_NEVER || kind == TIME_USEFUL || kind == TIME_KINDS)
        return;
    int64_t ns = MAX(rank->end - MAX(stream->last_begin, rank->begin), 0);
    kinds[kind] += ns;
    report->internals->unfinished_ns += ns;
    report->internals->has_mpi = true;
}

/* Threads that may be in MPI at the same time cannot be added up: the busiest stands for all. */
static void add_thread_time(struct report *report, uint32_t process, const int64_t *kinds)
{
    struct rank_time *rank = &report->ranks[process];
    int64_t *rank_kinds = report->internals->rank_kinds[process], mpi_ns = 0;
    for (int kind = TIME_USEFUL + 1; kind < TIME_KINDS; kind++)
        mpi_ns += kinds[kind];
    if (report->trace->processes.items[process].flags & PROCESS_THREADED) {
        if (mpi_ns <= rank->mpi_ns)
            return;
        rank->mpi_ns = 0;
        memset(rank_kinds, 0, TIME_KINDS * sizeof *rank_kinds);
    }
    rank->mpi_ns += mpi_ns;
    for (int kind = TIME_USEFUL + 1; kind < TIME_KINDS; kind++)
        rank_kinds[kind] += kinds[kind];
}

static void add_stream(const struct stream_usage *usage, void *context)
{
    struct sums *sums = context;
    struct report *report = sums->report;
    const struct trace_stream *stream = &report->trace->streams.items[usage->stream];
    struct rank_time *rank = &report->ranks[stream->process];
    int32_t process = (int32_t)stream->process;
    int64_t kinds[TIME_KINDS] = {0};
    if (!rank->selected)
        return;
    ARRAY_EACH (site, usage->sites) {
        enum function_id function = report->trace->sites.items[site->site].function;
        enum time_kind kind = time_kind_of(function);
        if (kind == TIME_KINDS || (kind == TIME_USEFUL && function != FUNCTION_REGION))
            continue;
        tally_add(&sums->sites[site->site], process, site);
        tally_add(&sums->by_name.tallies[sums->by_name.row_of_site[site->site]], process, site);
        tally_add(&sums->by_line.tallies[sums->by_line.row_of_site[site->site]], process, site);
        if (kind != TIME_USEFUL) {
            kinds[kind] += site->ns;
            rank->calls += site->calls;
            report->internals->has_mpi = true;
        }
    }
    add_unfinished_call(report, stream, kinds);
    add_thread_time(report, stream->process, kinds);
    for (int i = 0; i < SIZE_CLASSES; i++) {
        report->sent[i].messages += usage->sent[i].messages;
        report->sent[i].bytes += usage->sent[i].bytes;
        rank->bytes_sent += usage->sent[i].bytes;
    }
    report->internals->received.messages += usage->received.messages;
    report->internals->received.bytes += usage->received.bytes;
}

static void add_whole_stream(const struct stream_usage *usage, void *context)
{
    count_absent(usage, context);
    add_stream(usage, context);
}

static void add_to_node(struct node_time *node, const struct rank_time *rank)
{
    node->least_useful_ns =
        node->ranks++ ? MIN(node->least_useful_ns, rank->useful_ns) : rank->useful_ns;
    node->most_useful_ns = MAX(node->most_useful_ns, rank->useful_ns);
    node->useful_ns += rank->useful_ns;
    node->mpi_ns += rank->mpi_ns;
}

static void measure_ranks(struct report *report)
{
    struct report_internals *internals = report->internals;
    struct tally kinds[TIME_KINDS] = {0};
    for (uint32_t i = 0; i < report->trace->processes.count; i++) {
        const struct trace_process *process = &report->trace->processes.items[i];
        struct rank_time *rank = &report->ranks[i];
        if (!rank->selected)
            continue;
        int64_t left_out =
            report_has_interval(report) ? internals->survey->gap_ns[i] : process->paused_ns;
        rank->useful_ns = MAX(rank->end - rank->begin - left_out - rank->mpi_ns, 0);
        internals->rank_kinds[i][TIME_USEFUL] = rank->useful_ns;
        internals->paused_seconds = fmax(internals->paused_seconds, seconds_of(process->paused_ns));
        report->mpi_seconds += seconds_of(rank->mpi_ns);
        report->useful_seconds += seconds_of(rank->useful_ns);
        add_to_node(&internals->nodes[process->node], rank);
        for (int kind = 0; kind < TIME_KINDS; kind++)
            tally_add(&kinds[kind], (int32_t)i,
                      &(struct site_usage){.ns = internals->rank_kinds[i][kind]});
    }
    for (int kind = 0; kind < TIME_KINDS; kind++)
        internals->kinds[kind] = tally_result(&kinds[kind]);
}

/* Each MPI_COMM_WORLD is measured against its own longest and busiest rank. Lengths are taken on
 * one rank's clock, so they do not depend on how well the nodes' clocks agree. */
static void measure_efficiency(struct report *report)
{
    const struct trace *trace = report->trace;
    double available = 0, busiest = 0;
    int64_t first = INT64_MAX, last = INT64_MIN, longest_span = 0;
    for (size_t i = 0; i < trace->processes.count;) {
        uint32_t world = trace->processes.items[i].world;
        int64_t longest = 0, most_useful = 0;
        double ranks = 0;
        for (; i < trace->processes.count && trace->processes.items[i].world == world; i++) {
            const struct rank_time *rank = &report->ranks[i];
            if (!rank->selected)
                continue;
            ranks++;
            longest = MAX(longest, rank->useful_ns + rank->mpi_ns);
            most_useful = MAX(most_useful, rank->useful_ns);
            longest_span = MAX(longest_span, rank->end - rank->begin);
            first = MIN(first, rank->begin);
            last = MAX(last, rank->end);
        }
        available += ranks * seconds_of(longest);
        busiest += ranks * seconds_of(most_useful);
    }
    report->elapsed_seconds = !report->selected_count   ? NAN
                              : report->world_count > 1 ? seconds_of(last - first)
                                                        : seconds_of(longest_span);
    report->efficiency.parallel = ratio(MIN(report->useful_seconds, busiest), available);
    report->efficiency.load_balance = ratio(MIN(report->useful_seconds, busiest), busiest);
    report->efficiency.communication = ratio(busiest, available);
}

void measure_totals(struct report *report)
{
    const struct trace *trace = report->trace;
    struct report_internals *internals = report->internals;
    size_t sites = trace->sites.count + 1;
    internals->rank_kinds = allocate(trace->processes.count + 1, sizeof *internals->rank_kinds);
    internals->nodes = allocate(trace->nodes.count + 1, sizeof *internals->nodes);
    struct sums sums = {report, allocate(sites, sizeof *sums.sites),
                        grouping_create(&internals->by_name, sites),
                        grouping_create(&internals->by_line, sites)};
    group_sites(&sums);
    trace_visit_totals(trace, report_has_interval(report) ? count_absent : add_whole_stream, &sums);
    for (size_t i = 0; report_has_interval(report) && i < trace->streams.count; i++)
        add_stream(&internals->survey->usage[i], &sums);

    report->sites = allocate(sites, sizeof *report->sites);
    for (size_t i = 0; i < sites; i++)
        report->sites[i] = tally_result(&sums.sites[i]);
    free(sums.sites);
    grouping_finish(&sums.by_name);
    grouping_finish(&sums.by_line);
    ARRAY_EACH (row, internals->by_name)
        if (row->function >= FUNCTION_FIRST_MPI)
            report->functions[row->function] = row->usage;
    measure_ranks(report);
    measure_efficiency(report);
}

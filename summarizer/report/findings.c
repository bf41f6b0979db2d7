/* The findings that need only totals. */
#include "summarizer/analysis/analysis.h"
#include "summarizer/report/internals.h"

#define ACCEPTABLE_EFFICIENCY 0.8 /* POP's */
#define SLOW_NODE_FACTOR 1.15
#define LIKE_FACTOR 1.1
#define SERIAL_SHARE 0.9

enum {
    TINY_BYTES = 256,
    FLOOD_PER_SECOND = 20000, /* from each rank that sends */
    FLOOD_MESSAGES = 10000,
    SMALL_IO_BYTES = 64 << 10,
    SMALL_IO_CALLS = 100,
    PLACES_SHOWN = 2,
};

static double rank_count(const struct report *report)
{
    return (double)report->selected_count;
}

static void add_places(struct report *report, struct finding *finding, const char *role,
                       size_t count, bool (*wanted)(const struct call_row *row))
{
    ARRAY_EACH (row, report->internals->by_line)
        if (finding->places.count < count && wanted(row))
            finding_add_site(report, finding, role, row->site);
}

static void add_ranks_spending(struct report *report, struct finding *finding, enum time_kind kind)
{
    for (size_t i = 0; i < report->trace->processes.count; i++)
        if (report->internals->rank_kinds[i][kind])
            *ARRAY_ADD(finding->processes) = (int32_t)i;
}

static bool is_communication(const struct call_row *row)
{
    return row->function >= FUNCTION_FIRST_MPI && time_kind_of(row->function) != TIME_IO;
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double mean_useful(const struct node_time *node)
{
    return seconds_of(node->useful_ns) / node->ranks;
}

/* Its ranks are alike, and all slower than any elsewhere. Uneven work seldom looks like that. */
static bool is_slow(const struct node_time *node, double typical)
{
    return node->ranks > 1 && seconds_of(node->least_useful_ns) > SLOW_NODE_FACTOR * typical &&
           (double)node->most_useful_ns < LIKE_FACTOR * (double)node->least_useful_ns;
}

static bool find_slow_node(struct report *report)
{
    const struct trace *trace = report->trace;
    const struct node_time *nodes = report->internals->nodes, *worst = NULL;
    ARRAY(double) means = {0};
    for (size_t i = 0; i < trace->nodes.count; i++)
        if (nodes[i].ranks)
            *ARRAY_ADD(means) = mean_useful(&nodes[i]);
    ARRAY_SORT(means, by_value);
    size_t used = means.count, slow = 0;
    double typical = used ? means.items[(used - 1) / 2] : 0, others_most = 0, other_ranks = 0;
    ARRAY_FREE(means);
    for (const struct node_time *node = nodes; node < nodes + trace->nodes.count; node++) {
        if (is_slow(node, typical)) {
            slow++;
            worst = !worst || mean_useful(node) > mean_useful(worst) ? node : worst;
        } else {
            others_most = fmax(others_most, seconds_of(node->most_useful_ns));
            other_ranks += node->ranks;
        }
    }
    if (!worst || slow > MAX(used / 4, 1) ||
        seconds_of(worst->least_useful_ns) < LIKE_FACTOR * others_most)
        return false;
    double seconds = fmin((mean_useful(worst) - typical) * other_ranks, report->mpi_seconds);
    if (!report_is_notable(report, seconds))
        return false;

    const char *host = trace->nodes.items[worst - nodes].host;
    struct finding *finding = report_add_finding(report, "slow_node");
    finding->seconds = seconds;
    finding->gain_seconds = seconds_of(worst->most_useful_ns) - others_most;
    for (size_t i = 0; i < trace->processes.count; i++)
        if (report->ranks[i].selected && is_slow(&nodes[trace->processes.items[i].node], typical))
            *ARRAY_ADD(finding->processes) = (int32_t)i;
    finding->title = slow == 1 ? format_text("Node %.80s is slower than the others.", host)
                               : format_text("%zu nodes are slow, most of all %.80s.", slow, host);
    finding->text = format_text(
        "All %u ranks on %.80s compute for about %s, against %s on a typical "
        "node, and the others wait for them. Either the node is slow or "
        "crowded, or just its ranks have more work.",
        worst->ranks, host, show_seconds(mean_useful(worst)).text, show_seconds(typical).text);
    finding->advice = format_text("Run again with --exclude=%.80s. If the same ranks are late on "
                                  "another node, even out their work; if not, tell the site.",
                                  host);
    add_places(report, finding, "waits", 1, is_communication);
    return true;
}

static void find_imbalance(struct report *report)
{
    const struct usage *useful = &report->internals->kinds[TIME_USEFUL];
    double most = seconds_of(useful->most_ns), mean = report->useful_seconds / rank_count(report);
    double seconds =
        fmin(report->useful_seconds / report->efficiency.load_balance - report->useful_seconds,
             report->mpi_seconds);
    if (!(report->efficiency.load_balance < 1) || !report_is_notable(report, seconds))
        return;
    struct shown busiest = rank_name(report->trace, useful->most_process);
    struct finding *finding = report_add_finding(report, "imbalance");
    finding->seconds = seconds;
    finding->gain_seconds = seconds / rank_count(report);
    for (size_t i = 0; i < report->trace->processes.count; i++)
        if (seconds_of(report->ranks[i].useful_ns) > most - (most - mean) / 4)
            *ARRAY_ADD(finding->processes) = (int32_t)i;
    finding->title = format_text("The work is uneven: rank %s has the most.", busiest.text);
    finding->text =
        format_text("Rank %s computes for %s, an average rank for %s and the least busy "
                    "for %s. Those with less to do spend the difference waiting in MPI.",
                    busiest.text, show_seconds(most).text, show_seconds(mean).text,
                    show_seconds(seconds_of(useful->least_ns)).text);
    finding->advice = format_text(
        "Move work from the busiest ranks to the others.%s",
        report_has_trace(report) ? ""
                                 : " A run with --itac-trace=trace names the code that is late.");
    add_places(report, finding, "waits", 1, is_communication);
}

static bool sends_tiny_messages(const struct call_row *row)
{
    enum function_pattern pattern = function_table[row->function].pattern;
    return (pattern == PATTERN_SEND || pattern == PATTERN_SYNCHRONOUS_SEND ||
            pattern == PATTERN_BUFFERED_SEND || pattern == PATTERN_SEND_RECEIVE) &&
           row->usage.bytes < TINY_BYTES * row->usage.calls;
}

static void find_tiny_messages(struct report *report)
{
    double tiny = 0, tiny_bytes = 0, all = 0, all_bytes = 0, senders = 0;
    for (unsigned i = 0; i < SIZE_CLASSES; i++) {
        all += (double)report->sent[i].messages;
        all_bytes += (double)report->sent[i].bytes;
        if (i < size_class(TINY_BYTES)) {
            tiny = all;
            tiny_bytes = all_bytes;
        }
    }
    for (size_t i = 0; i < report->trace->processes.count; i++)
        senders += report->internals->rank_kinds[i][TIME_POINT_TO_POINT] > 0;
    double rate = ratio(tiny, senders * report->elapsed_seconds);
    if (tiny < FLOOD_MESSAGES || !(rate >= FLOOD_PER_SECOND) || tiny < all / 2)
        return;
    /* A message costs about as much as 8 KiB of payload, on most networks. */
    double share = ratio(tiny * 8192 + tiny_bytes, all * 8192 + all_bytes);
    double seconds = share * seconds_of(report->internals->kinds[TIME_POINT_TO_POINT].ns);
    if (!report_is_notable(report, seconds))
        return;
    struct finding *finding = report_add_finding(report, "tiny_messages");
    finding->seconds = seconds;
    finding->gain_seconds = seconds / senders;
    finding->title = format_text("The ranks send a flood of tiny messages.");
    finding->text =
        format_text("%s messages, %s of all, are under %d bytes; they average %s. That is "
                    "%s a second from each rank, and each pays the whole cost of a call "
                    "and of the network's latency.",
                    show_count(tiny).text, show_share(tiny / all).text, TINY_BYTES,
                    show_bytes(tiny_bytes / tiny).text, show_count(rate).text);
    finding->advice = format_text("Pack what goes to the same rank into one message.");
    add_ranks_spending(report, finding, TIME_POINT_TO_POINT);
    add_places(report, finding, "sends", PLACES_SHOWN, sends_tiny_messages);
}

static bool moves_file_data(const struct call_row *row)
{
    return function_reads(row->function) || function_writes(row->function);
}

static bool is_small_io(const struct call_row *row)
{
    return moves_file_data(row) && row->usage.bytes && row->usage.calls >= SMALL_IO_CALLS &&
           row->usage.bytes < SMALL_IO_BYTES * row->usage.calls;
}

static struct usage sum_rows(const struct report *report,
                             bool (*wanted)(const struct call_row *row))
{
    struct usage sum = {0};
    ARRAY_EACH (row, report->internals->by_line) {
        if (!wanted(row))
            continue;
        sum.calls += row->usage.calls;
        sum.bytes += row->usage.bytes;
        sum.ns += row->usage.ns;
        sum.ranks = MAX(sum.ranks, row->usage.ranks);
    }
    return sum;
}

static void find_small_io(struct report *report)
{
    struct usage small = sum_rows(report, is_small_io);
    if (!small.calls || !report_is_notable(report, seconds_of(small.ns)))
        return;
    struct finding *finding = report_add_finding(report, "small_io");
    finding->seconds = seconds_of(small.ns);
    finding->gain_seconds = fmin(finding->seconds / small.ranks, report->elapsed_seconds);
    finding->title = format_text("Files are read or written in small pieces.");
    finding->text = format_text("%s calls of MPI-IO move %s each on average, at %s a rank. File "
                                "systems reach their speed only with pieces of a megabyte or so.",
                                show_count((double)small.calls).text,
                                show_bytes((double)small.bytes / (double)small.calls).text,
                                show_rate(ratio((double)small.bytes, finding->seconds)).text);
    finding->advice =
        format_text("Gather the pieces in a buffer, or describe them with a file view "
                    "and move them in one collective call.");
    add_ranks_spending(report, finding, TIME_IO);
    add_places(report, finding, "called from", PLACES_SHOWN, is_small_io);
}

static void find_serial_io(struct report *report)
{
    int32_t process = -1;
    int64_t own_ns = 0;
    ARRAY_EACH (row, report->internals->by_name) {
        if (moves_file_data(row) && process < 0)
            process = row->usage.most_process;
        if (moves_file_data(row) && row->usage.most_process == process)
            own_ns += row->usage.most_ns;
    }
    struct usage all = sum_rows(report, moves_file_data);
    /* The others lose that time only if they wait. */
    double seconds = fmin(seconds_of(own_ns) * (rank_count(report) - 1),
                          report->mpi_seconds - seconds_of(own_ns));
    if (process < 0 || (double)own_ns < SERIAL_SHARE * (double)all.ns ||
        !report_is_notable(report, seconds))
        return;
    struct shown rank = rank_name(report->trace, process);
    struct finding *finding = report_add_finding(report, "serial_io");
    finding->seconds = seconds;
    finding->gain_seconds = seconds / rank_count(report);
    *ARRAY_ADD(finding->processes) = process;
    finding->title = format_text("Rank %s does the file I/O alone.", rank.text);
    finding->text =
        format_text("Rank %s spends %s reading and writing, which is %s of all such time, "
                    "while the other ranks cannot help.",
                    rank.text, show_seconds(seconds_of(own_ns)).text,
                    show_share(ratio((double)own_ns, (double)all.ns)).text);
    finding->advice =
        format_text("Let each rank move its own part, as with MPI_File_write_at_all.");
    add_places(report, finding, "called from", PLACES_SHOWN, moves_file_data);
}

static bool is_mpi(const struct call_row *row)
{
    return row->function >= FUNCTION_FIRST_MPI;
}

static double unexplained_seconds(const struct report *report)
{
    const struct analysis_totals *analysed = report->analysis ? &report->analysis->totals : NULL;
    /* What was not analysed is most likely more of what was found. */
    if (report->findings.count && analysed &&
        (analysed->lossy || analysed->end < analysed->wanted_end))
        return 0;
    double explained = 0, waiting = 0;
    ARRAY_EACH (finding, report->findings)
        explained += fmax((*finding)->seconds, 0);
    for (int kind = 0; analysed && report->findings.count && kind < WAIT_KINDS; kind++)
        waiting += seconds_of(analysed->wait_ns[kind]);
    return report->mpi_seconds - seconds_of(report->internals->unfinished_ns) -
           fmax(explained, waiting);
}

static const char *advise_on(const struct report *report, const struct call_row *row)
{
    const struct usage *usage = &row->usage;
    if (time_kind_of(row->function) == TIME_IO)
        return "Write less often, use collective calls, or stripe the file more widely.";
    /* With the waiting accounted for, no network is that slow. */
    if (report->analysis && usage->bytes && usage->bytes < TINY_BYTES * usage->calls &&
        usage->ns / NS_PER_MS > (int64_t)usage->calls)
        return "Calls this small should take microseconds. Check that the ranks have a core each, "
               "and that MPI uses the fast network.";
    return "Communicate less often, overlap it with work through non-blocking calls, or use fewer "
           "ranks for a problem of this size.";
}

/* So that a job that mostly sits in MPI is never told that there is nothing to fix. */
static void find_unexplained(struct report *report)
{
    const struct call_row *top = NULL;
    ARRAY_EACH (row, report->internals->by_line)
        if (!top && is_mpi(row))
            top = row;
    double seconds = unexplained_seconds(report);
    if (!top || seconds <= (1 - ACCEPTABLE_EFFICIENCY) * total_seconds(report) ||
        !report_is_notable(report, seconds))
        return;
    bool is_io = time_kind_of(top->function) == TIME_IO;
    struct finding *finding = report_add_finding(report, is_io ? "io" : "communication");
    finding->seconds = seconds;
    finding->gain_seconds = seconds / rank_count(report);
    finding->title = format_text("%s takes much of the time, most of all %s.",
                                 is_io ? "File I/O" : "Communication", top->name);
    finding->text =
        format_text("The costliest line makes %s of %s, which take %s and move %s each.",
                    show_counted((double)top->usage.calls, "call").text, top->name,
                    show_seconds(ratio(seconds_of(top->usage.ns), (double)top->usage.calls)).text,
                    show_bytes(ratio((double)top->usage.bytes, (double)top->usage.calls)).text);
    finding->advice = format_text("%s", advise_on(report, top));
    add_ranks_spending(report, finding, time_kind_of(top->function));
    finding_add_site(report, finding, "called from", top->site);
}

static void add_findings(struct report *report)
{
    /* After a crash or a hang, the times say more about that than about the program. */
    if (!report->internals->has_mpi || report->ending == ENDING_FAILED ||
        report->ending == ENDING_DEADLOCK ||
        report_is_notable(report, seconds_of(report->internals->unfinished_ns)))
        return;
    find_tiny_messages(report);
    find_small_io(report);
    find_serial_io(report);
    bool is_explained = report->waits_explained;
    ARRAY_EACH (finding, report->findings)
        is_explained |= !strcmp((*finding)->kind, "serial_io");
    if (!find_slow_node(report) && !is_explained)
        find_imbalance(report);
    find_unexplained(report);
}

REPORT_PART(findings, .order = PART_FINDINGS, .add = add_findings)

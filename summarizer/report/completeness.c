/* Says at the top what the report leaves out, and what the trace lacks. */
#include "common/map.h"
#include "summarizer/report/internals.h"
#include "summarizer/report/survey.h"

enum { WARNINGS_SHOWN = 8, RANGES_SHOWN = 6, LISTED_RANKS_LIMIT = 1 << 20 };

static void describe_selection(struct report *report)
{
    if (report_has_interval(report)) {
        struct shown from = show_seconds(seconds_of(MAX(report->from, 0)));
        struct shown to = show_seconds(seconds_of(report->to));
        report_add_caveat(report, "This report covers the job from %s to %s.%s", from.text,
                          report->to == INT64_MAX ? "its end" : to.text,
                          report->lost_calls || report->filtered_calls
                              ? " It counts only the calls that the trace holds: time in filtered "
                                "calls shows as useful, and gaps are left out."
                              : "");
    }
    if (report->options.ranks)
        report_add_caveat(report, "This report covers %s of %s: %.200s.",
                          show_count((double)report->selected_count).text,
                          show_counted((double)report->internals->expected_ranks, "rank").text,
                          report->options.ranks);
}

struct missing {
    json_t *ranks;
    size_t count, ranges, shown;
    FILE *text;
};

static void add_missing(struct missing *missing, uint32_t world, int64_t first, int64_t end)
{
    if (first >= end)
        return;
    for (int64_t rank = first; rank < end && json_array_size(missing->ranks) < LISTED_RANKS_LIMIT;
         rank++)
        json_array_append_new(missing->ranks, json_integer(rank));
    missing->count += (size_t)(end - first);
    if (missing->ranges++ >= RANGES_SHOWN)
        return;
    missing->shown = missing->count;
    fputs(missing->ranges > 1 ? ", " : "", missing->text);
    if (world)
        fprintf(missing->text, "%u:", world);
    fprintf(missing->text, "%lld", (long long)first);
    if (end - first > 1)
        fprintf(missing->text, "-%lld", (long long)end - 1);
}

static json_t *find_missing_ranks(struct report *report)
{
    const struct trace *trace = report->trace;
    char *text = NULL;
    size_t size;
    struct missing missing = {.ranks = json_array(), .text = open_memstream(&text, &size)};
    for (size_t i = 0; i < trace->processes.count;) {
        uint32_t world = trace->processes.items[i].world;
        int64_t next = 0, world_size = 0;
        for (; i < trace->processes.count && trace->processes.items[i].world == world; i++) {
            const struct trace_process *process = &trace->processes.items[i];
            add_missing(&missing, world, next, process->rank);
            next = MAX(next, (int64_t)process->rank + 1);
            world_size = MAX(world_size, process->world_size);
        }
        add_missing(&missing, world, next, world_size);
    }
    fclose(missing.text);
    report->internals->expected_ranks = trace->processes.count + missing.count;
    if (missing.count)
        report_add_caveat(report,
                          "Nothing is known of %s %s%s (%s of %s). All figures are of the others.",
                          missing.count == 1 ? "rank" : "ranks", text,
                          missing.shown < missing.count ? " and more" : "",
                          show_count((double)missing.count).text,
                          show_count((double)report->internals->expected_ranks).text);
    free(text);
    return missing.ranks;
}

/* "n1", or "n1 and 3 other nodes". */
static char *name_nodes(const char *first, size_t count)
{
    return count == 1 ? format_text("%.80s", first)
                      : format_text("%.80s and %s", first,
                                    show_counted((double)count - 1, "other node").text);
}

/* `sentence` goes on from the nodes' names. Returns how many have `flag` as `wanted`. */
static size_t tell_of_nodes(struct report *report, uint32_t flag, bool wanted, const char *sentence)
{
    const char *first = NULL;
    size_t count = 0;
    ARRAY_EACH (node, report->trace->nodes)
        if (!!(node->flags & flag) == wanted && !count++)
            first = node->host;
    if (count) {
        char *names = name_nodes(first, count);
        report_add_caveat(report, "On %s, %s", names, sentence);
        free(names);
    }
    return count;
}

static void repeat_warnings(struct report *report)
{
    struct warning {
        const char *text, *host;
        size_t length, nodes;
    };
    ARRAY(struct warning) warnings = {0};
    struct map warning_of_text = {0};
    ARRAY_EACH (node, report->trace->nodes) {
        for (const char *line = node->warnings; *(line += strspn(line, "\n"));) {
            size_t length = strcspn(line, "\n");
            char *text = format_text("%.*s", (int)length, line);
            uint64_t key = hash_text(0, text);
            free(text);
            if (!map_get(&warning_of_text, key)) {
                *ARRAY_ADD(warnings) = (struct warning){line, node->host, length, 0};
                map_put(&warning_of_text, key, warnings.count);
            }
            warnings.items[map_get(&warning_of_text, key) - 1].nodes++;
            line += length;
        }
    }
    for (size_t i = 0; i < MIN(warnings.count, WARNINGS_SHOWN); i++) {
        const struct warning *warning = &warnings.items[i];
        char *names = name_nodes(warning->host, warning->nodes);
        report_add_caveat(report, "Warning from %s: %.*s", names, (int)warning->length,
                          warning->text);
        free(names);
    }
    if (warnings.count > WARNINGS_SHOWN)
        report_add_caveat(report, "There were %s more warnings.",
                          show_count((double)warnings.count - WARNINGS_SHOWN).text);
    ARRAY_FREE(warnings);
    map_free(&warning_of_text);
}

static uint64_t tell_of_damage(struct report *report)
{
    const struct survey *survey = report->internals->survey;
    uint64_t damaged = survey ? survey->sums.damaged_blocks : 0;
    ARRAY_EACH (node, report->trace->nodes)
        damaged += node->damaged_blocks;
    if (damaged)
        report_add_caveat(report, "The trace is damaged in %s. The sound blocks were read.",
                          show_counted((double)damaged, "place").text);
    return damaged;
}

static size_t tell_of_absent_nodes(struct report *report, bool ranks_are_missing)
{
    const struct trace *trace = report->trace;
    size_t known = trace->nodes.count + trace->unreadable_nodes;
    /* A node on which no rank ran has nothing to say. */
    size_t silent = ranks_are_missing ? MAX(trace->job.node_count, known) - known : 0;
    if (trace->unreadable_nodes)
        report_add_caveat(report,
                          "The files of %s are damaged, or of another version, and were left out.",
                          show_counted(trace->unreadable_nodes, "node").text);
    if (silent)
        report_add_caveat(report, "%s of %s left no data%s.", show_count((double)silent).text,
                          show_counted(trace->job.node_count, "node").text,
                          report->ending == ENDING_RUNNING ? " yet" : "");
    return silent + trace->unreadable_nodes;
}

void measure_completeness(struct report *report)
{
    bool running = report->ending == ENDING_RUNNING;
    json_t *missing_ranks = find_missing_ranks(report);
    describe_selection(report);
    size_t lost_nodes = tell_of_absent_nodes(report, json_array_size(missing_ranks));
    size_t cut_off = running ? 0
                             : tell_of_nodes(report, NODE_FINISHED, false,
                                             "recording was cut off. Figures from there end when "
                                             "it last saved its totals.");
    if (report->lost_calls && !running)
        report_add_caveat(report,
                          "The trace lacks %s. Counts, times and bytes still cover every call; "
                          "waits and charts cover what the trace holds.",
                          show_counted((double)report->lost_calls, "call").text);
    size_t truncated = tell_of_nodes(report, NODE_SIZE_LIMITED, true,
                                     "the trace reached its size limit, so it holds the start and "
                                     "the end of the run. --itac-max-size raises the limit.");
    truncated +=
        tell_of_nodes(report, NODE_WRITE_FAILED, true, "part of the trace could not be written.");
    tell_of_nodes(report, NODE_RESTARTED, true, "the aggregator died and was started again.");
    size_t corrupted = tell_of_nodes(report, NODE_CORRUPTED, true,
                                     "the program wrote over the tracer's memory, so figures from "
                                     "there may be wrong.");
    uint64_t damaged = tell_of_damage(report);
    repeat_warnings(report);
    if (!report->has_events && report_has_trace(report))
        report_add_caveat(report, "This report is of the totals alone. `itac report` on its folder "
                                  "adds waits, their causes and the charts of events.");

    bool is_truncated = truncated || damaged || cut_off;
    report->internals->is_partial = is_truncated || corrupted || lost_nodes || report->lost_calls ||
                                    json_array_size(missing_ranks);
    json_object_set_new(
        report->summary, "completeness",
        json_pack("{so sb so sI sI sI}", "lost_events",
                  running ? json_null() : json_integer((json_int_t)report->lost_calls),
                  "trace_truncated", is_truncated, "missing_ranks", missing_ranks, "lost_nodes",
                  (json_int_t)lost_nodes + (json_int_t)cut_off, "damaged_blocks",
                  (json_int_t)damaged, "filtered_events", (json_int_t)report->filtered_calls));
}

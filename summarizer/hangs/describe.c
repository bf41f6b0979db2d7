/* Waits and deadlocks in words, for stderr, `itac status` and the report. */
#include "common/map.h"
#include "config/settings.h"
#include "summarizer/hangs/waiting.h"

enum { CYCLE_SHOWN = 8 };

static const struct awaited *first_awaited(const struct trace *trace, int32_t index)
{
    const struct trace_process *process = &trace->processes.items[index];
    for (uint32_t thread = 0; thread < process->stream_count; thread++) {
        const struct trace_stream *stream = &trace->streams.items[process->first_stream + thread];
        if (stream->awaited.count)
            return stream->awaited.count == 1 ? stream->awaited.items : NULL;
    }
    return NULL;
}

static void tell_wait(FILE *out, const struct waiting *waiting, const struct trace *trace,
                      struct symbols *symbols, int32_t process)
{
    const struct rank_wait *rank = &waiting->ranks[process];
    const struct process_list *peers = waiting_peers(waiting, process);
    const struct awaited *only = first_awaited(trace, process);
    fprintf(out, "Rank %s %s %s at %s", rank_name(trace, process).text,
            rank->state == RANK_FINALIZING ? "has gone on to" : "waits in",
            symbols_site_name(symbols, rank->site),
            location_text(symbols_site(symbols, rank->site)).text);
    if (only && only->kind == EVENT_RECV_POST && only->peer == PEER_ANY)
        fputs(" for any rank", out);
    else if (peers->count)
        fprintf(out, " for %s", ranks_text(trace, peers->items, peers->count).text);
    if (only && only->kind != EVENT_COLLECTIVE && only->tag != TAG_ANY)
        fprintf(out, " (tag %d)", only->tag);
    fputc('.', out);
}

char *deadlock_text(const struct waiting *waiting, const struct trace *trace,
                    struct symbols *symbols, const char *separator)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        out_of_memory();
    size_t told = 0;
    for (size_t i = 0; i < MIN(waiting->cycle.count, CYCLE_SHOWN); i++) {
        fputs(i ? separator : "", out);
        tell_wait(out, waiting, trace, symbols, waiting->cycle.items[i]);
        told += waiting->ranks[waiting->cycle.items[i]].deadlocked;
    }
    if (waiting->deadlocked.count > told)
        fprintf(out, "%sIn all, %s cannot go on.", separator,
                ranks_text(trace, waiting->deadlocked.items, waiting->deadlocked.count).text);
    fclose(out);
    return text;
}

struct like_ranks {
    struct rank_wait first;
    struct process_list processes, peers;
    uint32_t last_group;
    int64_t longest_ns;
};

static int most_first(const void *a, const void *b)
{
    return COMPARE(((const struct like_ranks *)b)->processes.count,
                   ((const struct like_ranks *)a)->processes.count)
               ?: COMPARE(((const struct like_ranks *)a)->processes.items[0],
                          ((const struct like_ranks *)b)->processes.items[0]);
}

static void add_row(struct table *table, struct like_ranks *like, const struct trace *trace,
                    struct symbols *symbols)
{
    enum rank_state state = like->first.state;
    bool finished = like->first.until == INT64_MAX;
    const char *call =
        like->first.site ? symbols_site_name(symbols, like->first.site) : "its start";
    char *doing = format_text("%s %s",
                              state == RANK_COMPUTING ? "computing after"
                              : state == RANK_DEAD    ? "ended after"
                              : finished              ? "past"
                                                      : "in",
                              call);
    process_list_settle(&like->peers);
    struct ranks_text peers = {""};
    if (like->peers.count)
        peers = ranks_text(trace, like->peers.items, like->peers.count);
    TABLE_ROW(table,
              TEXT_CELL(ranks_text(trace, like->processes.items, like->processes.count).text),
              TEXT_CELL(doing), PLACE_CELL(symbols_site(symbols, like->first.site)),
              NUMBER_CELL(finished ? NAN : seconds_of(like->longest_ns)), TEXT_CELL(peers.text));
    free(doing);
}

void waiting_describe(const struct waiting *waiting, const struct trace *trace,
                      struct symbols *symbols, struct section *section)
{
    static const struct column columns[] = {
        {"Ranks", COLUMN_TEXT, 0},  {"State", COLUMN_TEXT, 0},       {"Where", COLUMN_TEXT, 0},
        {"For", COLUMN_SECONDS, 0}, {"Waiting for", COLUMN_TEXT, 0}, {0}};
    ARRAY(struct like_ranks) rows = {0};
    struct map by_state = {0};
    for (int32_t process = 0; (size_t)process < trace->processes.count; process++) {
        const struct rank_wait *rank = &waiting->ranks[process];
        uint64_t key = (uint64_t)rank->site << 8 | rank->state << 1 | (rank->until == INT64_MAX);
        if (!map_get(&by_state, key)) {
            ARRAY_ADD(rows)->first = *rank;
            map_put(&by_state, key, rows.count);
        }
        struct like_ranks *like = &rows.items[map_get(&by_state, key) - 1];
        *ARRAY_ADD(like->processes) = process;
        if (rank->until != INT64_MAX)
            like->longest_ns = MAX(like->longest_ns, rank->until - rank->since);
        if (rank->peers.count || rank->peer_group != like->last_group)
            ARRAY_EACH (peer, *waiting_peers(waiting, process))
                *ARRAY_ADD(like->peers) = *peer;
        like->last_group = rank->peers.count ? like->last_group : rank->peer_group;
    }
    ARRAY_SORT(rows, most_first);
    struct table *table = section_table(section, "waiting", NULL, columns);
    table->text_rows = 30;
    ARRAY_EACH (like, rows) {
        add_row(table, like, trace, symbols);
        ARRAY_FREE(like->processes);
        ARRAY_FREE(like->peers);
    }
    ARRAY_FREE(rows);
    map_free(&by_state);
}

static void add_checker_error(struct report *report, const struct finding *finding)
{
    json_t *locations = json_array();
    ARRAY_EACH (place, finding->places)
        json_array_append_new(locations, summary_location(place->location));
    if (!json_is_array(json_object_get(report->summary, "errors")))
        json_object_set_new(report->summary, "errors", json_array());
    json_array_append_new(
        json_object_get(report->summary, "errors"),
        json_pack("{s:s, s:s, s:o, s:o, s:o}", "check", "GLOBAL:DEADLOCK:HARD", "severity",
                  "fatal error", "text", summary_text(finding->text), "ranks",
                  summary_ranks(report->trace, finding->processes.items, finding->processes.count),
                  "locations", locations));
}

static void add_deadlock(struct report *report, const struct waiting *waiting)
{
    const struct trace *trace = report->trace;
    struct ranks_text who = ranks_text(trace, waiting->deadlocked.items, waiting->deadlocked.count);
    struct finding *finding = report_add_finding(report, "deadlock");
    finding->fatal = true;
    finding->title = format_text("A deadlock holds %s.", who.text);
    finding->text = deadlock_text(waiting, trace, report->symbols, " ");
    finding->advice = format_text(
        "Check that these calls match in peer, tag and order. Where two ranks both send or both "
        "receive first, use MPI_Sendrecv or non-blocking calls.");
    finding->seconds = 0;
    ARRAY_EACH (process, waiting->deadlocked) {
        *ARRAY_ADD(finding->processes) = *process;
        finding->seconds +=
            seconds_of(waiting->ranks[*process].until - waiting->ranks[*process].since);
    }
    for (size_t i = 0; i < MIN(waiting->cycle.count, CYCLE_SHOWN); i++) {
        const struct rank_wait *rank = &waiting->ranks[waiting->cycle.items[i]];
        if (!i || rank->site != waiting->ranks[waiting->cycle.items[i - 1]].site)
            finding_add_site(report, finding, rank->deadlocked ? "waits" : "went on to",
                             rank->site);
    }
    finding->worst_process = waiting->cycle.items[0];
    finding->worst_begin = waiting->ranks[finding->worst_process].since;
    finding->worst_end = waiting->ranks[finding->worst_process].until;
    if (trace->job.modes & MODE_CHECK)
        add_checker_error(report, finding);
    if (report->ending != ENDING_RUNNING) {
        report->ending = ENDING_DEADLOCK;
        free(report->ending_text);
        report->ending_text = format_text("The job hung until it was ended.");
    }
}

static void add_waiting(struct report *report)
{
    if (report->ending == ENDING_COMPLETED)
        return;
    struct waiting *waiting = waiting_find(report->trace);
    if (waiting->deadlocked.count)
        add_deadlock(report, waiting);
    if (waiting->deadlocked.count || report->ending == ENDING_RUNNING)
        waiting_describe(waiting, report->trace, report->symbols,
                         document_section(&report->document, SECTION_ENDING + 10, "waiting",
                                          "Who waits for whom"));
    waiting_free(waiting, report->trace);
}

REPORT_PART(waiting, .order = PART_ANALYSIS + 80, .add = add_waiting)

/* The calls that led up to a run's untimely end, with their peers and lines. */
#include "common/map.h"
#include "summarizer/report/internals.h"
#include "trace/cursor.h"

enum { CALLS_SHOWN = 5, RANKS_IN_TEXT = 4, RANKS_SHOWN = 256 };

/* Fills `last` from its end, and returns how many it found. */
static size_t find_last_calls(const struct trace *trace, struct cursor *cursor, uint32_t stream,
                              struct event last[CALLS_SHOWN])
{
    const struct trace_stream *own = &trace->streams.items[stream];
    size_t found = 0;
    for (size_t block = own->blocks.count; block-- && found < CALLS_SHOWN;) {
        const struct event *events = cursor_events(cursor, stream, block);
        for (size_t i = events ? own->blocks.items[block].events : 0; i-- && found < CALLS_SHOWN;) {
            if (events[i].kind == EVENT_GAP)
                return found;
            if (event_calls(events[i].kind, events[i].flags, events[i].number) &&
                trace->sites.items[events[i].site].function >= FUNCTION_FIRST_MPI)
                last[CALLS_SHOWN - ++found] = events[i];
        }
        if (!events || own->blocks.items[block].gap_before)
            break;
    }
    return found;
}

static char *describe_call(const struct report *report, const struct event *event)
{
    const char *name = symbols_site_name(report->symbols, event->site);
    if (event->kind == EVENT_POLLS)
        return format_text("%s, %s", name, show_counted(event->number, "failed poll").text);
    bool receives = event->kind == EVENT_RECV || event->kind == EVENT_RECV_POST ||
                    event->kind == EVENT_RECV_EARLY;
    if ((event->kind != EVENT_SEND && !receives) || event->peer < 0)
        return format_text("%s", name);
    return format_text("%s %s rank %s", name, receives ? "from" : "to",
                       rank_name(report->trace, event->peer).text);
}

static void add_row(struct report *report, struct table *table, uint32_t process, int64_t begin,
                    uint32_t site, char *call)
{
    TABLE_ROW(table, TEXT_CELL(rank_name(report->trace, (int32_t)process).text),
              NUMBER_CELL(seconds_of(begin)), TEXT_CELL(call),
              PLACE_CELL(symbols_site(report->symbols, site)));
    free(call);
}

static void add_process(struct report *report, struct table *table, struct cursor *cursor,
                        uint32_t process)
{
    const struct trace *trace = report->trace;
    const struct trace_stream *stream = last_active_stream(trace, process);
    struct event last[CALLS_SHOWN];
    size_t found = find_last_calls(trace, cursor, (uint32_t)(stream - trace->streams.items), last);
    for (const struct event *event = last + CALLS_SHOWN - found; event < last + CALLS_SHOWN;
         event++)
        add_row(report, table, process, event->begin, event->site, describe_call(report, event));
    if (stream->last_end == TIME_NEVER)
        add_row(report, table, process, stream->last_begin, stream->last_site,
                format_text("%s, never returned",
                            symbols_site_name(report->symbols, stream->last_site)));
}

struct candidate {
    uint32_t process;
    bool like_another; /* an earlier one has the same last call */
    int64_t exit_time;
};

static int earliest_first(const void *a, const void *b)
{
    const struct candidate *first = a;
    const struct candidate *second = b;
    return COMPARE(first->like_another, second->like_another)
               ?: COMPARE(first->exit_time, second->exit_time)
               ?: COMPARE(first->process, second->process);
}

static void add_last_calls(struct report *report)
{
    static const struct column columns[] = {{"Rank", COLUMN_TEXT, 0},
                                            {"At", COLUMN_SECONDS, 0},
                                            {"Call", COLUMN_TEXT, 0},
                                            {"From", COLUMN_TEXT, 0},
                                            {0}};
    const struct trace *trace = report->trace;
    if (report->ending == ENDING_COMPLETED || report->ending == ENDING_RUNNING)
        return;
    ARRAY(struct candidate) candidates = {0};
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = &trace->processes.items[i];
        const struct trace_stream *stream = last_active_stream(trace, i);
        if (report->ranks[i].selected && stream && stream->blocks.count &&
            process->finalize_end == TIME_NEVER)
            *ARRAY_ADD(candidates) = (struct candidate){i, false, process->exit_time};
    }
    ARRAY_SORT(candidates, earliest_first);
    struct map sites = {0};
    size_t distinct = 0;
    ARRAY_EACH (candidate, candidates) {
        uint32_t site = last_active_stream(trace, candidate->process)->last_site;
        candidate->like_another = map_get(&sites, site);
        distinct += !candidate->like_another;
        map_put(&sites, site, 1);
    }
    ARRAY_SORT(candidates, earliest_first);

    struct section *section = document_section(&report->document, SECTION_ENDING, "ending", "");
    struct table *table =
        section_table(section, "calls_before_end", "The last calls in the trace", columns);
    struct cursor *cursor = cursor_create(trace);
    for (size_t i = 0; i < MIN(candidates.count, RANKS_SHOWN); i++) {
        add_process(report, table, cursor, candidates.items[i].process);
        if (i < MIN(distinct, RANKS_IN_TEXT))
            table->text_rows = table_rows(table);
    }
    cursor_free(cursor);
    map_free(&sites);
    ARRAY_FREE(candidates);
}

REPORT_PART(last_calls, .order = PART_TOTALS + 10, .needs_events = true, .add = add_last_calls)

/* How the job ended, which rank went first, and where each rank was. */
#include "common/map.h"
#include "summarizer/report/internals.h"

#include <signal.h>
#include <sys/wait.h>

/* A node that has not finished counts as running if it was heard from this recently. */
#define SILENCE_LIMIT_NS (300 * NS_PER_SECOND)

enum { SHELL_SIGNAL_BASE = 128 };

enum fate {
    FATE_COMPLETED,
    FATE_ALIVE, /* when last heard of */
    FATE_ABORTED,
    FATE_CRASHED,
    FATE_LEFT_EARLY, /* without MPI_Finalize */
    FATE_BAD_STATUS,
    FATE_KILLED,
    FATE_VANISHED,
};

struct end {
    enum fate fate;
    int code; /* a signal, an exit status or MPI_Abort's; -1 if unknown */
    int64_t time;
};

const struct trace_stream *last_active_stream(const struct trace *trace, uint32_t index)
{
    const struct trace_process *process = &trace->processes.items[index];
    const struct trace_stream *best = NULL;
    for (uint32_t i = 0; i < process->stream_count; i++) {
        const struct trace_stream *stream = &trace->streams.items[process->first_stream + i];
        if (!stream->last_site)
            continue;
        int in_call =
            best ? COMPARE(stream->last_end == TIME_NEVER, best->last_end == TIME_NEVER) : 1;
        if (in_call > 0 || (!in_call && stream->last_begin > best->last_begin))
            best = stream;
    }
    return best;
}

static bool is_sent_from_outside(int signal)
{
    return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP ||
           signal == SIGQUIT || signal == SIGXCPU || signal == SIGUSR1 || signal == SIGUSR2;
}

static struct end end_of(const struct trace *trace, uint32_t index)
{
    const struct trace_process *process = &trace->processes.items[index];
    const struct trace_stream *stream = last_active_stream(trace, index);
    int64_t time = process_last_seen(trace, index);
    int status = process->exit_status;
    bool exiting = process->flags & PROCESS_EXITING;
    int code = status != -1 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    int signal = status != -1 && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (!exiting && code > SHELL_SIGNAL_BASE && code < SHELL_SIGNAL_BASE + SIGSYS)
        signal = code - SHELL_SIGNAL_BASE; /* as a wrapper script passes it on */
    bool finalized = process->finalize_end != TIME_NEVER || process->flags & PROCESS_NO_MPI;

    if (process->flags & PROCESS_ABORTED)
        return (struct end){FATE_ABORTED, process->abort_code, stream ? stream->last_begin : time};
    if (signal)
        return (struct end){is_sent_from_outside(signal) ? FATE_KILLED : FATE_CRASHED, signal,
                            time};
    if (process->exit_time == TIME_NEVER && status == -1 && !exiting &&
        !(finalized && trace->nodes.items[process->node].flags & NODE_FINISHED))
        return (struct end){process->finalize_end != TIME_NEVER ? FATE_COMPLETED : FATE_ALIVE, -1,
                            time};
    if (finalized)
        return (struct end){code > 0 ? FATE_BAD_STATUS : FATE_COMPLETED, code, time};
    return (struct end){exiting || code > 0 ? FATE_LEFT_EARLY : FATE_VANISHED, code, time};
}

/* NULL for a rare one. */
static const char *signal_name(int signal)
{
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS"};
    return (size_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}

static char *describe_end(struct end end, bool running)
{
    const char *signal = signal_name(end.code);
    switch (end.fate) {
    case FATE_COMPLETED:
        return format_text("finished");
    case FATE_ALIVE:
        return format_text(running ? "is running" : "was alive when last heard of");
    case FATE_ABORTED:
        return format_text("called MPI_Abort with code %d", end.code);
    case FATE_CRASHED:
        return signal ? format_text("died of SIG%s", signal)
                      : format_text("died of signal %d", end.code);
    case FATE_KILLED:
        return format_text("was killed by SIG%s", signal);
    case FATE_LEFT_EARLY:
        return end.code >= 0 ? format_text("exited with status %d without MPI_Finalize", end.code)
                             : format_text("exited without MPI_Finalize");
    case FATE_BAD_STATUS:
        return format_text("exited with status %d", end.code);
    default:
        return format_text("ended without MPI_Finalize");
    }
}

static bool is_running(const struct report *report)
{
    int64_t now = clock_ns(CLOCK_REALTIME) - report->trace->start_realtime_ns;
    ARRAY_EACH (node, report->trace->nodes)
        if (!(node->flags & NODE_FINISHED) && now - node->last_seen < SILENCE_LIMIT_NS)
            return !report->options.ended;
    return false;
}

/* A rank that was last seen alive went first only if no rank is known to have died. */
static bool went_before(struct end a, struct end b)
{
    if ((a.fate == FATE_ALIVE) != (b.fate == FATE_ALIVE))
        return b.fate == FATE_ALIVE;
    return a.time != b.time ? a.time < b.time : a.fate < b.fate;
}

static char *describe_place(const struct report *report, uint32_t process, enum fate fate)
{
    const struct trace_stream *stream = last_active_stream(report->trace, process);
    if (!stream || fate == FATE_BAD_STATUS)
        return format_text("%s", "");
    struct location_text place = location_text(symbols_site(report->symbols, stream->last_site));
    if (fate == FATE_ABORTED)
        return format_text(" in %s", place.text);
    return format_text(" %s %.80s in %s", stream->last_end == TIME_NEVER ? "during" : "after",
                       symbols_site_name(report->symbols, stream->last_site), place.text);
}

static void describe_first(struct report *report, struct section *section, uint32_t first,
                           struct end end, size_t alike)
{
    const struct trace *trace = report->trace;
    const char *host = trace->nodes.items[trace->processes.items[first].node].host;
    struct shown rank = rank_name(trace, (int32_t)first), when = show_seconds(seconds_of(end.time));
    char *how = describe_end(end, false), *place = describe_place(report, first, end.fate);
    if (end.fate == FATE_ALIVE) {
        report->ending_text = format_text("The job was cut off: %.80s fell silent.", host);
        section_paragraph(section, "Rank %s on %.80s was last heard of %s into the job,%s.",
                          rank.text, host, when.text, place);
    } else {
        report->ending_text = end.fate == FATE_KILLED && alike > 1
                                  ? format_text("The job %s; rank %s went first.", how, rank.text)
                                  : format_text("Rank %s %s%s.", rank.text, how, place);
        section_paragraph(section, "Rank %s on %.80s went first, %s into the job: it %s%s.",
                          rank.text, host, when.text, how, place);
    }
    if (end.fate == FATE_KILLED && end.code != SIGINT)
        section_paragraph(section,
                          "The signal came from outside the program: %sscancel or the time "
                          "limit.%s",
                          end.code == SIGKILL ? "a lack of memory, " : "",
                          *trace->job.job_id ? " `sacct` gives the job's state." : "");
    json_object_set_new(json_object_get(report->summary, "job"), "first_to_end",
                        json_pack("{si so so}", "rank", trace->processes.items[first].rank, "node",
                                  summary_text(host), "how", summary_text(how)));
    free(how);
    free(place);
}

struct like_ranks {
    struct end end;
    uint32_t site;
    bool in_call;
    int64_t longest_ns;
    struct process_list processes;
};

static int earliest_first(const void *a, const void *b)
{
    const struct like_ranks *x = a, *y = b;
    if ((x->end.fate == FATE_COMPLETED) != (y->end.fate == FATE_COMPLETED))
        return x->end.fate == FATE_COMPLETED ? 1 : -1;
    if (went_before(x->end, y->end) != went_before(y->end, x->end))
        return went_before(x->end, y->end) ? -1 : 1;
    return COMPARE(x->processes.items[0], y->processes.items[0]);
}

static void list_last_calls(struct report *report, struct section *section, bool running)
{
    static const struct column columns[] = {
        {"Ranks", COLUMN_TEXT, 0},    {"Last call", COLUMN_TEXT, 0}, {"From", COLUMN_TEXT, 0},
        {"Since", COLUMN_SECONDS, 0}, {"State", COLUMN_TEXT, 0},     {0}};
    const struct trace *trace = report->trace;
    ARRAY(struct like_ranks) groups = {0};
    struct map group_of_key = {0};
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        const struct trace_stream *stream = last_active_stream(trace, i);
        if (!report->ranks[i].selected || !stream)
            continue;
        struct end end = end_of(trace, i);
        bool in_call = stream->last_end == TIME_NEVER;
        uint64_t key =
            hash_mix(hash_mix(stream->last_site, end.fate * 2U + in_call), (uint64_t)end.code);
        if (!map_get(&group_of_key, key)) {
            *ARRAY_ADD(groups) = (struct like_ranks){end, stream->last_site, in_call, 0, {0}};
            map_put(&group_of_key, key, groups.count);
        }
        struct like_ranks *group = &groups.items[map_get(&group_of_key, key) - 1];
        int64_t since =
            process_last_seen(trace, i) - (in_call ? stream->last_begin : stream->last_end);
        group->longest_ns = MAX(group->longest_ns, since);
        group->end.time = MIN(group->end.time, end.time);
        *ARRAY_ADD(group->processes) = (int32_t)i;
    }
    ARRAY_SORT(groups, earliest_first);
    struct table *table = section_table(section, "last_calls", NULL, columns);
    table->text_rows = 20;
    ARRAY_EACH (group, groups) {
        struct ranks_text ranks = ranks_text(trace, group->processes.items, group->processes.count);
        char *call = format_text("%s %s", group->in_call ? "in" : "after",
                                 symbols_site_name(report->symbols, group->site));
        char *state = describe_end(group->end, running);
        const char *short_state = strncmp(state, "was ", 4) ? state : state + 4;
        TABLE_ROW(table, TEXT_CELL(strchr(ranks.text, ' ') + 1), TEXT_CELL(call),
                  PLACE_CELL(symbols_site(report->symbols, group->site)),
                  NUMBER_CELL(seconds_of(group->longest_ns)), TEXT_CELL(short_state));
        free(call);
        free(state);
        ARRAY_FREE(group->processes);
    }
    ARRAY_FREE(groups);
    map_free(&group_of_key);
}

void measure_ending(struct report *report)
{
    const struct trace *trace = report->trace;
    struct section *section = document_section(&report->document, SECTION_ENDING, "ending", "");
    bool running = is_running(report), deadlocked = false;
    struct end earliest = {FATE_COMPLETED, 0, 0};
    uint32_t first = 0;
    size_t alike = 0;
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        struct end end = end_of(trace, i);
        if (end.fate == FATE_COMPLETED || (running && end.fate == FATE_ALIVE))
            continue;
        if (earliest.fate == FATE_COMPLETED || went_before(end, earliest)) {
            earliest = end;
            first = i;
        }
    }
    for (uint32_t i = 0; earliest.fate == FATE_KILLED && i < trace->processes.count; i++)
        alike += end_of(trace, i).fate == FATE_KILLED && end_of(trace, i).code == earliest.code;
    ARRAY_EACH (node, trace->nodes)
        deadlocked |= node->flags & NODE_DEADLOCK;

    if (earliest.fate != FATE_COMPLETED) {
        describe_first(report, section, first, earliest, alike);
        bool from_outside = earliest.fate == FATE_KILLED || earliest.fate == FATE_ALIVE ||
                            earliest.fate == FATE_VANISHED;
        report->ending = from_outside ? ENDING_KILLED : ENDING_FAILED;
    }
    if (running) {
        char *text = format_text("The job is still running.%s%s", report->ending_text ? " " : "",
                                 report->ending_text ? report->ending_text : "");
        free(report->ending_text);
        report->ending_text = text;
        report->ending = ENDING_RUNNING;
        section->title = "Where the ranks are";
    } else if (deadlocked && report->ending != ENDING_COMPLETED) {
        free(report->ending_text);
        report->ending_text = format_text("The job deadlocked.");
        report->ending = ENDING_DEADLOCK;
    }
    if (report->ending != ENDING_COMPLETED)
        list_last_calls(report, section, running);
}

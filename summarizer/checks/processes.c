/* What each process found by itself, how it ended, and its accesses to others' windows. */
#include "summarizer/checks/checks.h"

static bool has_finalized(const struct trace_process *process)
{
    return process->finalize_begin != TIME_NEVER;
}

/* True if one of them ended the process. */
static bool add_findings(struct checks *checks, int32_t process)
{
    struct map errors = {0}; /* by the serial of their finding */
    bool stopped = false;
    ARRAY_EACH (step, checks->logs[process].steps) {
        const struct log_record *record = &step->record;
        uint64_t repeated = record->kind == LOG_REPEAT ? map_get(&errors, record->ref) : 0;
        if (repeated)
            ((struct error *)(uintptr_t)repeated)->count++; // NOLINT(performance-no-int-to-ptr)
        if (record->kind != LOG_FINDING || (uint32_t)record->tag >= CHECK_COUNT ||
            (uint32_t)record->peer > SEVERITY_FATAL)
            continue;
        const struct trace_process *ended = &checks->trace->processes.items[process];
        bool is_signal = record->tag == CHECK_SIGNAL;
        /* It handled the signal and lived on, or MPI_Abort chose to die this way. */
        if (is_signal &&
            ((ended->flags & PROCESS_ABORTED) || ended->exit_status == 0 ||
             (checks->logs[process].whole &&
              step < &checks->logs[process].steps.items[checks->logs[process].steps.count - 1])))
            continue;
        stopped |= is_signal || step_has(step, LOG_STOPS);
        const struct step *earlier = step_at(checks, process, record->ref);
        struct error *error = ERROR_BETWEEN(
            checks, (enum check)record->tag, (enum severity)record->peer, step,
            earlier && earlier->record.kind == LOG_CALL ? earlier : NULL, "%s", step->extra);
        if (error)
            map_put(&errors, record->serial, (uintptr_t)error);
    }
    map_free(&errors);
    return stopped;
}

static bool add_early_exits(struct checks *checks, uint32_t flag)
{
    bool found = false;
    for (size_t i = 0; i < checks->trace->processes.count; i++) {
        const struct trace_process *process = &checks->trace->processes.items[i];
        if (!(process->flags & flag) || has_finalized(process) || !checks->logs[i].steps.count)
            continue;
        found = true;
        struct error *error =
            flag == PROCESS_ABORTED
                ? error_add(checks, CHECK_EARLY_EXIT, SEVERITY_FATAL, NULL, 0,
                            "The program called MPI_Abort with code %d.", process->abort_code)
                : error_add(
                      checks, CHECK_EARLY_EXIT, SEVERITY_FATAL, NULL, 0,
                      "The program exited without calling MPI_Finalize. This was its last call.");
        if (!error)
            continue;
        error_add_process(checks, error, (int32_t)i);
        uint32_t site = process->stream_count
                            ? checks->trace->streams.items[process->first_stream].last_site
                            : 0;
        if (site && !error->calls.count)
            *ARRAY_ADD(error->calls) = (struct involved){
                (int32_t)i, site,
                format_text("%s", symbols_site_name(checks->report->symbols, site))};
    }
    return found;
}

/* Once one rank has failed, the others' exits are only its echo. */
void check_processes(struct checks *checks)
{
    bool stopped = checks->report->ending == ENDING_DEADLOCK;
    for (size_t i = 0; i < checks->trace->processes.count; i++)
        stopped |= add_findings(checks, (int32_t)i);
    if (!stopped && !add_early_exits(checks, PROCESS_ABORTED) &&
        checks->report->ending != ENDING_KILLED)
        add_early_exits(checks, PROCESS_EXITING);
}

static uint64_t window_key(uint32_t window, int32_t process)
{
    return (uint64_t)window << 32 | (uint32_t)process;
}

static void check_access(struct checks *checks, const struct step *access,
                         const struct step *window)
{
    double reach =
        (double)access->record.count * window->record.tag + (double)(int64_t)access->record.hash;
    if (reach > (double)window->record.count || access->record.count < 0)
        ERROR_BETWEEN(checks, CHECK_WINDOW_RANGE, SEVERITY_ERROR, access, window,
                      "The access reaches to byte %.0f of a window of %lld bytes.",
                      access->record.count < 0 ? (double)access->record.count * window->record.tag
                                               : reach,
                      (long long)window->record.count);
}

void check_windows(struct checks *checks)
{
    struct map windows = {0};
    const struct log *end = checks->logs + checks->trace->processes.count;
    for (const struct log *log = checks->logs; log < end; log++)
        ARRAY_EACH (step, log->steps)
            if (step->record.kind == LOG_WINDOW && step->record.comm)
                map_put(&windows, window_key(step->record.comm, step->process),
                        step->record.serial);
    for (const struct log *log = checks->logs; windows.count && log < end; log++) {
        ARRAY_EACH (step, log->steps) {
            uint64_t serial =
                step->record.kind == LOG_ACCESS
                    ? map_get(&windows, window_key(step->record.comm, step->record.peer))
                    : 0;
            if (serial)
                check_access(checks, step, step_at(checks, step->record.peer, (uint32_t)serial));
        }
    }
    map_free(&windows);
}

#include "summarizer/checks/checks.h"
#include "trace/block.h"

/* About 2 GiB of steps. */
enum { STEP_LIMIT = 24 << 20 };

static int32_t peer_process(const struct trace *trace, struct map *sides, int32_t process,
                            uint32_t comm_index, int32_t rank)
{
    const struct trace_comm *comm = &trace->comms.items[comm_index];
    uint32_t first = 0, count = comm->size;
    if (rank < 0)
        return rank;
    if (comm->remote_size) {
        uint64_t key = (uint64_t)comm_index << 32 | (uint32_t)process, side = map_get(sides, key);
        for (uint32_t i = 0; !side && i < comm->size; i++)
            side = comm->members[i] == process;
        map_put(sides, key, side ?: 2);
        first = side == 1 ? comm->size : 0;
        count = side == 1 ? comm->remote_size : comm->size;
    }
    return comm_index && (uint32_t)rank < count ? comm->members[first + (uint32_t)rank]
                                                : PEER_UNKNOWN;
}

struct loading {
    struct checks *checks;
    struct map sides;
};

/* With room for two strings to end in, whatever a damaged log holds. */
static const char *keep_extra(struct checks *checks, const char *extra, size_t size)
{
    return *ARRAY_ADD(checks->allocations) = memcpy(allocate(size + 2, 1), extra, size);
}

static void add_step(struct loading *loading, int32_t process, struct log_record record,
                     const char *extra)
{
    struct checks *checks = loading->checks;
    struct step *step = ARRAY_ADD(checks->logs[process].steps);
    *step = (struct step){.record = record, .process = process, .asked_rank = record.peer};
    if (record.kind == LOG_FINDING || record.kind == LOG_CALL || record.kind == LOG_TYPE)
        step->extra = keep_extra(checks, extra, record.extra);
    if (record.kind == LOG_TYPE && (uint32_t)record.tag > record.extra / sizeof(struct type_run))
        step->record.tag = 0;
    if (record.kind == LOG_START) {
        checks->any_log = true;
        checks->selection = record.hash;
        checks->report_limit = (uint64_t)record.count;
    }
    checks->logs[process].whole |= record.kind == LOG_FINISH;
    const struct step *operation =
        record.kind == LOG_DONE ? step_at(checks, process, record.ref) : NULL;
    if (operation || record.kind >= LOG_SEND) {
        step->record.comm = operation
                                ? operation->record.comm
                                : trace_comm_of(checks->trace, (uint32_t)process, record.comm);
        step->record.peer =
            peer_process(checks->trace, &loading->sides, process, step->record.comm, record.peer);
    }
}

static void load_extra(const struct trace_extra *extra, void *context)
{
    struct loading *loading = context;
    struct checks *checks = loading->checks;
    if (extra->process < 0)
        return;
    struct log *log = &checks->logs[extra->process];
    size_t limit = MAX(STEP_LIMIT / checks->trace->processes.count, 1024);
    const char *at = extra->data, *end = at + extra->size;
    for (struct log_record record; (size_t)(end - at) >= sizeof record; at += record.extra) {
        memcpy(&record, at, sizeof record);
        at += sizeof record;
        if (record.extra > end - at || record.kind >= LOG_KINDS) {
            log->cut = true;
            return;
        }
        log->cut |= record.serial != log->steps.count || log->steps.count >= limit;
        if (log->cut && record.kind != LOG_FINDING)
            continue;
        /* What a process found by itself holds, whatever else is missing. */
        record.ref = log->cut && record.ref >= limit ? 0 : record.ref;
        add_step(loading, extra->process, record, at);
    }
}

static void link_steps(struct checks *checks, struct log *log)
{
    int thread = -1;
    ARRAY_EACH (step, log->steps) {
        const struct log_record *record = &step->record;
        struct step *operation = step_at(checks, step->process, record->ref);
        if (record->kind == LOG_DONE && operation)
            operation->done = step;
        if (record->kind >= LOG_SEND && record->kind <= LOG_COLLECTIVE) {
            log->threaded |= thread >= 0 && thread != record->thread;
            thread = record->thread;
        }
    }
}

void logs_load(struct checks *checks)
{
    struct loading loading = {.checks = checks};
    trace_visit_extras(checks->trace, EXTRA_CHECKS, load_extra, &loading);
    map_free(&loading.sides);
    for (size_t i = 0; i < checks->trace->processes.count; i++)
        link_steps(checks, &checks->logs[i]);
}

uint32_t step_site(const struct checks *checks, const struct step *step)
{
    const struct trace_process *process = &checks->trace->processes.items[step->process];
    return step->record.thread < process->stream_count
               ? trace_site_of(checks->trace, process->first_stream + step->record.thread,
                               step->record.site)
               : 0;
}

enum function_id step_function(const struct checks *checks, const struct step *step)
{
    return checks->trace->sites.items[step_site(checks, step)].function;
}

int64_t step_time(const struct checks *checks, const struct step *step)
{
    return trace_time_of_ticks(checks->trace, checks->trace->processes.items[step->process].node,
                               step->record.time);
}

const struct step *step_type(const struct checks *checks, const struct step *step)
{
    const struct step *type = step_at(checks, step->process, step->record.type);
    return type && type->record.kind == LOG_TYPE ? type : NULL;
}

const char *type_name(const struct step *type)
{
    return type ? type->extra + (size_t)type->record.tag * sizeof(struct type_run) : "?";
}

bool step_bytes(const struct checks *checks, const struct step *step, uint64_t *bytes)
{
    const struct step *type = step_type(checks, step);
    *bytes = type ? (uint64_t)step->record.count * (uint64_t)type->record.count : 0;
    return type;
}

static char *run_text(struct type_run run)
{
    static const char *const families[FAMILY_COUNT] = {
        "signed integer", "unsigned integer", "floating-point number",
        "complex number", "character",        "logical",
        "MPI_BYTE"};
    return run.family >= FAMILY_BYTE ? format_text("MPI_BYTE")
                                     : format_text("a%s %u-byte %s", run.width == 8 ? "n" : "",
                                                   run.width, families[run.family]);
}

char *types_difference(const struct checks *checks, const struct step *sent,
                       const struct step *taken, uint64_t bytes)
{
    const struct step *types[2] = {step_type(checks, sent), step_type(checks, taken)};
    uint64_t offset;
    struct type_run found[2];
    if (!types[0] || !types[1] ||
        !signatures_differ((const struct type_run *[]){(const void *)types[0]->extra,
                                                       (const void *)types[1]->extra},
                           (size_t[]){(size_t)types[0]->record.tag, (size_t)types[1]->record.tag},
                           bytes, &offset, found))
        return NULL;
    char *first = run_text(found[0]), *second = run_text(found[1]);
    char *text =
        format_text("The datatypes differ at byte %llu: what is sent as %s is received as %s.",
                    (unsigned long long)offset, first, second);
    free(first);
    free(second);
    return text;
}

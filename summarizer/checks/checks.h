/* The checks across ranks, made on the logs of trace/check_log.h, and all that they find. */
#pragma once

#include "common/map.h"
#include "config/check_rules.h"
#include "summarizer/report/report.h"
#include "trace/check_log.h"

/* A record, with its communicator and peer as the trace numbers them. */
struct step {
    struct log_record record;
    int32_t process;
    int32_t asked_rank; /* the peer as the program wrote it */
    union {
        struct step *partner;    /* of a message's two sides */
        struct meeting *meeting; /* of a collective; NULL unless all ranks agree on it */
        const char *extra;       /* what followed the record */
    };
    const struct step *done; /* the last LOG_DONE that refers to it */
};

/* One collective operation. */
struct meeting {
    uint32_t size, arrived;
    struct step *calls[]; /* by rank */
};

struct log {
    ARRAY(struct step) steps; /* by serial, as far as none is missing */
    bool whole;               /* up to the end of MPI_Finalize */
    bool cut;                 /* later records were lost or left out */
    bool threaded;            /* several threads communicate, so its order means little */
};

struct involved {
    int32_t process;
    uint32_t site;
    char *call; /* with its arguments */
};

struct error {
    enum check check;
    enum severity severity;
    char *text;
    uint64_t count;
    int64_t time; /* of the first */
    struct process_list processes;
    ARRAY(struct involved) calls;
};

struct checks {
    struct report *report;
    const struct trace *trace;
    struct log *logs; /* by process */
    uint64_t selection, report_limit;
    bool any_log;
    ARRAY(void *) allocations;
    ARRAY(struct error *) errors;
    struct map errors_by_key, processes_of_errors;
};

static inline struct step *step_at(const struct checks *checks, int32_t process, uint32_t serial)
{
    const struct log *log = &checks->logs[process];
    return serial && serial < log->steps.count ? &log->steps.items[serial] : NULL;
}

static inline bool step_has(const struct step *step, unsigned flags)
{
    return step && (step->record.flags & flags);
}

/* logs.c */
void logs_load(struct checks *checks);
uint32_t step_site(const struct checks *checks, const struct step *step);
enum function_id step_function(const struct checks *checks, const struct step *step);
int64_t step_time(const struct checks *checks, const struct step *step);

/* Its LOG_TYPE, or NULL. */
const struct step *step_type(const struct checks *checks, const struct step *step);
const char *type_name(const struct step *type);

/* False if its type is not known. */
bool step_bytes(const struct checks *checks, const struct step *step, uint64_t *bytes);

/* How the types of two steps differ within `bytes`, as an allocated sentence; NULL if they do not.
 */
char *types_difference(const struct checks *checks, const struct step *sent,
                       const struct step *taken, uint64_t bytes);

/* errors.c. Counts one occurrence, on the processes of `steps`. The same check at the same sites is
 * one error, which keeps its first text. NULL if the check is off. */
struct error *error_add(struct checks *checks, enum check check, enum severity severity,
                        const struct step *const *steps, size_t count, const char *format, ...)
    __attribute__((format(printf, 6, 7)));

#define ERROR_BETWEEN(checks, check, severity, first, second, ...)                                 \
    error_add(checks, check, severity, (const struct step *[]){first, second}, 2, __VA_ARGS__)

void error_add_process(struct checks *checks, struct error *error, int32_t process);

/* In this order: the last needs what the two before it have matched. */
void check_processes(struct checks *checks);
void check_windows(struct checks *checks);
void check_messages(struct checks *checks);
void check_collectives(struct checks *checks);
void check_without_buffering(struct checks *checks);

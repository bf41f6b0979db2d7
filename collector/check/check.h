/* What the checker's files share. A checked call goes through its `rule`, which looks at the
 * arguments, calls `proceed`, and looks again. All but `proceed` runs under one lock. */
#pragma once

#include "collector/comms.h"
#include "config/check_rules.h"
#include "trace/check_log.h"

enum { PARAMETER_LIMIT = 16 };

struct checked;
typedef void rule(struct checked *call);

struct prototype {
    rule *rule;
    int variety;            /* for the rule */
    const char *parameters; /* "buf:b count:k", less those that its form adds; see prototypes.c */
    char kinds[PARAMETER_LIMIT];
    shape *ordinary;
};

/* A call, kept so that a later finding can show it. */
struct origin {
    const struct entry_point *entry;
    uint16_t site, thread;
    word arguments[PARAMETER_LIMIT];
};

struct checked {
    const struct frame *frame;
    const struct prototype *prototype;
    struct thread *thread;
    uint16_t site, thread_number;
    struct comm *comm; /* or window, that it names; NULL if it has none or we do not know it */
    word result;
    word own_status; /* what stands in for MPI_STATUS_IGNORE, or 0 */
    bool locked, proceeded;
    bool invalid;  /* an argument is wrong, so the rule must not rely on any */
    bool reported; /* it has an error, which MPI's own complaint would only repeat */
};

struct checker {
    bool on, finalized, under_valgrind;
    bool errors_handled; /* the program has error handlers, and may expect calls to fail */
    bool hands_off;      /* buffers may be a GPU's, and are not read */
    uint64_t selection;
    int tag_limit;
    word type_null, op_null, win_null, errors_are_fatal, reductions[REDUCTION_USER];
    int mode_no_precede, mode_no_succeed, bsend_overhead;
    int (*Abort)(word, int);
    int (*Error_string)(int, char *, int *);
    int (*Comm_get_attr)(word, int, void *, int *);
    int (*Comm_create_errhandler)(void (*)(void *, int *, ...), word *);
    int (*Win_create_errhandler)(void (*)(void *, int *, ...), word *);
    int (*Comm_set_errhandler)(word, word);
    int (*Comm_get_errhandler)(word, word *);
    int (*Win_set_errhandler)(word, word);
    int (*Type_get_name)(word, char *, int *);
    int (*Type_get_extent_x)(word, int64_t *, int64_t *);
    int (*Type_get_true_extent_x)(word, int64_t *, int64_t *);
    int (*Type_get_envelope)(word, int *, int *, int *, int *);
    int (*Type_get_contents)(word, int, int, int, int *, intptr_t *, void *);
    int (*Type_get_envelope_c)(word, int64_t *, int64_t *, int64_t *, int64_t *, int *); /* MPI 4 */
    int (*Type_free)(word *);
    int (*Pack)(const void *, int, word, void *, int, int *, word);
};

extern struct checker checker;
extern __thread struct checked *current_checked __attribute__((tls_model("initial-exec")));

static inline bool checking(enum check check)
{
    return check_is_on(checker.selection, check);
}

/* The index of the first parameter of a kind, or -1. */
static inline int index_of(const struct checked *call, char kind)
{
    const char *kinds = call->prototype->kinds;
    const char *found = memchr(kinds, kind, call->frame->entry->arity);
    return found ? (int)(found - kinds) : -1;
}

/* wrap.c */

/* Makes the call, and says whether it succeeded. */
bool proceed(struct checked *call);
void replace_argument(struct checked *call, unsigned index, word value);

/* library.c: false if this MPI lacks something that the checker needs. */
bool checker_bind(void);
int checker_tag_limit_key(void);
enum reduction reduction_of(word op);

/* prototypes.c */
void prototype_fill(struct prototype *prototype, const struct entry_point *entry);
const struct prototype *prototype_of(const struct entry_point *entry);

/* arguments.c */
struct name {
    char text[64];
};
struct name parameter_name(const struct entry_point *entry, unsigned index);
void origin_keep(struct origin *origin, const struct checked *call);
void origin_describe(const struct origin *origin, char *text, size_t size);

/* Checks the arguments that mean the same on every rank, and sets `comm`. */
void arguments_check(struct checked *call);

/* Reports a wrong argument, as "NAME `problem`", and sets `invalid`. Always false. */
bool refuse(struct checked *call, unsigned index, const char *problem, ...)
    __attribute__((format(printf, 3, 4)));

/* findings.c */

/* Gives the record's serial. `call` may be NULL. */
uint32_t log_put(const struct checked *call, struct log_record record);
uint32_t log_put_with(struct log_record record, const void *extra, size_t size);
void log_done(const struct checked *call, uint32_t operation, unsigned flags);

struct problem {
    enum check check;
    enum severity severity;
    bool stops;                   /* the job cannot go on */
    const struct origin *earlier; /* a call that has a part in it, or NULL */
};

/* `call` is NULL for a problem that only `earlier` has a part in, or no call at all. */
void report(struct checked *call, struct problem problem, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* failures.c */
void failures_catch_signals(void);
void failures_catch_errors(void);
void failures_catch_window(word window);
void failures_note_result(struct checked *call);

/* Runs `work`, which reads the program's memory. False if that memory is not there. */
bool survive_faults(void (*work)(void *context), void *context);

/* lifetime.c */
void lifetime_check_outside(struct checked *call);

/* A table of objects by handle. Each is one allocation that starts with its `struct object`. */
struct object {
    struct object *next;
    word handle;
    struct origin origin; /* `entry` is NULL unless the program was seen to make it */
};

struct objects {
    struct object **buckets;
    size_t count, capacity;
};

/* objects.c. A handle may be in a table several times; the newest is found first. */
struct object *objects_find(const struct objects *table, word handle);
struct object *objects_take(struct objects *table, word handle);
bool objects_add(struct objects *table, struct object *object);

/* If more than `allowed` of the program's objects are in the table, reports them by site. */
void objects_report_leaks(const struct objects *table, uint64_t allowed, enum check check,
                          const char *text);

rule rule_init, rule_finalize, rule_set_errhandler, rule_new_type, rule_type_commit, rule_type_free,
    rule_send, rule_receive, rule_exchange, rule_probe, rule_matched_receive, rule_buffer_attach,
    rule_start, rule_complete, rule_request_free, rule_cancel, rule_get_status, rule_other_request,
    rule_collective, rule_management, rule_comm_free, rule_new_window, rule_window_free,
    rule_access, rule_synchronise;

void types_report_leaks(void);
void requests_report_leaks(void);
void comms_report_leaks(void);
void windows_report_leaks(void);

/* The rules' varieties. */
enum { NEW_PLAIN, NEW_COMMITTED, NEW_BLOCKS, NEW_STRUCT };
enum { COMPLETE_ONE, COMPLETE_ALL, COMPLETE_ANY, COMPLETE_SOME };
enum { BUFFER_ATTACH, BUFFER_DETACH, BUFFER_ELSEWHERE };
enum { ACCESS_PUT, ACCESS_GET, ACCESS_FETCH, ACCESS_ATOMIC };
enum {
    MOVES_BROADCAST,
    MOVES_GATHER,
    MOVES_SCATTER,
    MOVES_ALLGATHER,
    MOVES_ALLTOALL,
    MOVES_REDUCE,
    MOVES_ALLREDUCE,
    MOVES_EXSCAN,
    MOVES_REDUCE_SCATTER
};

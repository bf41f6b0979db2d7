/* Who is waiting for whom, from the calls that were open when each node last stored its totals,
 * or when its ranks died; and whether some of them can never go on.
 *
 * A waiting rank may be released by any rank that it waits for. So ranks are deadlocked only if no
 * chain of waits leads from them to one that is computing, or that the trace does not know. */
#pragma once

#include "summarizer/report/report.h"

#define DEADLOCK_MARGIN_NS (3 * NS_PER_SECOND / 2) /* for a message on its way, and the clocks */

enum rank_state {
    RANK_COMPUTING,
    RANK_IN_CALL,
    RANK_FINALIZING, /* or past it: it will send nothing more */
    RANK_DEAD,
};

struct rank_wait {
    enum rank_state state;
    uint32_t site;             /* of its open call, or else its last */
    int64_t since, until;      /* when that call began or ended, and when it was last seen so */
    struct process_list peers; /* ascending: whose move it waits for, as far as is known... */
    uint32_t peer_group;       /* ...or else one more than an index into `groups` */
    bool deadlocked;
};

struct waiting {
    struct rank_wait *ranks;           /* by process */
    ARRAY(struct process_list) groups; /* shared by all who wait for the same many */
    struct process_list deadlocked;
    struct process_list
        cycle; /* each waits for the next; the last for the first, or has finished */
};

/* Loads the trace's index if any rank is in a call. */
struct waiting *waiting_find(struct trace *trace);
void waiting_free(struct waiting *waiting, const struct trace *trace);

/* Sorts it, and leaves each process in once. */
void process_list_settle(struct process_list *list);

const struct process_list *waiting_peers(const struct waiting *waiting, int32_t process);

/* "Rank 0 waits in MPI_Recv at f (a.c:9) for rank 1. Rank 1 ...", with `separator` between the
 * sentences. The caller frees it. */
char *deadlock_text(const struct waiting *waiting, const struct trace *trace,
                    struct symbols *symbols, const char *separator);

/* A table of what the ranks are doing, with like ranks in one row. */
void waiting_describe(const struct waiting *waiting, const struct trace *trace,
                      struct symbols *symbols, struct section *section);

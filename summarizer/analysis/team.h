/* Those who share one analysis: threads, or the processes of an MPI job. They work in rounds, and
 * talk only by exchanging mail at the end of each. */
#pragma once

#include "common/basics.h"
#include "common/failure.h"
#include "common/memory.h"

typedef ARRAY(char) mail;

struct team {
    unsigned member, size;
    /* Delivers out[i] to member i, and fills in[i] with what member i sent. All must call it. */
    void (*exchange)(struct team *team, mail *out, mail *in);
};

/* Runs `work` on `size` threads, of which the caller's is member 0. */
void team_run_threads(unsigned size, void (*work)(struct team *team, void *context), void *context);

/* Loads an MPI library and joins the other tasks that srun or mpirun started. Every member then
 * opens the trace and calls analysis_run with the same options; member 0 gets the result. NULL if
 * the tasks cannot talk to each other. */
struct team *team_join_mpi(struct failure *why);
void team_leave_mpi(struct team *team);

/* This process among those tasks, as the launcher tells it. */
unsigned launched_task(void);
unsigned launched_task_count(void);

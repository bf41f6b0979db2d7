/* Plays a job on a model network, and works out its waits as it goes, with none of the analysis's
 * code. Each operation moves the clocks of the ranks that take part. */
#pragma once

#include "summarizer/analysis/analysis.h"
#include "tests/analysis/made_job.h"

struct model_job {
    struct made_job job;
    int64_t latency;
    bool leaves_unnumbered;
    int64_t *now, *ideal; /* by rank */
    uint32_t *numbers;    /* of messages, by sender and receiver */
    uint32_t *requests;   /* by rank */
    uint32_t collectives, halos;
    int64_t wait_ns[WAIT_KINDS];
    uint64_t messages;
};

void model_start(struct model_job *model, const char *folder);
void model_finish(struct model_job *model); /* keeps `now` and `ideal` */
void model_free(struct model_job *model);

void model_compute(struct model_job *model, unsigned rank, int64_t ns);

/* MPI_Send or MPI_Ssend, on `line`, and MPI_Recv on the next. */
void model_send(struct model_job *model, enum function_id function, unsigned line, unsigned from,
                unsigned to);

/* Every rank posts, sends and waits for all, with its two neighbours in a ring: 5 calls. */
void model_halo(struct model_job *model);

/* MPI_Barrier, MPI_Allreduce, MPI_Bcast, MPI_Reduce or MPI_Scan. */
void model_collective(struct model_job *model, enum function_id function, unsigned line,
                      unsigned root);

enum { HALO_LINE = 100, MODEL_CALL_NS = 200 };

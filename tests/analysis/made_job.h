/* Writes the trace of a made-up job, from calls whose true times are given. */
#pragma once

#include "trace/builder.h"

enum { JOB_WORLD = 1, JOB_LINES = 128, JOB_THREADS = 2, JOB_NODES = 64 };

/* How a node's clock is wrong. Its drift changes by `bend_ppm` at `bend_time`. */
struct made_clock {
    int64_t offset_ns;
    double drift_ppm, bend_ppm;
    int64_t bend_time;
};

struct made_rank {
    struct builder *builder;
    const struct made_clock *clock;
    uint32_t process;
    uint32_t streams[JOB_THREADS];
    uint16_t sites[JOB_THREADS][JOB_LINES];
    unsigned thread;  /* that makes the next calls */
    bool has_thread;  /* a second one */
    bool is_dropping; /* calls are left out, and a gap takes their place */
    bool owes_gap;
};

struct made_job {
    unsigned ranks, nodes; /* ranks are dealt to the nodes in blocks */
    struct made_clock clocks[JOB_NODES];
    struct builder *builders[JOB_NODES];
    struct made_rank *rank;
};

/* Needs `ranks`, and takes `nodes` and `clocks`. Every rank leaves MPI_Init at time 0. */
void job_start(struct made_job *job, const char *folder);

/* A call on `line` of job.c, from record.begin to record.end. One line has one function. */
void job_call(struct made_job *job, unsigned rank, enum function_id function, unsigned line,
              struct record record);

/* `ends` has the time at which each rank calls MPI_Finalize. */
void job_finish(struct made_job *job, const int64_t *ends);

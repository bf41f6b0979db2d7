/* Why the ranks waited: one streaming replay of a trace's events. docs/analysis.md has the methods.
 *
 * Times are nanoseconds from the start of the job, on the aligned clocks. Sites, streams and
 * processes are the trace's indices. Sums run from the end of MPI_Init to the start of
 * MPI_Finalize. The result does not depend on how many threads or processes made it. */
#pragma once

#include "trace/reader.h"

struct team;

enum wait_kind {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_BARRIER,
    WAIT_N_TO_N,
    WAIT_LATE_BROADCAST,
    WAIT_EARLY_REDUCE,
    WAIT_EARLY_SCAN,
    WAIT_NEIGHBOURS,
    WAIT_MANAGEMENT, /* in MPI_Comm_split, MPI_Win_fence, collective I/O and their like */
    WAIT_KINDS
};

extern const char *const wait_kind_keys[WAIT_KINDS];  /* "late_sender" */
extern const char *const wait_kind_names[WAIT_KINDS]; /* "late sender" */

struct analysis_options {
    int64_t from, to;     /* the interval that counts; `to` is 0 for the end of the trace */
    const bool *selected; /* by process: whose waits and sends count; NULL for all */
    int64_t deadline;     /* by CLOCK_MONOTONIC: stop then, with what is covered; 0 for none */
    unsigned threads;     /* 0 for as many as help */
    bool recompute;       /* ignore stored results */
    struct team *team;    /* from team.h, to share the work among processes; else NULL */
    void (*progress)(double fraction, void *context); /* called often, on the caller's thread */
    /* Called for each wait that counts, from any thread. A stored result then gives only clocks. */
    void (*on_wait)(enum wait_kind kind, uint32_t site, uint32_t stream, int64_t ns, void *context);
    void *context;
};

/* The code that a thread ran after one call and before the next; a region's start and end count
 * as calls. Site 0 is the start or end of the run, or a gap in the trace. If `after` is
 * STRETCH_INSIDE, it is the time inside the call `before` that was not spent waiting. */
struct stretch {
    uint32_t after, before;
};
#define STRETCH_INSIDE UINT32_MAX

/* One wait. It ended when `late_stream` at last made its call. */
struct wait_case {
    int64_t begin, end;
    uint32_t stream, late_stream;
};

/* All waits of one kind in the call at `site`, for the partner's call at `late_site`. */
struct wait_site {
    uint32_t kind; /* enum wait_kind */
    uint32_t site, late_site;
    uint64_t count;
    int64_t ns;
    struct wait_case worst;
};

struct process_waits {
    int64_t wait_ns[WAIT_KINDS];
    int64_t caused_ns;   /* the waits of others that began with this process's code */
    int64_t critical_ns; /* on the critical path */
};

struct process_share {
    uint32_t process;
    int64_t ns;
};

/* One time that a cause ran and kept somebody waiting. */
struct late_stretch {
    int64_t begin, end;
    uint32_t stream;
};

/* Part of one of the analysis's arrays. */
struct part {
    uint32_t first, count;
};

/* A stretch of code at which chains of waits start. */
struct cause {
    struct stretch code;
    bool is_finding;         /* it costs enough, and a fix would gain enough */
    int64_t ns;              /* all waiting charged to it, summed over ranks */
    int64_t direct_ns;       /* the part spent waiting for the late rank itself */
    int64_t critical_ns;     /* its time on the critical path */
    int64_t gain_ns;         /* the most run time that sharing its work evenly could save */
    int64_t removal_gain_ns; /* the same, if the extra work were not done at all */
    struct wait_site waits;  /* where most of its direct waiting was; `worst` is its worst case */
    struct part late;        /* of `shares`: who ran it late, most first */
    struct part waiting;     /* of `shares`: who waited, most first */
    struct part samples;     /* of `late_stretches`: up to LATE_SAMPLES, over the whole run */
};

struct path_code {
    struct stretch code;
    int64_t ns;
};

struct path_segment {
    int64_t begin, end;
    uint32_t stream;
};

/* Time in MPI, summed over threads; the three do not overlap. */
struct activity_bin {
    int64_t wait_ns, transfer_ns, io_ns;
};

struct clock_summary {
    int64_t error_ns;         /* between a node and the first; -1 if the trace sets no bound */
    int64_t largest_shift_ns; /* that was applied to a wall clock */
    double largest_drift_ppm;
    uint32_t unaligned_nodes; /* that exchanged nothing, and so keep their wall clocks */
};

enum { TOP_CAUSES = 64, LATE_SAMPLES = 32, ACTIVITY_BINS = 480 };

struct analysis_totals {
    int64_t begin, end; /* what is covered */
    int64_t wanted_end; /* later than `end` if the deadline came first */
    uint64_t events;    /* that were read */
    bool is_whole;      /* every rank, from start to end */
    bool lossy;         /* calls or ranks are missing, so that waits are lower bounds */
    uint32_t processes; /* that have events and are selected */
    struct clock_summary clocks;

    uint64_t matched;
    uint64_t unmatched; /* sends and receives whose other end the trace lacks */
    uint64_t reversed;  /* received before they were sent, on the aligned clocks */
    int64_t wait_ns[WAIT_KINDS];

    /* The replay on a network that takes no time. If the trace is lossy, all four are -1. */
    int64_t ideal_ns;        /* how long `begin` to `end` would then take */
    int64_t compute_ns;      /* summed over threads: outside MPI, or in its file I/O */
    int64_t imbalance_ns;    /* in MPI even then */
    int64_t interconnect_ns; /* the rest of the time in MPI */

    int64_t path_step_ns; /* the critical path is sampled this often; shorter visits may be lost */
    int64_t bin_ns;       /* of `activity`, which starts at `begin` */
};

struct analysis {
    struct analysis_totals totals;
    bool is_stored;                            /* it was loaded, not worked out */
    ARRAY(struct process_waits) processes;     /* by process */
    ARRAY(struct wait_site) wait_sites;        /* most first */
    ARRAY(struct cause) causes;                /* findings, then the rest; most first */
    ARRAY(struct process_share) shares;        /* see struct cause */
    ARRAY(struct late_stretch) late_stretches; /* see struct cause */
    ARRAY(struct path_code) path_codes;        /* the critical path by code, most first */
    ARRAY(struct path_segment) path;           /* and in order of time */
    ARRAY(struct activity_bin) activity;       /* up to ACTIVITY_BINS */
};

/* Loads the index, aligns the clocks as clocks.h does, and analyses; or gives the stored result,
 * if that answers the same question. NULL if the trace has no events, and in all of a team but
 * its first member. */
struct analysis *analysis_run(struct trace *trace, const struct analysis_options *options);

/* About how many bytes the analysis needs, among all who share it. Needs the index. */
uint64_t analysis_memory(const struct trace *trace);

/* Keeps an analysis of the whole trace in its folder, with the clocks. Does nothing for one of a
 * part, or one that was loaded. False with errno set. */
bool analysis_store(const struct trace *trace, const struct analysis *analysis);

/* What was stored, with the trace's clocks aligned to match; NULL if there is none or the trace
 * has changed since. Quick at any size. */
struct analysis *analysis_load(struct trace *trace);

void analysis_free(struct analysis *analysis);

/* How many of the first causes are findings. */
size_t analysis_finding_count(const struct analysis *analysis);

/* How many of the first in `cause->late` are to blame: each for at least a quarter as much as the
 * worst. */
size_t cause_culprit_count(const struct analysis *analysis, const struct cause *cause);

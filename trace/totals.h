/* What a node knows without its events: the job, its processes and threads, and each site's
 * totals. The aggregator, or anything else that makes traces, fills one in and stores it; readers
 * get it through trace/reader.h. Times are ticks of the node's counter. */
#pragma once

#include "common/failure.h"
#include "common/memory.h"
#include "trace/state.h"

struct job_info {
    const char *run_id;
    const char *job_id, *step_id;                                /* "" outside Slurm */
    const char *job_name, *user, *account, *partition, *cluster; /* "" if unknown */
    const char *command, *directory;
    const char *filter;     /* the rules in force, for people to read; "" for none */
    uint32_t modes;         /* enum mode, of config/settings.h */
    uint32_t node_count;    /* 0 if unknown */
    uint32_t cpus_per_task; /* 0 if unknown */
};

/* The addresses of a job_info's strings, in the order stored. */
#define JOB_TEXTS(job)                                                                             \
    {                                                                                              \
        &(job).run_id, &(job).job_id, &(job).step_id, &(job).job_name, &(job).user,                \
            &(job).account, &(job).partition, &(job).cluster, &(job).command, &(job).directory,    \
            &(job).filter                                                                          \
    }

struct site_row {
    struct site_definition definition;
    struct site_totals totals;
    uint64_t recorded; /* calls that the node's file holds */
};

struct stream_totals {
    uint32_t id; /* unique on the node; its blocks carry it */
    struct stream_state state;
    ARRAY(struct site_row) sites; /* by the stream's own site number; 0 is no site */
};

struct process_totals {
    uint32_t id; /* unique on the node; its blocks carry it */
    struct process_state state;
    struct process_exit exit;
    ARRAY(char) texts; /* NUL-terminated strings, which definitions name by offset; "" is at 0 */
    ARRAY(struct stream_totals) streams;
};

/* The same moment by three clocks. */
struct clock_anchor {
    uint64_t ticks;
    int64_t monotonic_ns, realtime_ns;
};

enum node_flag {
    NODE_FINISHED = 1 << 0,
    NODE_SIZE_LIMITED = 1 << 1, /* the middle of the run was left out */
    NODE_WRITE_FAILED = 1 << 2,
    NODE_RESTARTED = 1 << 3, /* the aggregator died, and another took over */
    NODE_CORRUPTED = 1 << 4, /* the program wrote over its rings */
    NODE_DEADLOCK = 1 << 5,
};

struct node_totals {
    struct job_info job;
    const char *host;
    const char *warnings; /* lines, as the user was told them */
    uint32_t flags;
    uint32_t ticks_per_unit;            /* events are stored in units of about 10 ns */
    uint64_t index_offset;              /* of the file's last index block; 0 for none */
    ARRAY(struct clock_anchor) anchors; /* two or more; the last is when this was taken */
    ARRAY(struct process_totals) processes;
    void *storage; /* what the strings point into, after totals_decode */
};

struct buffer;

/* Appends one block of type BLOCK_TOTALS. */
void totals_encode(const struct node_totals *totals, struct buffer *out);

/* From a whole block. Anything that it accepts is safe to index as described above. */
bool totals_decode(struct node_totals *totals, const void *block, size_t size, struct failure *why);

void totals_free(struct node_totals *totals);

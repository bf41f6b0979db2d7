/* Reads back what the sampler stored (trace/sampling.h). All of it needs the trace's index, and
 * comes process by process, block by block in order of time. Times are the trace's; what is passed
 * to a visitor lasts only for the call. A block that does not make sense is skipped. */
#pragma once

#include "trace/reader.h"
#include "trace/sampling.h"

#include <sched.h>

/* For symbols_frames. `module` is "" for code in no file. */
struct code_address {
    const char *module, *build_id;
    uint64_t offset;
};

struct stack_frame {
    uint32_t caller; /* an earlier frame; 0 for none */
    struct code_address code;
};

struct stack_sample {
    int64_t time;
    uint32_t thread_id, frame;
};

struct sample_block {
    int32_t process;
    int64_t period_ns;
    uint64_t lost;
    ARRAY(struct stack_frame) frames;   /* item 0 is no frame */
    ARRAY(struct stack_sample) samples; /* in order within each thread; none from a pause */
};

void samples_visit(const struct trace *trace, void (*visit)(const struct sample_block *, void *),
                   void *context);

/* Between two readings. `active` is the share of it in which the process was not paused. */
struct period {
    int64_t begin, end;
    double active;
};

struct thread_info {
    uint32_t id;
    const char *name;
    struct period life; /* as far as this block covers it */
    cpu_set_t cores;
};

struct thread_step {
    uint32_t thread; /* of the block's */
    int64_t cpu_ns, queued_ns;
};

struct usage_reading {
    struct period period;
    int64_t cpu_ns;
    size_t first_step, step_count;
};

struct usage_block {
    int32_t process;
    const char *refusal; /* why it has no samples, or too few; or "" */
    uint32_t slurm_cores, usable_cores;
    ARRAY(struct thread_info) threads;
    ARRAY(struct usage_reading) readings;
    ARRAY(struct thread_step) steps;
};

void usage_visit(const struct trace *trace, void (*visit)(const struct usage_block *, void *),
                 void *context);

struct counter_reading {
    uint32_t node;
    int32_t process; /* PEER_NONE for the node's own */
    const char *name;
    enum counter_unit unit;
    const char *problem; /* why it is not measured, or "" */
    struct period period;
    double value; /* added in the period or, for UNIT_BYTES_HELD, held at its end; NAN if missing */
};

void counters_visit(const struct trace *trace,
                    void (*visit)(const struct counter_reading *, void *), void *context);

struct lock_reading {
    int32_t process;
    struct period period;
    enum lock_kind kind;
    struct code_address waiter[CALLER_DEPTH], holder; /* the waiter's innermost frame is first */
    uint64_t sums[LOCK_SUMS];
};

void locks_visit(const struct trace *trace, void (*visit)(const struct lock_reading *, void *),
                 void *context);

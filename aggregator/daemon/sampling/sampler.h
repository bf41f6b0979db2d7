/* The sampler: a thread of the aggregator that watches the traced processes from outside. It alone
 * touches what is declared here, and hands finished blocks (trace/sampling.h) to the drain thread,
 * which therefore never waits for /proc or for a file. */
#pragma once

#include "aggregator/daemon/node.h"
#include "aggregator/daemon/sampling/images.h"
#include "aggregator/daemon/sampling/probe.h"
#include "trace/sampling.h"

#include <sched.h>

struct sampled_thread {
    struct target *target;
    pid_t id;
    struct probe samples, notices;
    int schedule; /* its schedstat, or -1 */
    bool ended;
    char name[16];
    cpu_set_t cores;
    int64_t first_seen, last_seen;
    uint64_t first_cpu, cpu, queued; /* ns, when first and last read */
    uint64_t counted_cpu;
};

struct sample {
    int64_t time;
    pid_t thread;
    uint32_t frame;
};

struct reading {
    int64_t time, span;
    size_t end; /* of its bytes */
};

/* Readings that await their block. Each has a time and a span, and then bytes of its own kind. */
struct readings {
    ARRAY(struct reading) times;
    struct buffer bytes;
};

/* A process that is being watched. Times are CLOCK_MONOTONIC's. */
struct target {
    const struct traced_process *process;
    pid_t pid;
    struct address_space space;
    ARRAY(struct sampled_thread *) threads;
    struct failure refusal; /* why a thread has no samples; "" if all do */
    int64_t started, flushed;

    struct {
        struct module_list modules;
        struct map frame_numbers;
        struct buffer frames;
        ARRAY(struct sample) samples;
        uint64_t lost;
    } profile;

    struct {
        clockid_t clock;
        int64_t read_at, cpu;
        uint32_t allowance; /* new threads that may yet be watched from their birth */
        struct readings readings;
    } usage;

    struct counter_set *counters;
    struct lock_watch *locks;
};

/* sampler.c */
bool sampling_is_detailed(void); /* hotspots or locks was asked for */
void sampler_watch(int fd, struct sampled_thread *thread);

/* blocks.c: a block's content, from its first number on, and the moment that ages count from. */
struct draft {
    struct buffer content;
    int64_t now;
};
struct draft draft_begin(void);
uint64_t draft_age(const struct draft *draft, int64_t time);
void draft_put_readings(struct draft *draft, struct readings *readings);
void draft_submit(struct draft *draft, enum extra_subject subject, uint32_t owner);
void drafts_collect(struct buffer *out); /* for the drain thread */

/* Ends the reading whose bytes have just been appended. */
void readings_close(struct readings *readings, int64_t from, int64_t to);

/* Reads a file of /proc afresh, as a string; "" on failure. */
char *proc_read(int fd, char *text, size_t size);
int proc_open(pid_t pid, const char *name);

/* threads.c */
void threads_start(struct target *target);
void threads_take_notices(struct target *target);
void thread_end(struct sampled_thread *thread);
bool threads_read(struct target *target, int64_t now); /* whether any has run */
void threads_flush(struct target *target);

/* samples.c */
uint64_t sample_period_ns(void); /* 0 for no samples */
void samples_take(struct sampled_thread *thread);
void samples_flush(struct target *target);

/* counters.c. A `pid` of 0 stands for the node. */
struct counter_set *counters_open(pid_t pid);
void counters_read(struct counter_set *set, int64_t now, bool last);
void counters_flush(struct counter_set *set, uint32_t owner);
void counters_close(struct counter_set *set);

/* locks.c */
void locks_open(struct target *target, uint32_t chunk);
void locks_read(struct target *target, int64_t now);
void locks_flush(struct target *target);
void locks_close(struct target *target);

/* adoption.c: makes traced processes of the statically linked programs that `host` has started. */
void adopt_static_programs(pid_t host);
void adopted_release(void); /* those that have ended */

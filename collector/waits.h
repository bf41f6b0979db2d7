/* What libVT.so offers the libraries that time locks and OpenMP. Any thread may call these, with
 * any lock held: they take none, allocate nothing, and keep errno. */
#pragma once

#include "trace/sampling.h"

/* All zero is a wait that does not count. */
struct wait {
    struct lock_entry *entry;
    struct open_wait *listed;
    uint64_t begin, paused_before;
    int64_t cpu_before;
};

struct wait_recorder {
    bool (*is_recording)(void);
    uint64_t (*ticks)(void);
    /* `holder` is a return address, or NULL; `since` is in ticks. */
    struct wait (*begin)(enum lock_kind kind, struct callers waiter, const void *holder,
                         uint64_t since);
    void (*end)(struct wait *wait);
    /* `code` lies in the region's construct. The region also goes into the trace. */
    void (*enter_region)(const void *code);
    void (*leave_region)(const void *code, enum lock_kind kind, const uint64_t sums[LOCK_SUMS]);
};

/* Inside libVT.so: returns once the process is being sampled, or after a second. */
void waits_await_sampler(void);

/* Looked up by name, so that those libraries do no harm without a collector. */
#define WAIT_RECORDER_NAME "itac_wait_recorder"
extern EXPORTED const struct wait_recorder itac_wait_recorder;

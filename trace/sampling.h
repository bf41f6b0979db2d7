/* What the aggregator's sampler stores, and the table through which ranks tell it of their waits.
 *
 * Each block stands alone. It is a row of varints and texts that starts with the ticks at which it
 * was made; an `age` is microseconds before then, and a list is a count and its items.
 *
 *   modules         list of {path, build id}; they are numbered from 1, and 0 is none
 *   EXTRA_SAMPLES   ticks, period in ns, samples lost, modules,
 *                   list of frames {caller, module, offset}, numbered from 1, with 0 for no caller,
 *                   list of samples {thread id, zigzag change of age, innermost frame}
 *   EXTRA_THREADS   ticks, why there are no samples (text), cores on the node that Slurm gave
 *                   (0 outside it) and that the step may use,
 *                   list of threads {id, name, age when first seen, age when last seen, cores},
 *                   list of readings {age, span, CPU time, list of {thread, CPU time, queued}}
 *                   with times in microseconds, and cores as a list of their numbers
 *   EXTRA_COUNTERS  ticks, list of counters {name, enum counter_unit, why it is missing (text)},
 *                   list of readings {age, span, for each counter its value plus 1, or 0}
 *   EXTRA_LOCKS     ticks, modules, list of {age, span, enum lock_kind, module and offset of
 *                   the waiter's CALLER_DEPTH frames and of the holder, the LOCK_SUMS with times in
 * ns}
 *
 * Offsets are as the ELF file counts them, and lie within the instruction that ran or called. */
#pragma once

#include "trace/arena.h"

#define NS_PER_US INT64_C(1000)

/* As the outermost frame, in module 0: the stack went on, but could not be followed. */
#define OFFSET_CUT_OFF 1

enum counter_unit { UNIT_EVENTS, UNIT_BYTES_MOVED, UNIT_BYTES_HELD, UNIT_COUNT };

/* Stored in traces: append only. */
enum lock_kind {
    LOCK_MUTEX,
    LOCK_READ_WRITE,
    LOCK_SPIN,
    LOCK_CRITICAL,
    LOCK_CONDITION,
    LOCK_SEMAPHORE,
    LOCK_BARRIER,
    LOCK_JOIN,
    LOCK_IDLE_WORKER,
    LOCK_REGION,       /* no wait, but an OpenMP parallel region */
    LOCK_REGION_TASKS, /* one whose threads may run tasks while they seem to wait */
    LOCK_UNLISTED,     /* whatever the table had no room for */
    LOCK_KINDS
};

enum lock_sum {
    SUM_COUNT,
    SUM_TIME,
    SUM_SPIN, /* CPU time used while waiting; always in ns */
    SUM_TEAM, /* of a region: its time, times its threads */
    SUM_WORK, /* the part of that before its threads reached a barrier */
    LOCK_SUMS
};

enum { LOCK_ENTRIES = 4096, OPEN_WAITS = 1024, CALLER_DEPTH = 5 };

/* Return addresses, innermost first; 0 for none. */
struct callers {
    uint64_t addresses[CALLER_DEPTH];
};

/* All waits of one kind, at one place, for one holder. Entry 0 is LOCK_UNLISTED. */
struct lock_entry {
    _Atomic uint64_t key;
    struct callers waiter;
    uint64_t holder; /* a return address */
    uint64_t kind;
    _Atomic uint64_t sums[LOCK_SUMS]; /* of the waits that are over; times in ticks */
};

/* A wait leaves this list before it enters the sums, so whoever reads the sums first never counts
 * it twice. */
struct open_wait {
    _Alignas(64) _Atomic uint64_t begin; /* 0 if free; stored last */
    _Atomic uint32_t entry;              /* plus 1; claims the slot */
};

struct lock_chunk {
    struct chunk_header header;
    _Atomic uint32_t watched; /* a futex: the sampler is at work on this process */
    _Atomic uint32_t entry_count, open_limit;
    _Atomic uint16_t entry_of_key[2 * LOCK_ENTRIES];
    struct lock_entry entries[LOCK_ENTRIES];
    struct open_wait open[OPEN_WAITS];
};

/* A ring with one writer and one reader, in different processes. Positions count from the start
 * and never wrap; capacities are powers of two. Either side may find the other's position
 * overwritten with anything. */
#pragma once

#include "common/basics.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

struct ring_ends {
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
    _Atomic uint32_t writer_waits;
};

static inline void futex_wait(_Atomic uint32_t *futex, uint32_t value, int64_t ns)
{
    struct timespec timeout = {ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    syscall(SYS_futex, futex, FUTEX_WAIT, value, &timeout, NULL, 0);
}

static inline void futex_wake(_Atomic uint32_t *futex)
{
    syscall(SYS_futex, futex, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

/* For the writer, who is at `head`. */
static inline uint64_t ring_room(struct ring_ends *ends, uint64_t head, uint64_t capacity)
{
    uint64_t used = head - atomic_load(&ends->tail);
    return used <= capacity ? capacity - used : 0;
}

static inline void ring_publish(struct ring_ends *ends, uint64_t head)
{
    atomic_store_explicit(&ends->head, head, memory_order_release);
}

/* Sleeps for at most `ns`, unless there is room for `wanted`. */
static inline void ring_await_room(struct ring_ends *ends, uint64_t head, uint64_t capacity,
                                   uint64_t wanted, int64_t ns)
{
    atomic_store(&ends->writer_waits, 1);
    if (ring_room(ends, head, capacity) < wanted)
        futex_wait(&ends->writer_waits, 1, ns);
}

/* For the reader, who is at `tail`. More than the capacity means that the head is garbage. */
static inline uint64_t ring_filled(struct ring_ends *ends, uint64_t tail)
{
    return atomic_load_explicit(&ends->head, memory_order_acquire) - tail;
}

static inline void ring_release(struct ring_ends *ends, uint64_t tail)
{
    atomic_store(&ends->tail, tail);
    if (atomic_load(&ends->writer_waits) && atomic_exchange(&ends->writer_waits, 0))
        futex_wake(&ends->writer_waits);
}

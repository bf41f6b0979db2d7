/* Locks for bookkeeping that threads share, taken only if several may call MPI at once. They are
 * never held across a call into MPI. */
#pragma once

#include "collector/process.h"

#include <sched.h>

typedef _Atomic bool spinlock;

ALWAYS_INLINE void lock(spinlock *held)
{
    enum { SPINS_BEFORE_YIELDING = 200 };
    if (LIKELY(!process.threaded))
        return;
    while (UNLIKELY(atomic_exchange_explicit(held, true, memory_order_acquire)))
        for (int spins = 0; atomic_load_explicit(held, memory_order_relaxed); spins++)
            if (spins > SPINS_BEFORE_YIELDING)
                sched_yield();
}

ALWAYS_INLINE void unlock(spinlock *held)
{
    atomic_store_explicit(held, false, memory_order_release);
}

/* Returns the new value. */
ALWAYS_INLINE uint32_t shared_add(uint32_t *count, int32_t change)
{
    return LIKELY(!process.threaded) ? *count += (uint32_t)change
                                     : __atomic_add_fetch(count, change, __ATOMIC_ACQ_REL);
}

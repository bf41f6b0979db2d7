/* The processor's own counter, where it runs steadily and in step on all cores. */
#pragma once

#include "common/basics.h"

#if defined(__x86_64__)
ALWAYS_INLINE uint64_t counter_read(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
ALWAYS_INLINE uint64_t counter_read(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
#else
#error "slurm-itac runs on x86-64 and AArch64"
#endif

ALWAYS_INLINE uint64_t ticks_read(bool use_counter)
{
    return LIKELY(use_counter) ? counter_read() : (uint64_t)clock_ns(CLOCK_MONOTONIC);
}

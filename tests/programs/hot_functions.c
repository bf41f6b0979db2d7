/* Burns known amounts of CPU time in a deep call, in an inlined function and on a late thread. */
#include "self_timing.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static struct timed in_deep, in_inlined, in_worker;

__attribute__((noinline)) static void deep(void)
{
    BURN(in_deep, 0.6);
}

/* Its realigned stack gives it the rarer kind of frame table. */
__attribute__((noinline)) static int recurse(int depth)
{
    _Alignas(64) volatile char aligned[64];
    volatile char varying[depth + 1];
    aligned[0] = varying[0] = 1;
    if (depth)
        recurse(depth - 1);
    else
        deep();
    return aligned[0] + varying[0];
}

__attribute__((always_inline)) static inline void inlined(void)
{
    BURN(in_inlined, 0.4);
}

__attribute__((noinline)) static void outer(void)
{
    inlined();
}

static void *worker(void *unused)
{
    BURN(in_worker, 0.3);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    recurse(4 + argc);
    pthread_create(&thread, NULL, worker, NULL);
    outer();
    pthread_join(thread, NULL);
    tell("deep", in_deep);
    tell("inlined", in_inlined);
    tell("worker", in_worker);
    tell("process", (struct timed){seconds_by(CLOCK_PROCESS_CPUTIME_ID), 0});
    fflush(stdout);
    return getenv("DIE") ? raise(SIGKILL) : 0;
}

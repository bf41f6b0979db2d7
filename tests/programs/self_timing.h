/* For programs that say how long their own parts took, as lines of "NAME SECONDS LINE". */
#pragma once

#include <stdio.h>
#include <time.h>

static inline double seconds_by(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#define CPU_NOW() seconds_by(CLOCK_THREAD_CPUTIME_ID)
#define WALL_NOW() seconds_by(CLOCK_MONOTONIC)

struct timed {
    double seconds;
    int line;
};

static inline void tell(const char *name, struct timed timed)
{
    printf("%s %.6f %d\n", name, timed.seconds, timed.line);
}

/* Uses this much CPU time, all on the line where it stands. */
#define BURN(timed, wanted)                                                                        \
    do {                                                                                           \
        double begin = CPU_NOW(), used = 0;                                                        \
        while (used < (wanted)) {                                                                  \
            for (volatile int turn = 0; turn < 300000; turn = turn + 1)                            \
                continue;                                                                          \
            used = CPU_NOW() - begin;                                                              \
        }                                                                                          \
        (timed).seconds += used;                                                                   \
        (timed).line = __LINE__;                                                                   \
    } while (0)

#define TIME(timed, statement)                                                                     \
    do {                                                                                           \
        double begin = WALL_NOW();                                                                 \
        statement;                                                                                 \
        (timed).seconds += WALL_NOW() - begin;                                                     \
        (timed).line = __LINE__;                                                                   \
    } while (0)

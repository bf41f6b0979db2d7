/* Short MPI programs whose every call and message is known. `scenarios NAME` runs one. Each checks
 * the data that it moves, so a tracer that changes a result makes it fail. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

enum start { START_PLAIN, START_THREADS, START_BY_ITSELF };

struct scenario {
    const char *name;
    void (*run)(void);
    enum start start;
    struct scenario *next;
};

void scenario_register(struct scenario *scenario);

#define SCENARIO_STARTED(name, start)                                                              \
    static void run_##name(void);                                                                  \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static struct scenario scenario = {#name, run_##name, start, NULL};                        \
        scenario_register(&scenario);                                                              \
    }                                                                                              \
    static void run_##name(void)

#define SCENARIO(name) SCENARIO_STARTED(name, START_PLAIN)

/* In MPI_COMM_WORLD; not set for START_BY_ITSELF. */
extern int rank, size;
extern char *program_path;

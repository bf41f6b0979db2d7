/* Uses ITAC's API as real programs do. With -DWITH_MPI it is an MPI program, and begins to use the
 * API before MPI_Init. Prints how long it measured "Solver:step" to take. */
#include <VT.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

#define OK(call) ((call) == VT_OK ? (void)0 : abort())

static int solver;

static void *work(void *unused)
{
    for (int i = 0; i < 25; i++) {
        int region = 0;
        OK(VT_funcdef("work", solver, &region));
        OK(VT_begin(region));
        OK(VT_end(0));
    }
    return unused;
}

static void count(void)
{
    int counters[3];
    union {
        double real;
        int64_t whole;
        uint32_t words[2];
    } values[3] = {{.real = 0.25}, {.whole = -7}, {.words = {1, 2}}};
    OK(VT_countdef("residual", solver, VT_COUNT_FLOAT, VT_ME, NULL, "", &counters[0]));
    OK(VT_countdef("cells", VT_NOCLASS, VT_COUNT_INTEGER64 | VT_COUNT_RATE, VT_GROUP_PROCESS, NULL,
                   "#", &counters[1]));
    OK(VT_countdef("words", VT_NOCLASS, VT_COUNT_INTEGER, VT_ME, NULL, NULL, &counters[2]));
    OK(VT_countval(3, counters, values));
}

int main(void)
{
    int step = 0, hidden = 0, location, state;
    OK(VT_initialize(0, 0));
    OK(VT_classdef("Solver", &solver));
    OK(VT_funcdef("step", solver, &step));
    OK(VT_funcdef("hidden", VT_NOCLASS, &hidden));
    OK(VT_symdef(1, "exchange", "Halo"));
    OK(VT_symdef(100, "output", NULL));
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    if (step <= 0 || hidden <= 0 || step == hidden)
        abort();

    double start = VT_timestamp();
    for (int i = 0; i < 3; i++) {
        VT_begin(step); /* the line of step */
        usleep(10000);
        VT_begin(1);
#ifdef WITH_MPI
        MPI_Barrier(MPI_COMM_WORLD);
#endif
        VT_end(1);
        VT_end(step);
    }
    printf("seconds %f\n", VT_timestamp() - start);

    VT_traceoff();
    VT_begin(hidden);
    VT_end(hidden);
    VT_tracestate(&state);
    printf("state %d\n", state);
    VT_traceon();

    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    count();
    OK(VT_finalize());

    OK(VT_scldef("generated.c", 77, &location));
    OK(VT_enter(100, location));
    OK(VT_leave(VT_NOSCL));
    VT_end(step); /* one too many */
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}

/* make_halo_trace FOLDER RANKS NODES CALLS: a ring exchange with uneven work, a sum every fourth
 * step, and clocks that are milliseconds apart and drift. Prints its true waits as JSON. */
#include "tests/analysis/model_job.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    unsigned ranks = argc == 5 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
    unsigned nodes = argc == 5 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;
    if (ranks < 2 || !nodes || nodes > MIN(ranks, JOB_NODES)) {
        fputs("usage: make_halo_trace FOLDER RANKS NODES CALLS\n", stderr);
        return EXIT_FAILURE;
    }
    struct model_job model = {.job = {.ranks = ranks, .nodes = nodes}, .latency = 3000};
    for (unsigned node = 1; node < nodes; node++)
        model.job.clocks[node] = (struct made_clock){.offset_ns = node % 7 * 7 * NS_PER_MS,
                                                     .drift_ppm = node % 5 * 25.0 - 50};
    model_start(&model, argv[1]);
    uint64_t wanted = strtoull(argv[4], NULL, 10), calls = 0;
    for (uint64_t step = 0; calls < wanted; step++) {
        for (unsigned rank = 0; rank < ranks; rank++)
            model_compute(&model, rank,
                          (rank == ranks / 2 ? 60000 : 40000) +
                              (int64_t)(hash_mix(step, rank) % 500) * 10);
        model_halo(&model);
        if (step % 4 == 3)
            model_collective(&model, FUNCTION_Allreduce, 1, 0);
        calls += (5 + (step % 4 == 3)) * (uint64_t)ranks;
    }
    model_finish(&model);
    printf("{\"calls\": %llu, \"messages\": %llu, \"late_sender\": %.9f, \"n_to_n\": %.9f}\n",
           (unsigned long long)calls, (unsigned long long)model.messages,
           (double)model.wait_ns[WAIT_LATE_SENDER] / 1e9, (double)model.wait_ns[WAIT_N_TO_N] / 1e9);
    model_free(&model);
    return EXIT_SUCCESS;
}

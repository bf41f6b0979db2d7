#include "scenario.h"

#include <string.h>

int rank, size;
char *program_path;
static struct scenario *scenarios;

void scenario_register(struct scenario *scenario)
{
    scenario->next = scenarios;
    scenarios = scenario;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    program_path = argv[0];
    const struct scenario *scenario = scenarios;
    while (scenario && strcmp(scenario->name, argv[1]) != 0)
        scenario = scenario->next;
    REQUIRE(scenario);

    if (scenario->start == START_BY_ITSELF) {
        scenario->run();
        return 0;
    }
    if (scenario->start == START_THREADS) {
        int provided;
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
        REQUIRE(provided == MPI_THREAD_MULTIPLE);
    } else {
        MPI_Init(&argc, &argv);
    }
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    scenario->run();
    MPI_Finalize();
    return 0;
}

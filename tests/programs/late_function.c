/* Rank 1 keeps rank 0 waiting, in a function that makes no MPI call. Then both work in a pause. */
#include "self_timing.h"

#include <mpi.h>

static struct timed in_refine, in_pause;

__attribute__((noinline)) static void refine(void)
{
    BURN(in_refine, 0.05);
}

__attribute__((noinline)) static void unseen(void)
{
    BURN(in_pause, 0.1);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 12; step++) {
        if (rank == 1)
            refine();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Pcontrol(0);
    unseen();
    MPI_Pcontrol(1);
    if (rank == 1)
        tell("refine", in_refine);
    MPI_Finalize();
    return 0;
}

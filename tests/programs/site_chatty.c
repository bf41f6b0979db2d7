/* Nearly all of its calls ask for the rank. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 1000000; i++) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        /* Uneven times, which do not compress away. */
        for (volatile unsigned spin = (unsigned)i * (unsigned)i * 2654435761U >> 25; spin;)
            spin = spin - 1;
        if (i % 1000 == 0)
            MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}

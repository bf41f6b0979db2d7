/* Heat spreads along a rod. The rod is cut into pieces of the same length, but the last piece has
 * a finer mesh, so every step waits for the last rank. With --balanced, the cells are shared out
 * evenly instead. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 200, COARSE_CELLS = 60000, REFINEMENT = 4, SWEEPS = 4 };

/* cells[0] and cells[count + 1] are the neighbours' edges. */
static void exchange_edges(double *cells, int count, int rank, int size)
{
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(&cells[1], 1, MPI_DOUBLE, left, 0, &cells[count + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&cells[count], 1, MPI_DOUBLE, right, 0, &cells[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Returns the heat that the cells then hold. */
__attribute__((noinline)) static double relax(double *cells, int count)
{
    double heat = 0;
    for (int i = 1; i <= count; i++) {
        cells[i] = (cells[i - 1] + cells[i] + cells[i + 1]) / 3;
        heat += cells[i];
    }
    return heat;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    int count = rank == size - 1 ? REFINEMENT * COARSE_CELLS : COARSE_CELLS;
    if (argc > 1 && strcmp(argv[1], "--balanced") == 0)
        count = (size - 1 + REFINEMENT) * COARSE_CELLS / size;
    double *cells = malloc((count + 2) * sizeof *cells), heat = 0, total = 0;
    if (!cells)
        return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    for (int i = 0; i < count + 2; i++)
        cells[i] = rank == 0 && i == 0 ? 100 : 20;

    for (int step = 0; step < STEPS; step++) {
        exchange_edges(cells, count, rank, size);
        for (int sweep = 0; sweep < SWEEPS; sweep++)
            heat = relax(cells, count);
        MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }

    if (rank == 0)
        printf("Heat after %d steps: %.0f\n", STEPS, total);
    free(cells);
    MPI_Finalize();
    return EXIT_SUCCESS;
}

/* For Fortran programs to call. */
#include <mpi.h>

void barrier_in_c_(void);

void barrier_in_c_(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

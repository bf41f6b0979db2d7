/* An MPI of no known kind, like the stubs that serial builds of some programs have. With -DLIBRARY
 * this is the library, and without it a program that uses it. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_size(int comm, int *size);
int MPI_Finalize(void);

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv) // NOLINT(readability-non-const-parameter)
{
    return !argc || !argv;
}

int MPI_Comm_size(int comm, int *size)
{
    *size = comm;
    return 0;
}

int MPI_Finalize(void)
{
    return 0;
}

#ifdef PROFILING_INTERFACE
__attribute__((alias("MPI_Init"))) int PMPI_Init(int *argc, char ***argv);
#endif
#else
int main(int argc, char **argv)
{
    int size = 0;
    if (MPI_Init(&argc, &argv) != 0 || MPI_Comm_size(17, &size) != 0)
        return 1;
    printf("size %d\n", size);
    return MPI_Finalize();
}
#endif

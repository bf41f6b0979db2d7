/* Another MPI tool, which counts sends. With -DCHAINS it calls the next tool's functions, and
 * without it goes straight to PMPI. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef CHAINS
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#else
#define NEXT(function) P##function
#endif

static int started, sends;

int MPI_Init(int *argc, char ***argv)
{
    started = 1;
    return NEXT(MPI_Init)(argc, argv);
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    sends++;
    return NEXT(MPI_Send)(buf, count, datatype, dest, tag, comm);
}

int MPI_Finalize(void)
{
    if (started && sends)
        printf("the tool saw %d sends\n", sends);
    return NEXT(MPI_Finalize)();
}

/* Mistakes that one rank can see by itself. */
#include "cases.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void receive(int count, int tag)
{
    MPI_Recv(other, count, MPI_INT, 0, tag, WORLD, IGNORE);
}

CASE(bad_rank)
{
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, wrong ? 2 : 1, 0, WORLD); /* at: bad_rank */
    else
        receive(1, 0);
}

CASE(uncommitted)
{
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    if (!wrong)
        MPI_Type_commit(&pair);
    MPI_Bcast(data, 1, pair, 0, WORLD); /* at: uncommitted */
    MPI_Type_free(&pair);
}

CASE(refused_by_mpi)
{
    float in = 1, out;
    MPI_Allreduce(&in, &out, 1, MPI_FLOAT, wrong ? MPI_MAXLOC : MPI_SUM,
                  WORLD); /* at: refused_by_mpi */
}

CASE(logical_float)
{
    float in = 1, out;
    MPI_Allreduce(&in, &out, 1, MPI_FLOAT, wrong ? MPI_LXOR : MPI_SUM,
                  WORLD); /* at: logical_float */
}

CASE(handled_error)
{
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int result = MPI_Send(data, 1, MPI_INT, wrong ? 7 : MPI_PROC_NULL, 0,
                          MPI_COMM_SELF); /* at: handled_error */
    if ((result != MPI_SUCCESS) != wrong)
        abort();
}

CASE(crash)
{
    if (wrong && rank == 1)
        raise(SIGSEGV);
    MPI_Barrier(WORLD);
}

CASE(early_exit)
{
    MPI_Barrier(WORLD); /* at: early_exit */
    if (wrong)
        exit(0);
}

CASE(inaccessible)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory + page, page, PROT_NONE);
    MPI_Bcast(memory, (int)page + wrong, MPI_CHAR, 0, WORLD); /* at: inaccessible */
    munmap(memory, 2 * page);
}

CASE(overlap)
{
    MPI_Request requests[2];
    if (rank == 0) {
        MPI_Send(data, 4, MPI_INT, 1, 0, WORLD);
        MPI_Send(data, 4, MPI_INT, 1, 1, WORLD);
        return;
    }
    MPI_Irecv(data, 4, MPI_INT, 0, 0, WORLD, &requests[0]);             /* at: overlap */
    MPI_Irecv(data + 4 - wrong, 4, MPI_INT, 0, 1, WORLD, &requests[1]); /* at: overlap */
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

CASE(modified)
{
    MPI_Request request;
    for (int round = 0; round < 3; round++) {
        if (rank == 1) {
            receive(4, 0);
            MPI_Barrier(WORLD);
            continue;
        }
        MPI_Isend(data, 4, MPI_INT, 1, 0, WORLD, &request); /* at: modified */
        MPI_Barrier(WORLD);
        data[wrong ? 3 : 4]++;
        MPI_Wait(&request, IGNORE); /* at: modified */
    }
}

CASE(started_twice)
{
    MPI_Request request;
    if (rank == 1) {
        receive(1, 0);
        receive(1, 0);
        return;
    }
    MPI_Send_init(data, 1, MPI_INT, 1, 0, WORLD, &request); /* at: started_twice */
    MPI_Start(&request);
    if (!wrong)
        MPI_Wait(&request, IGNORE);
    MPI_Start(&request); /* at: started_twice */
    MPI_Wait(&request, IGNORE);
    MPI_Request_free(&request);
}

CASE(leaked_request)
{
    MPI_Request request;
    MPI_Recv_init(data, 1, MPI_INT, 1 - rank, 0, WORLD, &request); /* at: leaked_request */
    if (!wrong)
        MPI_Request_free(&request);
}

CASE(premature_free)
{
    static int received;
    MPI_Request request;
    if (rank == 0) {
        MPI_Issend(data, 1, MPI_INT, 1, 5, WORLD, &request);
        MPI_Wait(&request, IGNORE);
    } else {
        MPI_Irecv(&received, 1, MPI_INT, 0, 5, WORLD, &request); /* at: premature_free */
        if (wrong)
            MPI_Request_free(&request); /* at: premature_free */
        else
            MPI_Wait(&request, IGNORE);
    }
    MPI_Barrier(WORLD);
}

CASE(leaked_types)
{
    for (int i = 0; i < 1001; i++) {
        MPI_Datatype type;
        MPI_Type_contiguous(2, MPI_INT, &type); /* at: leaked_types */
        if (!wrong)
            MPI_Type_free(&type);
    }
}

CASE(leaked_comms)
{
    for (int i = 0; i < 101; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_SELF, &comm); /* at: leaked_comms */
        if (!wrong)
            MPI_Comm_free(&comm);
    }
}

CASE(small_buffer)
{
    int size = LARGE + MPI_BSEND_OVERHEAD;
    void *buffer = malloc((size_t)size);
    MPI_Buffer_attach(buffer, wrong ? size / 2 : size);
    MPI_Bsend(data, LARGE, MPI_CHAR, 1 - rank, 0, WORLD); /* at: small_buffer */
    MPI_Recv(other, LARGE, MPI_CHAR, 1 - rank, 0, WORLD, IGNORE);
    MPI_Buffer_detach(&buffer, &size);
    free(buffer);
}

static MPI_Win open_window(void)
{
    MPI_Win window;
    int *memory;
    MPI_Win_allocate(4 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory,
                     &window); /* at: window_range leaked_window */
    return window;
}

CASE(no_epoch)
{
    MPI_Win window = open_window();
    MPI_Win_fence(wrong ? MPI_MODE_NOSUCCEED : 0, window);
    MPI_Put(data, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window); /* at: no_epoch */
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

CASE(window_range)
{
    MPI_Win window = open_window();
    MPI_Win_lock_all(0, window);
    if (rank == 1)
        MPI_Get(data, 2, MPI_INT, 0, 2 + wrong, 2, MPI_INT, window); /* at: window_range */
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

CASE(leaked_window)
{
    MPI_Win window = open_window();
    if (!wrong)
        MPI_Win_free(&window);
}

/* The next two show only under Valgrind. */
CASE(uninitialised)
{
    int *fresh = malloc(2 * sizeof *fresh);
    fresh[0] = fresh[!wrong] = 1;
    MPI_Sendrecv(fresh, 2, MPI_INT, 0, 0, other, 2, MPI_INT, 0, 0, MPI_COMM_SELF,
                 IGNORE); /* at: uninitialised */
    free(fresh);
}

CASE(touched)
{
    MPI_Request request;
    MPI_Irecv(other, 2, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    ((volatile int *)other)[wrong ? 1 : 2] = 1;
    MPI_Send(data, 2, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, IGNORE);
}

/* Point-to-point messages: modes, wildcards, datatypes, probes and sizes. */
#include "scenario.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* 4 ranks. Only the status knows the true sender, tag and size, and the program asks for none. */
SCENARIO(wildcards)
{
    int data[3][100] = {{0}};
    if (rank == 0) {
        MPI_Request requests[3];
        for (int i = 0; i < 3; i++)
            MPI_Irecv(data[i], 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[i]);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        REQUIRE(data[0][0] + data[1][0] + data[2][0] == 6);
    } else {
        data[0][0] = rank;
        MPI_Send(data[0], 10 * rank, MPI_INT, 0, 100 + rank, WORLD);
    }
    MPI_Barrier(WORLD);
    data[0][0] = rank;
    MPI_Sendrecv(data[0], 3, MPI_INT, (rank + 1) % size, 200 + rank, data[1], 100, MPI_INT,
                 MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    REQUIRE(data[1][0] == (rank + size - 1) % size);
}

/* Rank 0 sends N bytes with tag N, for N from 0 to 7, each in another mode. */
SCENARIO(send_modes)
{
    static char data[8][16], attached[4096];
    MPI_Request requests[8];
    for (int n = 0; rank == 1 && n < 8; n++)
        MPI_Irecv(data[n], 16, MPI_CHAR, 0, n, WORLD, &requests[n]);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Buffer_attach(attached, sizeof attached);
        MPI_Send(data, 0, MPI_CHAR, 1, 0, WORLD);
        MPI_Bsend(data, 1, MPI_CHAR, 1, 1, WORLD);
        MPI_Ssend(data, 2, MPI_CHAR, 1, 2, WORLD);
        MPI_Rsend(data, 3, MPI_CHAR, 1, 3, WORLD);
        MPI_Isend(data, 4, MPI_CHAR, 1, 4, WORLD, &requests[0]);
        MPI_Ibsend(data, 5, MPI_CHAR, 1, 5, WORLD, &requests[1]);
        MPI_Issend(data, 6, MPI_CHAR, 1, 6, WORLD, &requests[2]);
        MPI_Irsend(data, 7, MPI_CHAR, 1, 7, WORLD, &requests[3]);
    }
    MPI_Waitall(rank == 0 ? 4 : 8, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv_replace(data, 8, MPI_CHAR, 1 - rank, 8, 1 - rank, 8, WORLD, MPI_STATUS_IGNORE);
}

/* Each type is freed while its message is under way, and the next one reuses its handle. */
SCENARIO(datatypes)
{
    static double data[200];
    for (int blocks = 1; blocks <= 5; blocks++) {
        MPI_Datatype type;
        MPI_Request request;
        MPI_Type_vector(blocks, 2, 3, MPI_DOUBLE, &type);
        MPI_Type_commit(&type);
        if (rank == 0)
            MPI_Isend(data, 2, type, 1, blocks, WORLD, &request);
        else
            MPI_Irecv(data, 9, type, 0, blocks, WORLD, &request);
        MPI_Type_free(&type);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

/* Three messages with one tag, of 1, 2 and 3 ints, are received last to first. */
SCENARIO(matched_probes)
{
    int data[3] = {0}, found = 0;
    MPI_Message first, second, nothing;
    MPI_Request requests[3];
    if (rank == 0) {
        for (int n = 1; n <= 3; n++)
            MPI_Isend(data, n, MPI_INT, 1, 5, WORLD, &requests[n - 1]);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        return;
    }
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &first, MPI_STATUS_IGNORE);
    while (!found)
        MPI_Improbe(0, 5, WORLD, &found, &second, MPI_STATUS_IGNORE);
    MPI_Probe(0, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(data, 3, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Imrecv(data, 3, MPI_INT, &second, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Mrecv(data, 3, MPI_INT, &first, MPI_STATUS_IGNORE);

    MPI_Mprobe(MPI_PROC_NULL, 5, WORLD, &nothing, MPI_STATUS_IGNORE);
    MPI_Mrecv(data, 3, MPI_INT, &nothing, MPI_STATUS_IGNORE);
}

static int errors_handled;

static void count_error(MPI_Comm *comm, int *code, ...) // NOLINT(readability-non-const-parameter)
{
    (void)comm;
    (void)code;
    errors_handled++;
}

/* A call that fails moves no message, and reaches the program's error handler once. */
SCENARIO(failed_calls)
{
    int data = 0;
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    REQUIRE(MPI_Send(&data, 1, MPI_INT, size, 1, WORLD) != MPI_SUCCESS);
    REQUIRE(MPI_Send(&data, 1, MPI_DATATYPE_NULL, 0, 1, WORLD) != MPI_SUCCESS);
    REQUIRE(MPI_Send(&data, 1, MPI_INT, 0, 1, MPI_COMM_NULL) != MPI_SUCCESS);
    REQUIRE(MPI_Bcast(&data, 1, MPI_INT, size, WORLD) != MPI_SUCCESS);
    REQUIRE(MPI_Wait(NULL, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    REQUIRE(errors_handled == 5);

    errno = EDOM;
    MPI_Send(&data, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD);
    REQUIRE(errno == EDOM);
    MPI_Sendrecv_replace(&data, 1, MPI_INT, 1 - rank, 1, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
}

/* Addresses for `bytes`, behind which the same 4 MiB repeat. */
static char *map_repeating(size_t bytes)
{
    const size_t piece = (size_t)4 << 20;
    int fd = memfd_create("piece", 0);
    REQUIRE(fd >= 0 && ftruncate(fd, (off_t)piece) == 0);
    char *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(start != MAP_FAILED);
    for (char *at = start; at < start + bytes; at += piece)
        REQUIRE(mmap(at, piece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd,
                     0) == at);
    close(fd);
    return start;
}

SCENARIO(large_messages)
{
    const size_t three_gib = (size_t)3 << 30;
    char *data = map_repeating(three_gib);
    if (rank == 0)
        MPI_Send(data, 300000000, MPI_DOUBLE, 1, 1, WORLD);
    else
        MPI_Recv(data, 300000000, MPI_DOUBLE, 0, 1, WORLD, MPI_STATUS_IGNORE);
#if MPI_VERSION >= 4
    if (rank == 0)
        MPI_Send_c(data, (MPI_Count)three_gib, MPI_BYTE, 1, 2, WORLD);
    else
        MPI_Recv_c(data, (MPI_Count)three_gib, MPI_BYTE, 0, 2, WORLD, MPI_STATUS_IGNORE);
#endif
}

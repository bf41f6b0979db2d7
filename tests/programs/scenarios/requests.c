/* Every way in which a request begins and ends. Two ranks; rank 0 sends. */
#include "scenario.h"

#include <pthread.h>
#include <sched.h>

/* MPI may give all of these one handle. */
SCENARIO(shared_handles)
{
    enum { MESSAGES = 100, TO_NOBODY = 10 };
    static char data[MESSAGES + TO_NOBODY];
    MPI_Request requests[MESSAGES + TO_NOBODY];
    for (int i = 0; i < MESSAGES + TO_NOBODY; i++) {
        int peer = i % 11 == 10 ? MPI_PROC_NULL : 1 - rank;
        if (rank == 0)
            MPI_Isend(&data[i], 1, MPI_CHAR, peer, 1, WORLD, &requests[i]);
        else
            MPI_Irecv(&data[i], 1, MPI_CHAR, peer, 1, WORLD, &requests[i]);
    }
    MPI_Waitall(MESSAGES + TO_NOBODY, requests, MPI_STATUSES_IGNORE);
}

SCENARIO(persistent)
{
    static char attached[16384];
    int data[8] = {0};
    MPI_Request request;
    MPI_Buffer_attach(attached, sizeof attached);
    if (rank == 0)
        MPI_Bsend_init(data, 3, MPI_INT, 1, 7, WORLD, &request);
    else
        MPI_Recv_init(data, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    for (int round = 0; round < 10; round++) {
        data[0] = rank == 0 ? round : -1;
        MPI_Startall(1, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE(data[0] == round);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* inactive */
    MPI_Request_free(&request);
    MPI_Barrier(WORLD);
}

SCENARIO(cancelled)
{
    int data[2] = {0};
    if (rank == 1) {
        MPI_Request request;
        MPI_Irecv(data, 2, MPI_INT, 0, 3, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Send(data, 2, MPI_INT, 1, 3, WORLD);
    else
        MPI_Recv(data, 2, MPI_INT, 0, 3, WORLD, MPI_STATUS_IGNORE);
}

enum { BATCH = 4 };

/* Completes some of the requests in the way numbered `way`, and returns how many. */
static int complete_some(int way, MPI_Request *requests, int done)
{
    int index, count = 0, flag = 0, indices[BATCH];
    switch (way) {
    case 0: /* last to first */
        MPI_Wait(&requests[BATCH - 1 - done], MPI_STATUS_IGNORE);
        return 1;
    case 1:
        MPI_Waitany(BATCH, requests, &index, MPI_STATUS_IGNORE);
        return 1;
    case 2:
        MPI_Waitsome(BATCH, requests, &count, indices, MPI_STATUSES_IGNORE);
        return count;
    case 3:
        MPI_Test(&requests[done], &flag, MPI_STATUS_IGNORE);
        return flag;
    case 4:
        MPI_Testany(BATCH, requests, &index, &flag, MPI_STATUS_IGNORE);
        return flag;
    case 5:
        MPI_Testsome(BATCH, requests, &count, indices, MPI_STATUSES_IGNORE);
        return count;
    case 6:
        MPI_Testall(BATCH, requests, &flag, MPI_STATUSES_IGNORE);
        return flag ? BATCH : 0;
    default:
        MPI_Request_get_status(requests[done], &flag, MPI_STATUS_IGNORE);
        if (flag)
            MPI_Wait(&requests[done], MPI_STATUS_IGNORE);
        return flag;
    }
}

/* For each of 8 ways to complete a receive, messages of 1 to 4 bytes with the way as their tag. */
SCENARIO(completions)
{
    static char data[BATCH][BATCH];
    for (int way = 0; way < 8; way++) {
        MPI_Request requests[BATCH];
        for (int i = 0; i < BATCH; i++) {
            if (rank == 0) {
                MPI_Isend(data[i], i + 1, MPI_CHAR, 1, way, WORLD, &requests[i]);
                MPI_Request_free(&requests[i]);
            } else {
                MPI_Irecv(data[i], BATCH, MPI_CHAR, i % 2 ? 0 : MPI_ANY_SOURCE, way, WORLD,
                          &requests[i]);
            }
        }
        for (int done = 0; rank == 1 && done < BATCH;)
            done += complete_some(way, requests, done);
    }
    MPI_Barrier(WORLD);
}

/* On each rank, 50,000 MPI_Iprobe and 25,000 MPI_Test find nothing. */
SCENARIO(failed_polls)
{
    int in, out = 0, found;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, rank, 1, WORLD, &request);
    for (int i = 0; i < 50000; i++) {
        MPI_Iprobe(MPI_ANY_SOURCE, 2, WORLD, &found, MPI_STATUS_IGNORE);
        if (i % 2)
            MPI_Test(&request, &found, MPI_STATUS_IGNORE);
        REQUIRE(!found);
    }
    MPI_Send(&out, 1, MPI_INT, rank, 1, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

enum { THREADS = 8, THREAD_MESSAGES = 1000, IN_FLIGHT = 50 };

/* Thread N exchanges messages of N + 1 bytes, with tag N, with the other rank's thread N. */
static void *cycle_requests(void *argument)
{
    int thread = *(int *)argument, indices[2 * IN_FLIGHT];
    char out[THREADS] = {(char)thread}, in[IN_FLIGHT][THREADS];
    MPI_Request requests[2 * IN_FLIGHT];
    for (int sent = 0; sent < THREAD_MESSAGES; sent += IN_FLIGHT) {
        for (int i = 0; i < IN_FLIGHT; i++) {
            MPI_Irecv(in[i], THREADS, MPI_CHAR, 1 - rank, thread, WORLD, &requests[i]);
            MPI_Isend(out, thread + 1, MPI_CHAR, 1 - rank, thread, WORLD, &requests[IN_FLIGHT + i]);
        }
        for (int done = 0, count; done < 2 * IN_FLIGHT; done += count) {
            MPI_Testsome(2 * IN_FLIGHT, requests, &count, indices, MPI_STATUSES_IGNORE);
            if (count == 0)
                sched_yield();
        }
        REQUIRE(in[IN_FLIGHT - 1][0] == thread);
    }
    return NULL;
}

SCENARIO_STARTED(threads, START_THREADS)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        REQUIRE(pthread_create(&threads[i], NULL, cycle_requests, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *wait_for(void *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
    return NULL;
}

/* The main thread posts 20 requests, and a new thread completes each. */
SCENARIO_STARTED(handed_over, START_THREADS)
{
    int data = 0;
    for (int i = 0; i < 20; i++) {
        MPI_Request request;
        pthread_t thread;
        if (rank == 0)
            MPI_Isend(&data, 1, MPI_INT, 1, i, WORLD, &request);
        else
            MPI_Irecv(&data, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request);
        REQUIRE(pthread_create(&thread, NULL, wait_for, &request) == 0);
        pthread_join(thread, NULL);
    }
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
/* Three rounds, each one message of 4 partitions of 5 ints. */
SCENARIO(partitioned)
{
    int data[20] = {0};
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(data, 4, 5, MPI_INT, 1, 9, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(data, 4, 5, MPI_INT, 0, 9, WORLD, MPI_INFO_NULL, &request);
    for (int round = 1; round <= 3; round++) {
        MPI_Start(&request);
        if (rank == 0) {
            data[19] = round;
            MPI_Pready(0, request);
            MPI_Pready_range(1, 3, request);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE(data[19] == round);
    }
    MPI_Request_free(&request);
}

SCENARIO(isendrecv)
{
    int out[3] = {rank}, in[3];
    MPI_Request request;
    MPI_Isendrecv(out, 3, MPI_INT, 1 - rank, 4, in, 3, MPI_INT, 1 - rank, 4, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(in[0] == 1 - rank);
}
#endif

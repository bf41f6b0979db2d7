/* Ways to hang, and ways to wait long without hanging: hang KIND, on four ranks. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { LONG_WAIT_SECONDS = 5, LARGE = 1 << 20 };

static int rank, size, value;

static void cycle(void)
{
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 4, WORLD, MPI_STATUS_IGNORE); /* @cycle */
}

static void sends(void)
{
    static int data[LARGE];
    if (rank % 2 == 0)
        MPI_Send(data, LARGE, MPI_INT, rank ^ 2, 0, WORLD); /* @sends */
    else
        sleep(600); /* still computing, and no help to the other two */
}

static void collective(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    if (rank == 3)
        MPI_Recv(&value, 1, MPI_INT, 3, 0, reversed, MPI_STATUS_IGNORE); /* @stray */
    MPI_Barrier(reversed);                                               /* @barrier */
}

static void wildcard(void)
{
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE); /* @wildcard */
}

/* Ranks 0 and 2 get rank 1's message, but not each other's. */
static void waitall(void)
{
    int values[2];
    MPI_Request requests[2];
    if (rank == 1) {
        MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
        MPI_Send(&value, 1, MPI_INT, 2, 0, WORLD);
    } else if (rank != 3) {
        MPI_Irecv(&values[0], 1, MPI_INT, 1, 0, WORLD, &requests[0]);
        MPI_Irecv(&values[1], 1, MPI_INT, 2 - rank, 0, WORLD, &requests[1]);
        MPI_Waitall(2, requests, (MPI_Status[2]){0}); /* @waitall */
    }
}

/* Rank 3 computes; 2 waits for it, 1 for anyone, and 0 in the barrier. */
static void slow(void)
{
    if (rank == 3)
        sleep(LONG_WAIT_SECONDS);
    if (rank == 1 || rank == 2)
        MPI_Recv(&value, 1, MPI_INT, rank == 1 ? MPI_ANY_SOURCE : 3, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank >= 2)
        MPI_Send(&value, 1, MPI_INT, rank - 1, 0, WORLD);
    MPI_Barrier(WORLD);
}

static void *send_late(void *unused)
{
    sleep(LONG_WAIT_SECONDS);
    MPI_Send(&rank, 1, MPI_INT, (rank + size - 1) % size, 4, WORLD);
    return unused;
}

/* The main threads form a cycle, which other threads break. */
static void slow_threads(void)
{
    pthread_t sender;
    pthread_create(&sender, NULL, send_late, NULL);
    cycle();
    pthread_join(sender, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"cycle", cycle},
                 {"sends", sends},
                 {"collective", collective},
                 {"wildcard", wildcard},
                 {"waitall", waitall},
                 {"slow", slow},
                 {"slow-threads", slow_threads}};
    int provided;
    int threads = strstr(argv[1], "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, threads, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(argv[1], kinds[i].name) == 0)
            kinds[i].run();
    MPI_Finalize(); /* @finalize */
    return 0;
}

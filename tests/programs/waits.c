/* Waits in every way, on 3 ranks, and prints as JSON how long each wait took by its own clock.
 * With "chain", rank 0 delays rank 1, which delays rank 2. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { RANKS = 3, DELAY_MS = 300, LARGE = 1 << 20 };

static int rank;
static char data[RANKS * LARGE], sum[RANKS];

/* When and where this rank began and ended the call in question. */
static struct moment {
    double begin, end, line;
} mine;

/* Nodes of a test cluster share this clock, and no other. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)(time.tv_sec % 1000000) + (double)time.tv_nsec / 1e9;
}

#define TIMED(...)                                                                                 \
    do {                                                                                           \
        mine.line = __LINE__;                                                                      \
        mine.begin = now();                                                                        \
        __VA_ARGS__;                                                                               \
        mine.end = now();                                                                          \
    } while (0)

static void work(int milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

static void delay(int late)
{
    if (rank == late)
        work(DELAY_MS);
}

/* `waiting` has a bit for each rank that waits for `late`. */
static void tell(const char *name, const char *kind, int late, unsigned waiting)
{
    struct moment all[RANKS];
    MPI_Allgather(&mine, 3, MPI_DOUBLE, all, 3, MPI_DOUBLE, MPI_COMM_WORLD);
    double seconds = 0, line = 0;
    for (int i = 0; i < RANKS; i++) {
        double until = all[late].begin < all[i].end ? all[late].begin : all[i].end;
        if (waiting >> i & 1) {
            seconds += until > all[i].begin ? until - all[i].begin : 0;
            line = all[i].line;
        }
    }
    if (rank == 0)
        printf("{\"name\": \"%s\", \"kind\": \"%s\", \"seconds\": %f, \"line\": %.0f, "
               "\"lateLine\": %.0f}\n",
               name, kind, seconds, line, all[late].line);
}

static void blocking_messages(void)
{
    delay(0);
    if (rank == 0)
        TIMED(MPI_Send(data, 8, MPI_BYTE, 2, 0, MPI_COMM_WORLD));
    if (rank == 2)
        TIMED(MPI_Recv(data, 8, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    tell("receive", "late_sender", 0, 4);

    delay(2);
    if (rank == 0)
        TIMED(MPI_Send(data, LARGE, MPI_BYTE, 2, 0, MPI_COMM_WORLD));
    if (rank == 2)
        TIMED(MPI_Recv(data, LARGE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    tell("large send", "late_receiver", 2, 1);

    delay(2);
    if (rank == 2)
        TIMED(MPI_Send(data, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
    if (rank == 1) {
        TIMED(MPI_Probe(2, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        MPI_Recv(data, 8, MPI_BYTE, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    tell("probe", "late_sender", 2, 2);
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it follows neither ranks nor MPI_Test
static void non_blocking_calls(void)
{
    MPI_Request request;
    delay(2);
    if (rank == 0) {
        MPI_Issend(data, 8, MPI_BYTE, 2, 0, MPI_COMM_WORLD, &request);
        TIMED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    } else if (rank == 2) {
        TIMED(MPI_Irecv(data, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    tell("wait for a send", "late_receiver", 2, 1);

    int done = 0;
    delay(0);
    if (rank == 0)
        TIMED(MPI_Send(data, 8, MPI_BYTE, 2, 0, MPI_COMM_WORLD));
    if (rank == 2) {
        MPI_Irecv(data, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        TIMED(while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    }
    tell("polling", "late_sender", 0, 4);

    delay(1);
    if (rank == 1) {
        TIMED(MPI_Iallreduce(data, sum, 1, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD, &request));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Iallreduce(data, sum, 1, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD, &request);
        TIMED(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    tell("non-blocking sum", "n_to_n", 1, 5);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static void collectives(void)
{
    delay(1);
    TIMED(MPI_Barrier(MPI_COMM_WORLD));
    tell("barrier", "barrier", 1, 5);

    delay(2);
    TIMED(MPI_Allreduce(data, sum, 1, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD));
    tell("sum", "n_to_n", 2, 3);

    int counts[RANKS] = {1, 1, 1}, places[RANKS] = {0, 1, 2};
    delay(0);
    TIMED(MPI_Alltoallv(data, counts, places, MPI_BYTE, sum, counts, places, MPI_BYTE,
                        MPI_COMM_WORLD));
    tell("vector all-to-all", "n_to_n", 0, 6);

    delay(1);
    TIMED(MPI_Bcast(data, 8, MPI_BYTE, 1, MPI_COMM_WORLD));
    tell("broadcast", "late_broadcast", 1, 5);

    delay(2);
    TIMED(MPI_Reduce(data, sum, 1, MPI_BYTE, MPI_BOR, 0, MPI_COMM_WORLD));
    tell("reduce", "early_reduce", 2, 1);

    delay(0);
    TIMED(MPI_Scan(data, sum, 1, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD));
    tell("scan", "early_scan", 0, 6);

    MPI_Comm ring;
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){RANKS}, (int[]){1}, 0, &ring);
    delay(2);
    TIMED(MPI_Neighbor_allgather(data, 1, MPI_BYTE, sum, 1, MPI_BYTE, ring));
    tell("neighbours", "neighbourhood", 2, 3);
}

__attribute__((noinline)) static void produce(void)
{
    work(DELAY_MS);
    TIMED(MPI_Send(data, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
}

__attribute__((noinline)) static void pass_on(void)
{
    TIMED(MPI_Recv(data, 8, MPI_BYTE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    if (rank + 1 < RANKS)
        MPI_Send(data, 8, MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD);
}

static void chain(void)
{
    for (int step = 0; step < 3; step++) {
        if (rank == 0)
            produce();
        else
            pass_on();
        tell("chain", "late_sender", 0, 6);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(data, sum, 1, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    if (argc > 1 && !strcmp(argv[1], "chain")) {
        chain();
    } else {
        blocking_messages();
        non_blocking_calls();
        collectives();
    }
    MPI_Finalize();
    return 0;
}

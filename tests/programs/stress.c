/* Many of one thing, or a hostile clock: stress KIND COUNT. Rank 0 prints how long it took. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "stress: %s\n", what);
        MPI_Abort(WORLD, 1);
    }
}

static void talk_to_self(MPI_Comm comm, int own_rank, int tag)
{
    int out = tag;
    int in = -1;
    MPI_Sendrecv(&out, 1, MPI_INT, own_rank, tag, &in, 1, MPI_INT, own_rank, tag, comm,
                 MPI_STATUS_IGNORE);
    require(in == out, "a message changed");
}

static void calls(int count)
{
    for (int i = 0; i < count; i++)
        MPI_Send(&i, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
}

static void *brief_thread(void *tag)
{
    talk_to_self(WORLD, rank, *(int *)tag);
    return NULL;
}

static void threads(int count)
{
    for (int i = 0; i < count; i += 2) {
        pthread_t pair[2];
        int tags[2] = {0, 1};
        for (int k = 0; k < 2; k++)
            pthread_create(&pair[k], NULL, brief_thread, &tags[k]);
        for (int k = 0; k < 2; k++)
            pthread_join(pair[k], NULL);
    }
}

/* Up to a thousand are alive at once. */
static void comms(int count)
{
    enum { ALIVE = 1000 };
    static MPI_Comm made[ALIVE];
    for (int i = 0; i < count; i++) {
        if (i >= ALIVE)
            MPI_Comm_free(&made[i % ALIVE]);
        MPI_Comm_dup(MPI_COMM_SELF, &made[i % ALIVE]);
        talk_to_self(made[i % ALIVE], 0, 0);
    }
}

/* All are open at once, and are waited for last first. */
static void requests(int count, int source)
{
    MPI_Request *open = malloc((size_t)count * sizeof(MPI_Request));
    int *values = malloc((size_t)count * sizeof *values);
    for (int i = 0; i < count; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, source, i % 7, WORLD, &open[i]);
    for (int i = 0; i < count; i++)
        MPI_Send(&i, 1, MPI_INT, rank, i % 7, WORLD);
    for (int i = count; i--;) {
        MPI_Wait(&open[i], MPI_STATUS_IGNORE);
        require(values[i] == i, "messages overtook each other");
    }
    free(open);
    free(values);
}

static void exact_requests(int count)
{
    requests(count, rank);
}

static void wildcard_requests(int count)
{
    requests(count, MPI_ANY_SOURCE);
}

/* Nobody may interrupt a program that does not retry. */
static void sleeps(int count)
{
    for (int i = 0; i < count; i++) {
        require(nanosleep(&(struct timespec){0, 1000000}, NULL) == 0 && poll(NULL, 0, 1) == 0,
                "interrupted");
        calls(1000);
    }
}

static volatile sig_atomic_t alarms;

static void count_alarm(int number)
{
    alarms += number == SIGALRM;
}

static void timer(int count)
{
    struct sigaction now;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < count; i++) {
        errno = EDOM;
        calls(1);
        require(errno == EDOM, "errno changed");
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigaction(SIGALRM, NULL, &now);
    require(alarms > 0 && now.sa_handler == count_alarm, "the timer was lost");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(int count);
    } kinds[] = {{"calls", calls},
                 {"threads", threads},
                 {"comms", comms},
                 {"requests", exact_requests},
                 {"wildcards", wildcard_requests},
                 {"sleeps", sleeps},
                 {"timer", timer}};
    int provided;
    int level = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    double start = MPI_Wtime();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(argv[1], kinds[i].name) == 0)
            kinds[i].run((int)strtol(argv[2], NULL, 10));
    if (rank == 0)
        printf("loop_s=%.6f\n", MPI_Wtime() - start);
    MPI_Barrier(WORLD);
    MPI_Finalize();
    return 0;
}

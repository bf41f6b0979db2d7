/* Small loops for measuring what a tracer adds to a call: mpi_load MODE STEPS
 *
 *   mode          calls in each step, on each rank
 *   null          1    Send to MPI_PROC_NULL: the wrapper alone
 *   self          3    Irecv + Send + Wait, 8 bytes to oneself
 *   poll          2    Iprobe + Test, both of which find nothing
 *   pingpong      2    Send + Recv, 8 bytes; needs an even number of ranks
 *   halo          5.1  2 Irecv + 2 Isend + Waitall on a ring; an Allreduce every 10th step
 *   allreduce     1    Allreduce of one double
 *   unique        3    as self, but no tag comes twice, and sizes are random
 *   threads-null  1    null, shared among 4 threads
 *   threads-self  3    self, shared among 4 threads
 *   floor         1    no call: two reads of the cycle counter and one store
 *   region        1    VT_begin + VT_end; built with -DWITH_VT
 *   function      1    an empty function, for -finstrument-functions
 *
 * Rank 0 prints the calls of all ranks, the slowest rank's time for one call, and its own peak
 * memory. Nothing is warmed up: page faults and flushes are part of a tracer's cost. */
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_VT
#include <VT.h>
#endif

#define WORLD MPI_COMM_WORLD
enum { TAG = 1, TAG_LEFT, TAG_RIGHT, TAG_NEVER, HALO_DOUBLES = 64, THREADS = 4 };

static int rank, size;
static _Thread_local int own_tag = TAG;

/* Each loop returns the number of calls that this rank made. */

static long loop_null(long steps)
{
    double x = 0;
    for (long i = 0; i < steps; i++)
        MPI_Send(&x, 1, MPI_DOUBLE, MPI_PROC_NULL, TAG, WORLD);
    return steps;
}

static long loop_self(long steps)
{
    double out = 0, in;
    for (long i = 0; i < steps; i++) {
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_DOUBLE, rank, own_tag, WORLD, &request);
        MPI_Send(&out, 1, MPI_DOUBLE, rank, own_tag, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return 3 * steps;
}

static long loop_poll(long steps)
{
    double out = 0, in;
    int found;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_DOUBLE, rank, TAG, WORLD, &request);
    for (long i = 0; i < steps; i++) {
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_NEVER, WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Test(&request, &found, MPI_STATUS_IGNORE);
    }
    MPI_Send(&out, 1, MPI_DOUBLE, rank, TAG, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 2 * steps + 3;
}

static long loop_pingpong(long steps)
{
    double x = 0;
    int peer = rank ^ 1;
    for (long i = 0; i < steps; i++) {
        if (rank < peer)
            MPI_Send(&x, 1, MPI_DOUBLE, peer, TAG, WORLD);
        MPI_Recv(&x, 1, MPI_DOUBLE, peer, TAG, WORLD, MPI_STATUS_IGNORE);
        if (rank > peer)
            MPI_Send(&x, 1, MPI_DOUBLE, peer, TAG, WORLD);
    }
    return 2 * steps;
}

static long loop_halo(long steps)
{
    static double out[2][HALO_DOUBLES], in[2][HALO_DOUBLES];
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    for (long i = 0; i < steps; i++) {
        MPI_Request requests[4];
        MPI_Status statuses[4];
        MPI_Irecv(in[0], HALO_DOUBLES, MPI_DOUBLE, left, TAG_RIGHT, WORLD, &requests[0]);
        MPI_Irecv(in[1], HALO_DOUBLES, MPI_DOUBLE, right, TAG_LEFT, WORLD, &requests[1]);
        MPI_Isend(out[0], HALO_DOUBLES, MPI_DOUBLE, left, TAG_LEFT, WORLD, &requests[2]);
        MPI_Isend(out[1], HALO_DOUBLES, MPI_DOUBLE, right, TAG_RIGHT, WORLD, &requests[3]);
        MPI_Waitall(4, requests, statuses);
        if (i % 10 == 9) {
            double sum;
            MPI_Allreduce(in[0], &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
        }
    }
    return 5 * steps + steps / 10;
}

static long loop_allreduce(long steps)
{
    double x = 1, sum;
    for (long i = 0; i < steps; i++)
        MPI_Allreduce(&x, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return steps;
}

static long loop_unique(long steps)
{
    static char out[1024], in[1024];
    uint32_t random = 1;
    for (int tag = 0; tag < steps; tag++) {
        MPI_Request request;
        random = random * 1664525 + 1013904223;
        int bytes = (int)(random >> 22);
        MPI_Irecv(in, bytes, MPI_CHAR, rank, tag, WORLD, &request);
        MPI_Send(out, bytes, MPI_CHAR, rank, tag, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return 3 * steps;
}

static inline uint64_t read_counter(void)
{
#ifdef __aarch64__
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return __builtin_ia32_rdtsc();
#endif
}

static long loop_floor(long steps)
{
    static volatile uint64_t ring[4096][2];
    for (long i = 0; i < steps; i++) {
        ring[i % 4096][0] = read_counter();
        ring[i % 4096][1] = read_counter();
    }
    return ring[0][1] ? steps : 0;
}

#ifdef WITH_VT
static long loop_region(long steps)
{
    int region;
    VT_funcdef("step", VT_NOCLASS, &region);
    for (long i = 0; i < steps; i++) {
        VT_begin(region);
        VT_end(region);
    }
    return steps;
}
#endif

__attribute__((noinline)) static void empty_function(void)
{
    __asm__ volatile("");
}

static long loop_function(long steps)
{
    for (long i = 0; i < steps; i++)
        empty_function();
    return steps;
}

static const struct mode {
    const char *name;
    long (*loop)(long steps);
    int threaded;
} modes[] = {
    {"null", loop_null, 0},         {"self", loop_self, 0},
    {"poll", loop_poll, 0},         {"pingpong", loop_pingpong, 0},
    {"halo", loop_halo, 0},         {"allreduce", loop_allreduce, 0},
    {"unique", loop_unique, 0},     {"threads-null", loop_null, 1},
    {"threads-self", loop_self, 1}, {"floor", loop_floor, 0},
    {"function", loop_function, 0},
#ifdef WITH_VT
    {"region", loop_region, 0},
#endif
};

struct share {
    const struct mode *mode;
    long steps, calls;
    int tag;
    pthread_t thread;
};

static void *run_share(void *argument)
{
    struct share *share = argument;
    own_tag = share->tag;
    share->calls = share->mode->loop(share->steps);
    return NULL;
}

static long run_in_threads(const struct mode *mode, long steps)
{
    struct share shares[THREADS];
    long calls = 0;
    for (int i = 0; i < THREADS; i++) {
        shares[i] = (struct share){.mode = mode, .steps = steps / THREADS, .tag = i};
        if (pthread_create(&shares[i].thread, NULL, run_share, &shares[i]) != 0)
            abort();
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(shares[i].thread, NULL);
        calls += shares[i].calls;
    }
    return calls;
}

static const struct mode *find_mode(const char *name)
{
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(name, modes[i].name) == 0)
            return &modes[i];
    return NULL;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Unlike getrusage, this starts afresh at exec. It includes shared pages. */
static long peak_kib(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    long kib = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kib;
}

int main(int argc, char **argv)
{
    const struct mode *mode = argc == 3 ? find_mode(argv[1]) : NULL;
    long steps = mode ? strtol(argv[2], NULL, 10) : 0;
    if (steps < 1) {
        fputs("usage: mpi_load MODE STEPS\n", stderr);
        return 2;
    }
    int provided;
    if (mode->threaded)
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);

    MPI_Barrier(WORLD);
    double start = now();
    long calls = mode->threaded ? run_in_threads(mode, steps) : mode->loop(steps);
    double seconds = now() - start, slowest;

    MPI_Reduce(&seconds, &slowest, 1, MPI_DOUBLE, MPI_MAX, 0, WORLD);
    MPI_Finalize();
    if (rank == 0)
        printf("calls=%ld ns_per_call=%.1f peak_kib=%ld\n", calls * size,
               1e9 * slowest / (double)calls, peak_kib());
    return 0;
}

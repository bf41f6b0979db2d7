/* A job for things to happen to: fault_subject ENDING [STEPS]
 *
 * Ranks pass a value round a ring. Each keeps, in the file calls.RANK, how many of its
 * MPI_Sendrecv calls have returned, which no kill can falsify. After STEPS, the last rank ends as
 * ENDING says. "until-told" goes on until the file "stop" appears, and says so on the way with the
 * file "running"; "idle" does the same, slowly. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int rank, size;
static volatile long *returned;

static void open_count(void)
{
    char name[32];
    snprintf(name, sizeof name, "calls.%d", rank);
    int fd = open(name, O_RDWR | O_CREAT, 0644);
    if (fd < 0 || ftruncate(fd, sizeof(long)) != 0)
        exit(99);
    returned = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

/* Every step talks to itself, and some to the neighbours, so that a crowded machine keeps up. */
static long pass(long value, long step)
{
    int next = step % 500 ? rank : (rank + 1) % size;
    int previous = step % 500 ? rank : (rank + size - 1) % size;
    long got;
    MPI_Sendrecv(&value, 1, MPI_LONG, next, 0, &got, 1, MPI_LONG, previous, 0, /* @exchange */
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ++*returned;
    return got + 1;
}

static void scribble(unsigned seed)
{
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        unsigned long begin = strtoul(line, &rest, 16);
        unsigned long end = strtoul(rest + 1, &rest, 16);
        if (!strstr(line, "memfd:itac") || strncmp(rest, " rw", 3) != 0)
            continue;
        for (unsigned long at = begin; at < end; at++) // NOLINTNEXTLINE(performance-no-int-to-ptr)
            *(volatile char *)at = seed ? (char)(rand_r(&seed) >> 8) : 0;
    }
    if (maps)
        fclose(maps);
}

/* Once the file "stop" appears, takes more memory than it has been given. */
static void hog(void)
{
    enum { GIB = 1 << 30, PAGE = 4096 };
    while (access("stop", F_OK) != 0)
        usleep(10000);
    volatile char *memory = mmap(NULL, GIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long at = 0; at < GIB; at += PAGE)
        memory[at] = 1;
}

static void end_as(const char *ending)
{
    if (strcmp(ending, "segfault") == 0)
        raise(SIGSEGV);
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 7); /* @abort */
    if (strcmp(ending, "hog") == 0)
        hog();
    if (strcmp(ending, "exit") == 0)
        exit(5);
    if (strcmp(ending, "scribble") == 0 || strcmp(ending, "wipe") == 0)
        scribble(ending[0] == 's');
    if (strcmp(ending, "close-files") == 0)
        for (int fd = 3; fd < 1024; fd++) {
            char path[64];
            char target[64] = "";
            snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
            if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "itac"))
                dup2(STDOUT_FILENO, fd);
        }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    open_count();
    long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    int idle = strcmp(argv[1], "idle") == 0;
    long value = 0;
    for (long step = 0; step < steps; step++)
        value = pass(value, step);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == size - 1)
        end_as(argv[1]);
    if (rank == 0)
        close(open("running", O_WRONLY | O_CREAT, 0644));
    for (int stop = !idle && strcmp(argv[1], "until-told") != 0; !stop;) {
        for (long step = 0; step < (idle ? 1 : 1000); step++)
            pass(0, step);
        usleep(idle ? 50000 : 2000);
        stop = access("stop", F_OK) == 0;
        MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    for (long step = 0; step < steps; step++)
        value = pass(value, step);
    if (rank == 0)
        printf("value %ld\n", value);
    MPI_Finalize();
    return 0;
}

/* busy_threads THREADS [PAGES]: keeps threads busy for a while, and touches fresh pages. */
#include "self_timing.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void *work(void *unused)
{
    struct timed busy = {0};
    for (double end = WALL_NOW() + 0.7; WALL_NOW() < end;)
        BURN(busy, 0.001);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[16];
    long count = strtol(argv[1], NULL, 10), page = sysconf(_SC_PAGESIZE);
    long size = argc > 2 ? strtol(argv[2], NULL, 10) * page : page;
    for (long i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (long at = 0; at < size; at += page)
        memory[at] = 1;
    if (argc > 2)
        usleep(600000);
    return 0;
}

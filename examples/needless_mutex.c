/* Four threads hold a mutex while they work, though only the total is shared. -DMENDED takes it
 * for the total alone. docs/threads.md works through it. */
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 4, PIECES = 40, STEPS = 2000000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned long total;

__attribute__((noinline)) static unsigned long work_out(unsigned long seed)
{
    for (int step = 0; step < STEPS; step++)
        seed = (seed ^ (seed >> 7)) * 6364136223846793005UL + 1;
    return seed % 1000;
}

static void *worker(void *unused)
{
    for (int piece = 0; piece < PIECES; piece++) {
#ifndef MENDED
        pthread_mutex_lock(&mutex);
        total += work_out(piece);
#else
        unsigned long result = work_out(piece);
        pthread_mutex_lock(&mutex);
        total += result;
#endif
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%lu\n", total);
    return 0;
}

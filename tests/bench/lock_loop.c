/* Prints the nanoseconds of an uncontended lock and unlock, in a process that has threads. */
#include "self_timing.h"

#include <pthread.h>

enum { ROUNDS = 50, TURNS = 200000 };

static void *measure(void *best)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int round = 0; round < ROUNDS; round++) {
        double begin = WALL_NOW();
        for (int turn = 0; turn < TURNS; turn++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
        double each = (WALL_NOW() - begin) * 1e9 / TURNS;
        if (!round || each < *(double *)best)
            *(double *)best = each;
    }
    return NULL;
}

int main(void)
{
    double best;
    pthread_t thread;
    pthread_create(&thread, NULL, measure, &best);
    pthread_join(thread, NULL);
    printf("%.2f\n", best);
    return 0;
}

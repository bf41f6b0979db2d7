/* A thread waits for a mutex while the first one burns 0.3 s of CPU time. */
#include <pthread.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *wait_for_mutex(void *argument)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return argument;
}

__attribute__((noinline)) static void spin(void)
{
    while (clock() < CLOCKS_PER_SEC * 3 / 10)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, wait_for_mutex, NULL);
    spin();
    pthread_mutex_unlock(&mutex);
    return pthread_join(thread, NULL);
}

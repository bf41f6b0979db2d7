/* Fails if a sleep is interrupted, or if its own profiling timer or handler is tampered with. */
#include "self_timing.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t own_signals, other_signals;

static void count(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGPROF && info->si_code == SI_KERNEL)
        own_signals++;
    else
        other_signals++;
}

static void *wait_for_ever(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    while (!unused)
        pthread_cond_wait(&never, &mutex);
    return unused;
}

static int misreports_a_lock(void)
{
    pthread_mutexattr_t checking;
    pthread_mutex_t mutex;
    pthread_mutexattr_init(&checking);
    pthread_mutexattr_settype(&checking, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&mutex, &checking);
    errno = EDOM;
    return pthread_mutex_lock(&mutex) || pthread_mutex_lock(&mutex) != EDEADLK || errno != EDOM;
}

int main(void)
{
    struct timed busy = {0};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_sigaction = count, .sa_flags = SA_SIGINFO}, NULL);
    for (int i = 0; i < 50; i++) {
        BURN(busy, 0.003);
        if (usleep(1000) != 0 || poll(NULL, 0, 1) != 0)
            return 1;
    }
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, wait_for_ever, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    while (own_signals < 20)
        BURN(busy, 0.01);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    return other_signals ? 2 : result != PTHREAD_CANCELED ? 3 : misreports_a_lock() ? 4 : 0;
}

#include "aggregator/daemon/wake.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { STACK_SIZE = 1 << 20 }; /* the default can be more than ulimit -v leaves */

void start_thread(void *(*run)(void *))
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&thread, &attributes, run, NULL) != 0)
        _exit(1);
    pthread_attr_destroy(&attributes);
}

int wake_descriptor(void)
{
    static int fd;
    return fd = fd ?: eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void wake_main(void)
{
    eventfd_write(wake_descriptor(), 1);
}

// Makes the main thread wait in each kind of lock, and times that. A pool thread idles throughout.
#include "self_timing.h"

#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <semaphore.h>
#include <shared_mutex>
#include <thread>
#include <unistd.h>

static std::mutex mutex, guard, pool_guard;
static std::shared_mutex shared;
static std::condition_variable changed;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static sem_t taken, posted;
static bool ready;
static timed holds;

static void nap()
{
    usleep(150000);
}

static void helper()
{
    TIME(holds, mutex.lock());
    sem_post(&taken);
    nap();
    if (getenv("HANG"))
        raise(SIGKILL);
    shared.lock();
    mutex.unlock();
    nap();
    pthread_spin_lock(&spin);
    shared.unlock();
    nap();
    pthread_spin_unlock(&spin);
    nap();
    guard.lock();
    ready = true;
    guard.unlock();
    changed.notify_one();
    nap();
    sem_post(&posted);
    nap();
    pthread_barrier_wait(&barrier);
    nap();
}

static void idle()
{
    std::condition_variable never;
    std::unique_lock<std::mutex> lock(pool_guard);
    for (;;)
        never.wait(lock);
}

#define REPORT(name, statement)                                                                    \
    do {                                                                                           \
        timed wait = {};                                                                           \
        TIME(wait, statement);                                                                     \
        tell(name, wait);                                                                          \
    } while (0)

int main()
{
    pthread_spin_init(&spin, 0);
    pthread_barrier_init(&barrier, nullptr, 2);
    sem_init(&taken, 0, 0);
    sem_init(&posted, 0, 0);
    std::thread(idle).detach();
    std::unique_lock<std::mutex> lock(guard);
    std::thread other(helper);
    sem_wait(&taken);
    REPORT("mutex", mutex.lock());
    REPORT("rwlock", shared.lock_shared());
    REPORT("spinlock", pthread_spin_lock(&spin));
    REPORT("condition", while (!ready) changed.wait(lock));
    REPORT("semaphore", sem_wait(&posted));
    REPORT("barrier", pthread_barrier_wait(&barrier));
    REPORT("join", other.join());
    tell("holder", holds);
    fflush(stdout);
    return 0;
}

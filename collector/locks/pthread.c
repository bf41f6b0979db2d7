/* libVTlocks.so: times the waits in POSIX's locks, conditions, semaphores, barriers and joins.
 *
 * A lock is first tried. If that succeeds, all that is added is a note of who took it; unlocking
 * is not wrapped at all. */
#include "collector/locks/callers.h"
#include "collector/locks/holders.h"
#include "collector/waits.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)
#define UNPACK(...) __VA_ARGS__

typedef const struct timespec *deadline;

/* Each is (name, kind, the function that tries, type of the lock, more parameters, arguments). */
#define LOCKS(X)                                                                                   \
    X(pthread_mutex_lock, LOCK_MUTEX, pthread_mutex_trylock, pthread_mutex_t, (), ())              \
    X(pthread_mutex_timedlock, LOCK_MUTEX, pthread_mutex_trylock, pthread_mutex_t,                 \
      (, deadline until), (, until))                                                               \
    X(pthread_rwlock_rdlock, LOCK_READ_WRITE, pthread_rwlock_tryrdlock, pthread_rwlock_t, (), ())  \
    X(pthread_rwlock_wrlock, LOCK_READ_WRITE, pthread_rwlock_trywrlock, pthread_rwlock_t, (), ())  \
    X(pthread_rwlock_timedrdlock, LOCK_READ_WRITE, pthread_rwlock_tryrdlock, pthread_rwlock_t,     \
      (, deadline until), (, until))                                                               \
    X(pthread_rwlock_timedwrlock, LOCK_READ_WRITE, pthread_rwlock_trywrlock, pthread_rwlock_t,     \
      (, deadline until), (, until))                                                               \
    X(pthread_spin_lock, LOCK_SPIN, pthread_spin_trylock, pthread_spinlock_t, (), ())

#define TRIES(X)                                                                                   \
    X(pthread_mutex_trylock, pthread_mutex_t)                                                      \
    X(pthread_rwlock_tryrdlock, pthread_rwlock_t)                                                  \
    X(pthread_rwlock_trywrlock, pthread_rwlock_t)                                                  \
    X(pthread_spin_trylock, pthread_spinlock_t)

/* Each is (name, more parameters, arguments). */
#if __GLIBC_PREREQ(2, 30)
#define NEWER_CONDITIONS(X)                                                                        \
    X(pthread_cond_clockwait, (, clockid_t clock, deadline until), (, clock, until))
#else
#define NEWER_CONDITIONS(X)
#endif
#define CONDITIONS(X)                                                                              \
    X(pthread_cond_wait, (), ())                                                                   \
    X(pthread_cond_timedwait, (, deadline until), (, until))                                       \
    NEWER_CONDITIONS(X)

#define ALL(X)                                                                                     \
    LOCKS(X)                                                                                       \
    TRIES(X)                                                                                       \
    CONDITIONS(X) X(sem_wait) X(sem_timedwait) X(pthread_barrier_wait) X(pthread_join) X(syscall)

#define DECLARE_NEXT(name, ...) static __typeof__(name) *next_##name;
ALL(DECLARE_NEXT)

static const struct wait_recorder *recorder;

/* Conditions have an older form too, which dlsym may prefer. */
static void *find_next(const char *name)
{
    void *newer = strstr(name, "_cond_") ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL;
    return newer ?: dlsym(RTLD_NEXT, name);
}

/* dlsym may allocate, and an allocator may lock. Until it returns, C11's twins stand in. */
static int try_early(pthread_mutex_t *mutex)
{
    return mtx_trylock((mtx_t *)mutex) == thrd_success ? 0 : EBUSY;
}

static int lock_early(pthread_mutex_t *mutex)
{
    return mtx_lock((mtx_t *)mutex) == thrd_success ? 0 : EINVAL;
}

/* Other libraries' constructors may come here before this one's turn. */
__attribute__((constructor, noinline)) static void find_all_next(void)
{
    int saved_errno = errno;
    next_pthread_mutex_trylock = next_pthread_mutex_trylock ?: try_early;
    next_pthread_mutex_lock = next_pthread_mutex_lock ?: lock_early;
#define FIND_NEXT(name, ...) next_##name = find_next(#name);
    ALL(FIND_NEXT)
    recorder = dlsym(RTLD_DEFAULT, WAIT_RECORDER_NAME);
    dlerror();
    callers_learn();
    errno = saved_errno;
}

#define NEXT(name) (LIKELY(next_##name) ? next_##name : (find_all_next(), next_##name))

static struct wait begin_wait(enum lock_kind kind, const void *caller, const void *holder)
{
    if (!recorder || !recorder->is_recording())
        return (struct wait){0};
    if (kind == LOCK_MUTEX)
        callers_never_wait();
    uint64_t since = recorder->ticks();
    return recorder->begin(kind, callers_find(caller), holder, since);
}

static void end_wait(struct wait *wait)
{
    if (wait->entry)
        recorder->end(wait);
}

/* Until the end of the block, however it is left. */
#define WAITING(kind, caller, holder)                                                              \
    __attribute__((cleanup(end_wait), unused)) struct wait wait = begin_wait(kind, caller, holder)

ALWAYS_INLINE int note_if_taken(int result, const volatile void *lock, const void *caller)
{
    if (LIKELY(result == 0 || result == EOWNERDEAD))
        holder_note(lock, caller);
    return result;
}

#define WRAP_LOCK(name, kind, try, type, parameters, arguments)                                    \
    __attribute__((noinline)) static int wait_in_##name(const void *caller,                        \
                                                        type *lock UNPACK parameters)              \
    {                                                                                              \
        WAITING(kind, caller, holder_of(lock));                                                    \
        return note_if_taken(NEXT(name)(lock UNPACK arguments), lock, caller);                     \
    }                                                                                              \
    EXPORTED int name(type *lock UNPACK parameters)                                                \
    {                                                                                              \
        int result = NEXT(try)(lock);                                                              \
        if (LIKELY(result == 0 || result == EOWNERDEAD))                                           \
            return note_if_taken(result, lock, CALLER);                                            \
        return wait_in_##name(CALLER, lock UNPACK arguments);                                      \
    }
LOCKS(WRAP_LOCK)

#define WRAP_TRY(name, type)                                                                       \
    EXPORTED int name(type *lock)                                                                  \
    {                                                                                              \
        return note_if_taken(NEXT(name)(lock), lock, CALLER);                                      \
    }
TRIES(WRAP_TRY)

/* The mutex is taken again on the way out, on behalf of whoever had taken it before. */
#define WRAP_CONDITION(name, parameters, arguments)                                                \
    EXPORTED int name(pthread_cond_t *condition, pthread_mutex_t *mutex UNPACK parameters)         \
    {                                                                                              \
        const void *holder = holder_of(mutex);                                                     \
        WAITING(LOCK_CONDITION, CALLER, NULL);                                                     \
        int result = NEXT(name)(condition, mutex UNPACK arguments);                                \
        holder_note(mutex, holder);                                                                \
        return result;                                                                             \
    }
CONDITIONS(WRAP_CONDITION)

static bool is_posted(sem_t *semaphore)
{
    int value = 0;
    return sem_getvalue(semaphore, &value) == 0 && value > 0;
}

EXPORTED int sem_wait(sem_t *semaphore)
{
    if (is_posted(semaphore))
        return NEXT(sem_wait)(semaphore);
    WAITING(LOCK_SEMAPHORE, CALLER, NULL);
    return NEXT(sem_wait)(semaphore);
}

EXPORTED int sem_timedwait(sem_t *semaphore, deadline until)
{
    if (is_posted(semaphore))
        return NEXT(sem_timedwait)(semaphore, until);
    WAITING(LOCK_SEMAPHORE, CALLER, NULL);
    return NEXT(sem_timedwait)(semaphore, until);
}

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    WAITING(LOCK_BARRIER, CALLER, NULL);
    return NEXT(pthread_barrier_wait)(barrier);
}

EXPORTED int pthread_join(pthread_t thread, void **result)
{
    WAITING(LOCK_JOIN, CALLER, NULL);
    return NEXT(pthread_join)(thread, result);
}

/* TBB's workers go to sleep on a bare futex. */
EXPORTED long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number != SYS_futex || (words[1] & FUTEX_CMD_MASK) != FUTEX_WAIT || !caller_is_tbb(CALLER))
        return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    WAITING(LOCK_IDLE_WORKER, CALLER, NULL);
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

#include "aggregator/daemon/watch.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* PIDFD_GET_INFO, of Linux 6.15: the exit status of a process that is not our child. */
struct exit_query {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t status;
};
#define QUERY_EXIT _IOWR(0xFF, 11, struct exit_query)
enum { WANT_EXIT = 1 << 3 };

static int pidfds[CHUNK_LIMIT]; /* plus one */

static void note_death(struct traced_process *process)
{
    struct process_exit *exit = &node.notes->exits[process->chunk];
    uint64_t none = 0;
    __atomic_compare_exchange_n(&exit->time, &none, node_ticks(), false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    if (!atomic_exchange(&process->dead, true))
        arena_ring_doorbell(node.header);
}

/* Which rank died first is told by when we wake, and on a busy node a thread that asks for short
 * time slices wakes sooner (Linux 6.12). */
static void ask_for_quick_wakeups(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline, period;
    } attributes = {
        .size = sizeof attributes, .nice = getpriority(PRIO_PROCESS, 0), .slice_ns = 100000};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *await_death(void *watched)
{
    struct traced_process *process = watched;
    struct flock lock = chunk_lock(process->chunk);
    ask_for_quick_wakeups();
    if (TEMP_FAILURE_RETRY(fcntl(node.arena, F_OFD_SETLKW, &lock)) == 0)
        note_death(process);
    return NULL;
}

void watch_process(struct traced_process *process)
{
    struct stat own_namespace;
    if (!node.notes->exits[process->chunk].time)
        node.notes->exits[process->chunk].status = -1;
    if (stat("/proc/self/ns/pid", &own_namespace) == 0 &&
        own_namespace.st_ino == process->shared->pid_namespace) {
        pid_t pid = (pid_t)process->shared->state.pid;
        int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
        /* While it holds its lock, the pid is still its own. */
        if (chunk_owner_lives(node.arena, process->chunk)) {
            process->pid = pid;
            pidfds[process->chunk] = pidfd + 1;
        } else if (pidfd >= 0) {
            close(pidfd);
        }
    }
    pthread_t watcher;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MAX(PTHREAD_STACK_MIN, 64 << 10));
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_create(&watcher, &attributes, await_death, process);
    pthread_attr_destroy(&attributes);
}

void watch_check(struct traced_process *process)
{
    if (!process->dead && !chunk_owner_lives(node.arena, process->chunk))
        note_death(process);
}

static void ask_kernel(uint32_t chunk)
{
    struct exit_query query = {.mask = WANT_EXIT};
    int pidfd = pidfds[chunk] - 1;
    if (pidfd < 0)
        return;
    bool answers = ioctl(pidfd, QUERY_EXIT, &query) == 0;
    if (answers && !(query.mask & WANT_EXIT)) {
        poll(&(struct pollfd){pidfd, 0, 0}, 1, 5); /* until its parent has reaped it */
        query.mask = WANT_EXIT;
        answers = ioctl(pidfd, QUERY_EXIT, &query) == 0;
    }
    if (answers && !(query.mask & WANT_EXIT))
        return;
    if (answers)
        node.notes->exits[chunk].status = query.status;
    close(pidfd);
    pidfds[chunk] = 0;
}

static bool shares_task(const struct traced_process *process)
{
    for (size_t i = 0; i < node.process_count; i++)
        if (node.processes[i] != process &&
            node.processes[i]->shared->state.task == process->shared->state.task)
            return true;
    return false;
}

/* What the host saw end is the process itself, or a script around nothing else. */
static const struct task_ending *host_word(const struct traced_process *process)
{
    int32_t task = process->shared->state.task;
    const struct task_ending *ending = &node.notes->tasks[(uint32_t)task % TASK_SLOTS];
    if (task >= 0 && ending->monotonic_ns && ending->task == task && !shares_task(process))
        return ending;
    ending = &node.notes->tasks[WHOLE_COMMAND_SLOT];
    return ending->monotonic_ns && node.process_count == 1 && process->shared->state.world_size == 1
               ? ending
               : NULL;
}

static uint64_t ticks_at(int64_t monotonic_ns)
{
    double rate = node.notes->ticks_per_second ? (double)node.notes->ticks_per_second : 1e9;
    double ago = (double)(clock_ns(CLOCK_MONOTONIC) - monotonic_ns) / NS_PER_SECOND;
    return node_ticks() - (uint64_t)(MAX(ago, 0) * rate);
}

struct process_exit watch_exit_of(const struct traced_process *process)
{
    const struct process_chunk *shared = process->shared;
    if (!process->dead && shared->left != 1)
        return (struct process_exit){.status = -1};
    if (process->dead)
        ask_kernel(process->chunk);
    struct process_exit exit = node.notes->exits[process->chunk];
    const struct task_ending *ending = host_word(process);
    if (exit.status == -1 && (shared->state.flags & PROCESS_EXITING))
        exit.status = W_EXITCODE(shared->exit_code & 0xff, 0);
    if (exit.status == -1 && ending && (ending->status || shared->state.finalize_end))
        exit.status = ending->status;
    /* An aggregator that took over, or was stopped, saw the death late. */
    exit.time = exit.time ?: node_ticks();
    if (ending)
        exit.time = MIN(exit.time, MAX(ticks_at(ending->monotonic_ns), shared->state.finalize_end));
    return exit;
}

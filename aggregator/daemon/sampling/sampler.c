/* The sampler's thread, and the requests by which the drain thread keeps it informed. */
#include "aggregator/daemon/sampling/sampler.h"

#include "aggregator/daemon/wake.h"
#include "aggregator/spawn.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define FINISH_WAIT_NS (2 * NS_PER_SECOND)
#define LONGEST_FLUSH_NS (16 * NS_PER_SECOND)

struct request {
    enum { PROCESS_STARTED, PROCESS_ENDED, LOCKS_FOUND, FINISH } what;
    const struct traced_process *process;
    uint32_t chunk;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct request) requests;
static int doorbell = -1, watched;
static _Atomic uint32_t finished;

static ARRAY(struct target *) targets;
static struct counter_set *node_counters;
static pid_t host; /* whose static programs are to be adopted; 0 for none */
static int64_t began, next_reading, next_search;

bool sampling_is_detailed(void)
{
    return node.settings.modes & (MODE_HOTSPOTS | MODE_LOCKS);
}

void sampler_watch(int fd, struct sampled_thread *thread)
{
    epoll_ctl(watched, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = thread}});
}

/* Often while a job is young, so that short runs are seen in detail and long ones stay small. */
static int64_t reading_interval(int64_t now)
{
    if (sampling_is_detailed())
        return MIN(MAX((now - began) / 500, 40 * NS_PER_MS), NS_PER_SECOND / 2);
    return MIN(MAX((now - began) / 20, 100 * NS_PER_MS), NS_PER_SECOND);
}

static void start_target(const struct traced_process *process)
{
    struct target *target = *ARRAY_ADD(targets) = allocate(1, sizeof *target);
    target->process = process;
    target->pid = target->space.pid = process->pid;
    target->started = target->flushed = clock_ns(CLOCK_MONOTONIC);
    if (!target->pid || clock_getcpuclockid(target->pid, &target->usage.clock) != 0) {
        if (!process->dead)
            fail(&target->refusal, "the program runs in a PID namespace of its own");
        target->pid = target->space.pid = 0;
        return;
    }
    space_read(&target->space); /* first, since opening an event can take longer than it lives */
    target->counters = counters_open(target->pid);
    threads_start(target);
    space_read(&target->space);
    node_counters = node_counters ?: counters_open(0);
    next_reading = MIN(next_reading, target->started + reading_interval(target->started));
}

static void take_samples(struct target *target)
{
    threads_take_notices(target);
    ARRAY_EACH (thread, target->threads)
        samples_take(*thread);
}

/* Returns whether it has run since it was last read. */
static bool read_target(struct target *target, bool last)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    take_samples(target);
    locks_read(target, now);
    if (target->counters)
        counters_read(target->counters, now, last);
    return target->pid && threads_read(target, now);
}

static void flush_target(struct target *target)
{
    samples_flush(target);
    threads_flush(target);
    locks_flush(target);
    if (target->counters)
        counters_flush(target->counters, target->process->chunk);
    target->flushed = target->usage.read_at;
}

static void end_target(size_t index)
{
    struct target *target = targets.items[index];
    targets.items[index] = targets.items[--targets.count];
    read_target(target, true);
    ARRAY_EACH (thread, target->threads)
        thread_end(*thread);
    flush_target(target);
    locks_close(target);
    if (target->counters)
        counters_close(target->counters);
    ARRAY_FREE(target->threads);
    ARRAY_FREE(target->space.mappings);
    free(target);
}

static void read_all(int64_t now)
{
    bool any_ran = false, any_flushed = false;
    ARRAY_EACH (each, targets) {
        struct target *target = *each;
        any_ran |= read_target(target, false);
        int64_t wanted = MIN(MAX((now - target->started) / 8, NS_PER_SECOND), LONGEST_FLUSH_NS);
        if (target->pid && now - target->flushed >= wanted) {
            flush_target(target);
            any_flushed = true;
        }
    }
    if (node_counters && targets.count)
        counters_read(node_counters, now, false);
    if (any_flushed)
        counters_flush(node_counters, OWNER_NODE);
    next_reading = now + MAX(reading_interval(now), any_ran ? 0 : 250 * NS_PER_MS);
    if (!targets.count)
        next_reading = INT64_MAX;
}

/* Returns false once the work is over. */
static bool serve_requests(void)
{
    bool goes_on = true;
    eventfd_read(doorbell, &(eventfd_t){0});
    pthread_mutex_lock(&lock);
    __typeof__(requests) taken = requests;
    memset(&requests, 0, sizeof requests);
    pthread_mutex_unlock(&lock);
    ARRAY_EACH (request, taken) {
        goes_on &= request->what != FINISH;
        if (request->what == PROCESS_STARTED)
            start_target(request->process);
        for (size_t i = targets.count; i--;) {
            bool is_meant = targets.items[i]->process == request->process;
            if (is_meant && request->what == LOCKS_FOUND)
                locks_open(targets.items[i], request->chunk);
            if ((is_meant && request->what == PROCESS_ENDED) || request->what == FINISH)
                end_target(i);
        }
    }
    ARRAY_FREE(taken);
    return goes_on;
}

/* Returns whether there are requests. */
static bool await_events(void)
{
    struct epoll_event events[64];
    int64_t wait = MIN(next_reading, next_search) - clock_ns(CLOCK_MONOTONIC);
    int count = epoll_wait(watched, events, COUNT_OF(events),
                           (int)MIN(MAX(wait / NS_PER_MS + 1, 0), INT_MAX));
    bool asked = false, overrun = false;
    for (int i = 0; i < count; i++) {
        struct sampled_thread *thread = events[i].data.ptr;
        asked |= !thread;
        if (!thread)
            continue;
        threads_take_notices(thread->target);
        samples_take(thread);
        overrun |= !thread->target->usage.allowance;
        if (events[i].events & EPOLLHUP) {
            thread_end(thread);
            adopted_release();
        }
    }
    if (overrun) /* so that not every new thread has to wake us */
        sleep_ns(2 * NS_PER_MS);
    return asked;
}

/* A machine's first event takes milliseconds to open. Let it be this one, not a rank's. */
static void *warm_up(void *unused)
{
    struct perf_event_attr nothing = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    event_open(nothing, getpid(), false);
    return unused;
}

static void *run(void *unused)
{
    began = clock_ns(CLOCK_MONOTONIC);
    next_reading = INT64_MAX;
    next_search = host ? began : INT64_MAX;
    while (!await_events() || serve_requests()) {
        int64_t now = clock_ns(CLOCK_MONOTONIC);
        if (now >= next_reading)
            read_all(now);
        if (now >= next_search) {
            adopt_static_programs(host);
            adopted_release();
            next_search = now + MIN(MAX((now - began) / 4, 5 * NS_PER_MS), NS_PER_SECOND);
        }
    }
    adopted_release();
    if (node_counters) {
        counters_read(node_counters, clock_ns(CLOCK_MONOTONIC), true);
        counters_flush(node_counters, OWNER_NODE);
    }
    finished = 1;
    futex_wake(&finished);
    return unused;
}

static void ask(struct request request)
{
    if (doorbell < 0)
        return;
    pthread_mutex_lock(&lock);
    *ARRAY_ADD(requests) = request;
    pthread_mutex_unlock(&lock);
    eventfd_write(doorbell, 1);
}

static void start(bool hosted)
{
    unsigned modes = node.settings.modes;
    if (!modes || ((modes & MODE_PROFILE) && !sampling_is_detailed()) || node.resumed)
        return;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct ucred peer;
    if (hosted && sampling_is_detailed() &&
        getsockopt(CONTROL_FD, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
        host = peer.pid;
    watched = epoll_create1(EPOLL_CLOEXEC);
    doorbell = watched < 0 ? -1 : eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (doorbell < 0)
        return;
    sampler_watch(doorbell, NULL);
    if (sample_period_ns())
        start_thread(warm_up);
    start_thread(run);
}

static void process_started(const struct traced_process *process)
{
    ask((struct request){PROCESS_STARTED, process, 0});
}

static void process_ended(const struct traced_process *process, struct buffer *out)
{
    (void)out;
    ask((struct request){PROCESS_ENDED, process, 0});
}

static void chunk_found(const struct traced_process *process, uint32_t chunk, uint32_t subject)
{
    if (subject == EXTRA_LOCKS)
        ask((struct request){LOCKS_FOUND, process, chunk});
}

static void finish(struct buffer *out)
{
    ask((struct request){FINISH, NULL, 0});
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + FINISH_WAIT_NS;
    for (int64_t left;
         doorbell >= 0 && !finished && (left = deadline - clock_ns(CLOCK_MONOTONIC)) > 0;)
        futex_wait(&finished, 0, left);
    drafts_collect(out);
}

AGGREGATOR_PART(sampling, .start = start, .process_started = process_started,
                .process_ended = process_ended, .chunk_found = chunk_found, .tick = drafts_collect,
                .finish = finish)

#include "collector/thread.h"

#include "collector/attach.h"
#include "collector/nesting.h"
#include "collector/sites.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

__thread struct thread *current_thread __attribute__((tls_model("initial-exec")));

static __thread bool refused __attribute__((tls_model("initial-exec")));
static struct thread *threads;
static pthread_key_t ending_key;

/* Full rings while half of the node's budget lasts, and then ever smaller ones. */
static uint32_t ring_capacity(void)
{
    uint64_t budget = process.settings->aggregator_memory / 2;
    uint64_t used = process.arena->ring_bytes;
    uint32_t capacity = process.settings->modes & MODE_PROFILE ? 4
                        : used < budget / 4 * 3                ? RING_RECORDS_LIMIT
                        : used < budget                        ? RING_RECORDS_LIMIT / 8
                                                               : RING_RECORDS_LIMIT / 64;
    process.arena->ring_bytes += capacity * sizeof(struct record);
    return capacity;
}

static struct thread *create(void)
{
    struct thread *thread = calloc(1, sizeof *thread);
    uint32_t capacity = ring_capacity();
    uint32_t chunk;
    if (thread && sites_start(thread))
        thread->shared =
            attach_claim(sizeof *thread->shared + capacity * sizeof(struct record), &chunk);
    if (!thread || !thread->shared) {
        attach_warn("cannot set up shared memory for a thread: %m; its calls are not counted");
        process.state.flags |= PROCESS_THREADS_MISSED;
        process_publish();
        if (thread)
            free((void *)thread->site_table);
        free(thread);
        return NULL;
    }
    thread->ring_mask = capacity - 1;
    thread->level = thread->levels;
    thread->no_site = (struct site){.flags = SITE_HIDDEN, .shared = &thread->no_totals};
    thread->shared->header.process = process.chunk;
    thread->shared->header.capacity = capacity;
    thread->shared->header.type = CHUNK_STREAM;
    thread->next = threads;
    return threads = thread;
}

static void release(void *ending)
{
    struct thread *thread = ending;
    if (process.phase == PHASE_OFF)
        return;
    thread_close_all(ticks());
    current_thread = NULL;
    pthread_mutex_lock(&process.lock);
    thread->open = thread->fortran = NULL;
    thread->in_use = false;
    pthread_mutex_unlock(&process.lock);
}

struct thread *thread_get(void)
{
    if (current_thread || refused || process.phase != PHASE_RECORDING)
        return current_thread;
    int saved_errno = errno;
    refused = true; /* also while we are at it, should malloc be instrumented */
    pthread_mutex_lock(&process.lock);
    if (!threads)
        pthread_key_create(&ending_key, release);
    struct thread *thread = threads;
    while (thread && thread->in_use)
        thread = thread->next;
    thread = thread ?: create();
    if (thread) {
        thread->in_use = true;
        thread->shared->state.thread_id = (uint32_t)syscall(SYS_gettid);
        pthread_setspecific(ending_key, thread);
    }
    pthread_mutex_unlock(&process.lock);
    refused = !thread;
    errno = saved_errno;
    return current_thread = thread;
}

struct record *thread_make_room(struct thread *thread)
{
    int saved_errno = errno;
    struct ring_ends *ends = &thread->shared->ends;
    uint64_t capacity = thread->ring_mask + 1;
    uint64_t room = ring_room(ends, thread->head, capacity);
    if (room && room <= capacity / 2)
        arena_ring_doorbell(process.arena);
    if (!room && attach_await_room(ends, thread->head, capacity, 1))
        room = ring_room(ends, thread->head, capacity);
    errno = saved_errno;
    /* After a loss, the rest of that call is dropped too, and the next begins with the gap. */
    if (!room || (thread->pending & PENDING_GAP)) {
        thread->shared->state.dropped = ++thread->dropped;
        thread->pending |= PENDING_GAP;
        thread->gap_cause = GAP_DROPPED;
        return &thread->no_record;
    }
    thread->checkpoint = thread->head + MIN(room, capacity / 4);
    return &thread->shared->records[thread->head++ & thread->ring_mask];
}

static void put_polls(struct thread *thread)
{
    const struct poll_run *run = &thread->polls;
    thread->shared->polls.site_count = 0;
    for (unsigned i = 0; i < thread->poll_count; i++) {
        struct site *site = thread->poll_sites[i];
        site->polling = false;
        thread_put(thread, poll_record(run, i, &site->totals));
    }
    thread->poll_count = 0;
}

void thread_settle(struct thread *thread, uint64_t now)
{
    if (thread->pending & PENDING_POLLS) {
        thread->pending &= ~(unsigned)PENDING_POLLS;
        put_polls(thread);
    }
    if (thread->pending & PENDING_GAP) {
        thread->pending &= ~(unsigned)PENDING_GAP;
        uint64_t time =
            thread->pending & PENDING_ENTERS ? nesting_first_unentered(thread, now) : now;
        thread_put(thread,
                   (struct record){
                       .begin = time, .end = time, .kind = EVENT_GAP, .tag = thread->gap_cause});
    }
    if (thread->pending & PENDING_ENTERS) {
        thread->pending &= ~(unsigned)PENDING_ENTERS;
        nesting_put_enters(thread);
    }
}

void thread_close_all(uint64_t now)
{
    struct thread *thread = current_thread;
    if (!thread)
        return;
    thread->levels_beyond = 0;
    while (thread->level > thread->levels)
        nesting_close_level(thread, now);
    if (thread->pending & PENDING_POLLS)
        thread_settle(thread, now);
}

void threads_restore_shared(void)
{
    for (struct thread *thread = threads; thread; thread = thread->next) {
        struct stream_state *state = &thread->shared->state;
        memcpy(state->sent, thread->sent, sizeof state->sent);
        state->received = thread->received;
        state->dropped = thread->dropped;
        sites_restore_shared(thread);
        ring_publish(&thread->shared->ends, thread->head);
    }
}

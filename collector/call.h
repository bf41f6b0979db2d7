/* The hot path: one MPI call from its wrapper's first line to its last. A shape goes
 *
 *     if (!call_open(&call, frame)) return forward(frame);
 *     call_await(...);  call_begin(&call);  result = forward...;  call_end(&call);
 *     call_put(...) for each thing that it did;  call_close(&call);
 *
 * Bookkeeping goes on for calls that are filtered or paused; only counting and putting do not. */
#pragma once

#include "collector/library.h"
#include "collector/nesting.h"
#include "collector/sites.h"

struct call {
    struct thread *thread;
    const struct frame *frame;
    struct site *site;
    uint64_t begin, end;
    uint32_t awaited;
    uint8_t flags; /* for its next record */
    bool shown;
    bool unusual; /* nested or restricted */
};

/* The slow paths take and give values, so that a shape can keep its `struct call` in registers. */
struct opening {
    struct site *site; /* NULL if the call is not the program's */
    bool unusual;
};
struct ending {
    uint64_t nested; /* time inside it that was not its own */
    bool closes;     /* it is in the trace as a level, which its first record ends */
    bool shown;
};
struct opening call_open_slowly(const struct frame *frame);
struct ending call_end_slowly(struct thread *thread, const struct frame *frame, struct site *site,
                              uint64_t begin, uint64_t end);
void call_join_polls(struct thread *thread, struct site *site, uint64_t begin, uint64_t end);
uint64_t type_size_slowly(struct thread *thread, word type);

/* Whether this is the C call that the thread's Fortran call stands for. */
ALWAYS_INLINE bool is_fortran_callee(const struct thread *thread, const struct frame *frame)
{
    return thread->fortran && !thread->fortran_seen &&
           (thread->fortran_function == frame->entry->function ||
            thread->fortran_twin == frame->entry->function);
}

ALWAYS_INLINE bool call_open(struct call *call, const struct frame *frame)
{
    struct thread *thread = current_thread;
    struct opening opening = {NULL, false};
    if (LIKELY(thread) && LIKELY(!thread->open && !process.restricted)) {
        const struct frame *origin =
            UNLIKELY(is_fortran_callee(thread, frame)) ? thread->fortran : frame;
        struct site *site =
            site_known(thread, (word)origin->return_address, origin->entry->function);
        if (LIKELY(site && !(site->flags & SITE_INDIRECT))) {
            opening.site = site;
            if (origin != frame)
                thread->fortran_seen = true;
        }
    }
    if (UNLIKELY(!opening.site)) {
        opening = call_open_slowly(frame);
        thread = current_thread;
    }
    *call = (struct call){
        .thread = thread, .frame = frame, .site = opening.site, .unusual = opening.unusual};
    return opening.site;
}

/* Says what the call is about to wait for, in case it never returns. */
ALWAYS_INLINE void call_await(struct call *call, struct awaited awaited)
{
    if (call->awaited < AWAITED_LIMIT)
        call->thread->shared->state.awaited[call->awaited] = awaited;
    call->awaited++;
}

ALWAYS_INLINE void call_begin(struct call *call)
{
    struct thread *thread = call->thread;
    struct stream_state *state = &thread->shared->state;
    thread->open = call->frame;
    thread->open_site = call->site;
    thread->open_return = call->frame->return_address;
    state->awaited_count = call->awaited;
    state->call_site = call->site->id;
    state->call_begin = thread->open_begin = call->begin = ticks();
    state->call_end = 0;
}

ALWAYS_INLINE struct ending call_stop_clock(struct call *call)
{
    struct thread *thread = call->thread;
    thread->shared->state.call_end = call->end = ticks();
    if (UNLIKELY(call->unusual || thread->nested_calls || thread->open != call->frame))
        return call_end_slowly(thread, call->frame, call->site, call->begin, call->end);
    thread->open = NULL;
    thread->level->nested += call->end - call->begin;
    return (struct ending){0, false, !(call->site->flags & SITE_HIDDEN)};
}

ALWAYS_INLINE void call_count(struct call *call, struct ending ending)
{
    uint64_t own_time = call->end - call->begin - ending.nested;
    call->shown = ending.shown;
    if (UNLIKELY(ending.closes)) {
        call->begin = call->end;
        call->flags = EVENT_CLOSES;
    }
    /* A hidden call must not fall into the count of its site's run of polls. */
    if (UNLIKELY(call->thread->pending) && (call->shown || call->site->polling))
        thread_settle(call->thread, call->begin);
    site_count_call(call->site, own_time);
    if (!call->shown)
        site_count_filtered(call->site);
}

ALWAYS_INLINE void call_end(struct call *call)
{
    call_count(call, call_stop_clock(call));
}

/* `what` has the kind and the fields that it names. */
ALWAYS_INLINE void call_put(struct call *call, struct record what)
{
    if (what.kind == EVENT_COLLECTIVE)
        call->thread->shared->state.last_collective =
            (struct collective_place){what.comm, what.number};
    if (!call->shown)
        return;
    what.begin = call->begin;
    what.end = call->end;
    what.site = call->site->id;
    what.flags = call->flags;
    call->flags = EVENT_CONTINUES;
    thread_put(call->thread, what);
}

ALWAYS_INLINE void call_close(struct call *call)
{
    if (call->flags != EVENT_CONTINUES)
        call_put(call, (struct record){.kind = EVENT_CALL});
}

/* In place of call_end and call_close, for a poll that found nothing. */
ALWAYS_INLINE void call_end_failed_poll(struct call *call)
{
    struct thread *thread = call->thread;
    struct site *site = call->site;
    struct ending ending = call_stop_clock(call);
    if (UNLIKELY(!ending.shown || ending.closes)) {
        call_count(call, ending);
        call_close(call);
        return;
    }
    if (UNLIKELY(!site->polling || call->end > thread->poll_deadline))
        call_join_polls(thread, site, call->begin, call->end);
    site_count_call(site, call->end - call->begin);
    thread->shared->polls.end = thread->polls.end = call->end;
    thread->poll_deadline = MIN(call->end + process.poll_gap_ticks, thread->poll_latest_deadline);
}

ALWAYS_INLINE bool call_is_counted(const struct call *call)
{
    return call->site != &call->thread->no_site;
}

ALWAYS_INLINE void site_count_bytes(struct site *site, uint64_t bytes)
{
    site->shared->bytes = site->totals.bytes += bytes;
}

ALWAYS_INLINE void call_count_sent(const struct call *call, uint64_t bytes)
{
    if (UNLIKELY(!call_is_counted(call)))
        return;
    unsigned class = size_class(bytes);
    struct size_total *total = &call->thread->sent[class];
    struct size_total *shared = &call->thread->shared->state.sent[class];
    shared->messages = ++total->messages;
    shared->bytes = total->bytes += bytes;
    site_count_bytes(call->site, bytes);
}

/* `poster` is the site that posted the receive. */
ALWAYS_INLINE void call_count_received(const struct call *call, struct site *poster, uint64_t bytes)
{
    if (UNLIKELY(!call_is_counted(call)))
        return;
    struct size_total *total = &call->thread->received;
    struct size_total *shared = &call->thread->shared->state.received;
    shared->messages = ++total->messages;
    shared->bytes = total->bytes += bytes;
    site_count_bytes(poster, bytes);
}

/* Only after MPI has accepted the type: asking about a bad one would raise an error. */
ALWAYS_INLINE uint64_t call_bytes(const struct call *call, int64_t count, word type)
{
    if (count <= 0)
        return 0;
    const struct cached_handle *cached = cache_slot(call->thread->types, type);
    bool known = cached->handle == type && cached->epoch == process.type_epoch;
    return (uint64_t)count * (LIKELY(known) ? cached->value : type_size_slowly(call->thread, type));
}

/* For the usual pair of arguments. */
ALWAYS_INLINE uint64_t call_buffer_bytes(const struct call *call, unsigned count, unsigned type)
{
    return call_bytes(call, count_argument(call->frame, count), handle_argument(call->frame, type));
}

ALWAYS_INLINE int32_t peer_of(int rank)
{
    return LIKELY(rank >= 0)            ? rank
           : rank == mpi.abi.any_source ? PEER_ANY
           : rank == mpi.abi.root       ? PEER_SELF
                                        : PEER_NONE;
}

ALWAYS_INLINE int32_t tag_of(int tag)
{
    return tag >= 0 ? tag : TAG_ANY;
}

/* Times a call that needs nothing before it, and leaves it to be closed. */
ALWAYS_INLINE word call_through(struct call *call)
{
    call_begin(call);
    word result = forward(call->frame);
    call_end(call);
    return result;
}

ALWAYS_INLINE bool succeeded(word result)
{
    return LIKELY((int)result == 0);
}

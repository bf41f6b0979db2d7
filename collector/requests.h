/* The process's open requests, by handle. Handles are not unique: MPI may give one to many sends
 * that are complete already, or give it to another thread before our wrapper has returned. So the
 * table keeps every use, newest first, and a call takes the newest that is older than itself. */
#pragma once

#include "collector/comms.h"

/* The kind of a request for MPI_PROC_NULL. */
#define NOTHING_TO_DO EVENT_KINDS

struct request {
    struct request *next;
    word handle;
    uint64_t posted;
    uint32_t id;
    uint8_t kind; /* EVENT_SEND, EVENT_RECV_POST, EVENT_COLLECTIVE, or EVENT_CALL for others */
    bool persistent;
    bool active;
    bool is_exchange;      /* from MPI_Isendrecv */
    bool complete;         /* and kept only until its number is known */
    bool numbered_at_once; /* when posted: so no other thread touches it, unless one cancels */
    uint32_t comm_id;
    struct comm *comm;      /* held, if it is a receive or persistent */
    struct receive receive; /* peer, tag and number serve the other kinds too */
    int32_t asked_peer, asked_tag;
    uint64_t bytes;
    uint32_t send_id; /* the other half of MPI_Isendrecv */
    struct site *site;
    const struct thread *thread;
};

enum { REQUEST_SHARDS = 16 };

struct request_shard {
    _Alignas(64) spinlock lock;
    uint32_t mask, count;
    struct request **buckets;
};

extern struct request_shard request_shards[REQUEST_SHARDS];

/* A matched message's handle, which may look like a request's. */
ALWAYS_INLINE word message_key(word handle)
{
    return handle ^ (word)1 << 63;
}

struct request *request_allocate_slowly(void);
bool request_shard_grow(struct request_shard *shard);
void request_take_ids(struct thread *thread);

/* Calls `visit` for each request in the table, under its shard's lock. */
void requests_visit(void (*visit)(struct request *request, void *context), void *context);

ALWAYS_INLINE uint32_t request_next_id(struct thread *thread)
{
    if (UNLIKELY(!thread->requests_left))
        request_take_ids(thread);
    thread->requests_left--;
    return thread->next_request++;
}

/* NULL if memory is short. */
ALWAYS_INLINE struct request *request_create(const struct call *call, enum event_kind kind,
                                             uint32_t comm_id)
{
    struct thread *thread = call->thread;
    struct request *request = thread->spare_requests;
    if (LIKELY(request)) {
        thread->spare_requests = request->next;
        thread->spare_count--;
    } else if (!(request = request_allocate_slowly())) {
        return NULL;
    }
    request->id = request_next_id(thread);
    request->kind = (uint8_t)kind;
    request->persistent = request->complete = request->is_exchange = false;
    request->active = true;
    request->comm_id = comm_id;
    request->comm = NULL;
    request->send_id = 0;
    request->site = call->site;
    request->thread = thread;
    return request;
}

void request_free_slowly(struct request *request);

ALWAYS_INLINE void request_free(struct thread *thread, struct request *request)
{
    enum { SPARE_LIMIT = 1024 };
    if (request->comm)
        comm_release(request->comm);
    if (UNLIKELY(thread->spare_count == SPARE_LIMIT)) {
        request_free_slowly(request);
        return;
    }
    request->next = thread->spare_requests;
    thread->spare_requests = request;
    thread->spare_count++;
}

ALWAYS_INLINE uint64_t request_hash(word handle)
{
    return (handle * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

ALWAYS_INLINE struct request_shard *request_shard_of(word handle)
{
    return &request_shards[request_hash(handle) >> 28];
}

ALWAYS_INLINE void request_insert(struct request *request, word handle, uint64_t now)
{
    struct request_shard *shard = request_shard_of(handle);
    request->handle = handle;
    request->posted = now;
    lock(&shard->lock);
    if (LIKELY(2 * shard->count < shard->mask) || request_shard_grow(shard)) {
        struct request **bucket = &shard->buckets[request_hash(handle) & shard->mask];
        request->next = *bucket;
        *bucket = request;
        shard->count++;
    }
    unlock(&shard->lock);
}

/* The use of `handle` that was current at `when`, or NULL. */
ALWAYS_INLINE struct request *request_find(word handle, uint64_t when, bool take)
{
    struct request_shard *shard = request_shard_of(handle);
    struct request *request = NULL;
    lock(&shard->lock);
    if (LIKELY(shard->buckets)) {
        struct request **link = &shard->buckets[request_hash(handle) & shard->mask];
        while ((request = *link) &&
               (request->handle != handle || (process.threaded && request->posted > when)))
            link = &request->next;
        if (request && take) {
            *link = request->next;
            shard->count--;
        }
    }
    unlock(&shard->lock);
    return request;
}

/* What a wait for `handle` is about to wait for; of kind EVENT_CALL if nothing is known. */
ALWAYS_INLINE struct awaited request_awaited(word handle, bool *inactive)
{
    struct request_shard *shard = request_shard_of(handle);
    struct awaited awaited = {.kind = EVENT_CALL};
    lock(&shard->lock);
    const struct request *request =
        shard->buckets ? shard->buckets[request_hash(handle) & shard->mask] : NULL;
    while (request && request->handle != handle)
        request = request->next;
    if (request)
        awaited =
            (struct awaited){request->kind,        request->comm_id,        request->receive.peer,
                             request->receive.tag, request->receive.number, request->id};
    *inactive = request && !request->active;
    unlock(&shard->lock);
    return awaited;
}

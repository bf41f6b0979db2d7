/* Recording the start and the end of messages and other operations, for all shapes alike. */
#pragma once

#include "collector/requests.h"

/* A send takes its number before the call, so that a hang shows which message it is stuck on. */
struct send {
    struct comm *comm;
    int32_t peer, tag;
    uint32_t number;
};

ALWAYS_INLINE struct send send_prepare(struct comm *comm, int destination, int tag)
{
    struct send send = {comm, destination >= 0 ? destination : PEER_NONE, tag, UNNUMBERED};
    if (send.peer >= 0 && LIKELY(tag >= 0)) {
        lock(&comm->lock);
        send.number = channel_number_send(&comm->channels, send.peer, tag);
        unlock(&comm->lock);
    }
    return send;
}

/* MPI refused it. */
void send_undo(struct comm *comm, int32_t peer, int32_t tag, uint32_t number);

ALWAYS_INLINE void send_await(struct call *call, struct send send)
{
    if (send.peer >= 0)
        call_await(
            call, (struct awaited){EVENT_SEND, send.comm->id, send.peer, send.tag, send.number, 0});
}

ALWAYS_INLINE void send_record(struct call *call, struct send send, uint64_t bytes,
                               uint32_t request)
{
    call_count_sent(call, bytes);
    call_put(call, (struct record){.kind = EVENT_SEND,
                                   .comm = send.comm->id,
                                   .peer = send.peer,
                                   .tag = send.tag,
                                   .number = send.number,
                                   .request = request,
                                   .bytes = bytes});
}

ALWAYS_INLINE void receive_await(struct call *call, const struct comm *comm, int source, int tag)
{
    if (source != mpi.abi.proc_null)
        call_await(call, (struct awaited){EVENT_RECV_POST, comm->id, peer_of(source), tag_of(tag),
                                          UNNUMBERED, 0});
}

/* Returns the request's id; 0 if it had no need to wait after all, and `*number` is its own. */
uint32_t receive_behind_doubt(const struct call *call, struct comm *comm, int32_t peer, int32_t tag,
                              uint64_t bytes, uint32_t *number);

/* A blocking receive has returned with `status`. */
ALWAYS_INLINE void receive_record(struct call *call, struct comm *comm, const void *status)
{
    struct record record = {.kind = EVENT_RECV,
                            .comm = comm->id,
                            .peer = status_field(status, mpi.abi.status_source),
                            .tag = status_field(status, mpi.abi.status_tag)};
    if (record.peer < 0)
        return;
    record.bytes = status_bytes(status);
    lock(&comm->lock);
    if (LIKELY(!comm->channels.doubtful_count)) {
        record.number = channel_number_receive(&comm->channels, record.peer, record.tag);
    } else {
        struct call copy = *call;
        uint32_t number = UNNUMBERED;
        record.request =
            receive_behind_doubt(&copy, comm, record.peer, record.tag, record.bytes, &number);
        record.number = number;
        record.kind = record.request ? EVENT_RECV_EARLY : EVENT_RECV;
    }
    unlock(&comm->lock);
    call_count_received(call, call->site, record.bytes);
    call_put(call, record);
}

/* `request` holds `comm`, from which it asks for a message. */
ALWAYS_INLINE void receive_start(struct call *call, struct request *request, int32_t peer,
                                 int32_t tag)
{
    struct comm *comm = request->comm;
    request->receive.peer = peer;
    request->receive.tag = tag;
    lock(&comm->lock);
    receive_post(&comm->channels, &request->receive);
    request->numbered_at_once = request->receive.state == RECEIVE_NUMBERED;
    unlock(&comm->lock);
    call_put(call, (struct record){.kind = EVENT_RECV_POST,
                                   .comm = comm->id,
                                   .peer = peer,
                                   .tag = tag,
                                   .request = request->id});
}

ALWAYS_INLINE void request_hold(struct request *request, struct comm *comm)
{
    request->comm = comm;
    comm_hold(comm);
}

/* The handle that the call has stored through its last argument. */
ALWAYS_INLINE word new_handle(const struct call *call)
{
    return handle_at(pointer_argument(call->frame, last_index(call->frame, 0)), 0);
}

/* Follows the call's new request, which needs no status when it completes. Returns its id. */
ALWAYS_INLINE uint32_t request_follow(const struct call *call, enum event_kind kind,
                                      uint32_t comm_id, int32_t peer, int32_t tag, uint32_t number)
{
    struct request *request = request_create(call, kind, comm_id);
    if (!request)
        return 0;
    uint32_t id = request->id;
    request->receive.peer = peer;
    request->receive.tag = tag;
    request->receive.number = number;
    request_insert(request, new_handle(call), call->end);
    return id;
}

/* Notes the call's new persistent request, for MPI_Start. */
void request_keep(const struct call *call, enum event_kind kind, struct comm *comm, int32_t peer,
                  int32_t tag, uint64_t bytes);

/* Everything but the usual ends of request_complete. `status` is NULL if the request was freed. */
void request_complete_slowly(struct call *call, struct request *request, const void *status,
                             int error);

/* `request` has been taken out of the table. */
ALWAYS_INLINE void request_complete(struct call *call, struct request *request, const void *status,
                                    int error)
{
    bool is_receive = request->kind == EVENT_RECV_POST;
    if (UNLIKELY(request->persistent || error || process.cancelling || request->is_exchange ||
                 (is_receive && !request->numbered_at_once))) {
        struct call copy = *call;
        request_complete_slowly(&copy, request, status, error);
        call->flags = copy.flags;
        return;
    }
    if (is_receive) {
        uint64_t bytes = status_bytes(status);
        call_count_received(call,
                            LIKELY(request->thread == call->thread)
                                ? request->site
                                : site_twin(call->thread, request->site),
                            bytes);
        call_put(call, (struct record){.kind = EVENT_RECV,
                                       .comm = request->comm_id,
                                       .peer = status_field(status, mpi.abi.status_source),
                                       .tag = status_field(status, mpi.abi.status_tag),
                                       .number = request->receive.number,
                                       .request = request->id,
                                       .bytes = bytes});
    } else if (request->kind != NOTHING_TO_DO) {
        call_put(call, (struct record){.kind = EVENT_DONE, .request = request->id});
    }
    request_free(call->thread, request);
}

/* The request that had `handle` when the call began is complete. */
ALWAYS_INLINE void handle_complete(struct call *call, word handle, uint64_t began,
                                   const void *status, int error)
{
    struct request *request =
        handle == mpi.abi.request_null ? NULL : request_find(handle, began, true);
    if (request)
        request_complete(call, request, status, error);
}

/* Before MPI_Cancel: the receive may take no message after all. */
void request_doubt(struct request *request);

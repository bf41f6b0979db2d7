/* Messages, requests, collectives, one-sided calls and file access, numbered as trace/event.h says.
 */
#include "summarizer/import/events.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the library fixes the signatures */

enum { DOUBTFUL_RECEIVES = 1 << 30 }; /* are numbered from here, where no send is */

struct open_request {
    uint32_t id, number;
};

/* EZTrace never closes a request, but uses its id again. */
static uint32_t open_request(struct import *import, uint64_t request, uint32_t number)
{
    uint32_t id = (uint32_t)map_get(&import->requests, request);
    if (!id)
        id = import->free_ids.count ? import->free_ids.items[--import->free_ids.count]
                                    : ++import->last_id;
    map_put(&import->requests, request, key_of(number, id));
    return id;
}

/* All zero if it is not open. */
static struct open_request close_request(struct import *import, uint64_t request)
{
    uint64_t both = map_take(&import->requests, request);
    if (both)
        *ARRAY_ADD(import->free_ids) = (uint32_t)both;
    return (struct open_request){.id = (uint32_t)both, .number = (uint32_t)(both >> 32)};
}

/* Gives EVENT_CALL if there is no such peer, as for MPI_PROC_NULL. A `number` of 0 is the next. */
static struct record message_end(struct import *import, uint8_t kind, struct outcome end,
                                 uint32_t number)
{
    struct archive *archive = import->archive;
    struct membership *membership = membership_of(import, COMM_GROUPED, end.context);
    int32_t peer = membership ? archive_peer(archive, membership, end.peer) : PEER_NONE;
    if (peer == PEER_NONE)
        return (struct record){.kind = EVENT_CALL};
    if (!number) {
        bool sending = kind == EVENT_SEND;
        struct channel *channel =
            archive_channel(archive, import->process, membership, peer, end.tag, sending);
        bool doubtful = import->order_may_slip && channel->sends != channel->receives &&
                        channel->sends && channel->receives;
        archive->shortfalls.doubtful_ends += doubtful;
        number = sending ? ++channel->sends_numbered
                         : ++channel->receives_numbered + (doubtful ? DOUBTFUL_RECEIVES : 0);
    }
    return (struct record){.kind = kind,
                           .comm = membership->own_comm,
                           .peer = peer,
                           .tag = (int32_t)end.tag,
                           .number = number,
                           .bytes = end.bytes};
}

static OTF2_CallbackCode on_send(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                 uint64_t bytes)
{
    struct import *import = begin_event(data, location, time);
    return add_part(import, FUNCTION_Send,
                    message_end(import, EVENT_SEND, (struct outcome){comm, peer, tag, bytes}, 0));
}

static OTF2_CallbackCode on_isend(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                  uint64_t bytes, uint64_t request)
{
    struct import *import = begin_event(data, location, time);
    struct record send =
        message_end(import, EVENT_SEND, (struct outcome){comm, peer, tag, bytes}, 0);
    if (send.kind == EVENT_SEND)
        send.request = open_request(import, request, 0);
    return add_part(import, FUNCTION_Isend, send);
}

static OTF2_CallbackCode on_receive(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                    uint64_t bytes)
{
    struct import *import = begin_event(data, location, time);
    return add_part(import, FUNCTION_Recv,
                    message_end(import, EVENT_RECV, (struct outcome){comm, peer, tag, bytes}, 0));
}

static const struct outcome *next_outcome(struct import *import)
{
    const struct archive_process *process = &import->archive->processes.items[import->process];
    size_t place = import->next_outcome++;
    uint32_t outcome = place < process->outcomes.count ? process->outcomes.items[place] : 0;
    return outcome ? &import->archive->outcomes.items[outcome - 1] : NULL;
}

static OTF2_CallbackCode on_receive_request(EVENT, uint64_t request)
{
    struct import *import = begin_event(data, location, time);
    const struct outcome *outcome = next_outcome(import);
    if (!outcome)
        return OTF2_CALLBACK_SUCCESS;
    struct record post = message_end(import, EVENT_RECV_POST, *outcome, 0);
    if (post.kind == EVENT_RECV_POST)
        post.request = open_request(import, request, post.number);
    post.number = 0;
    return add_part(import, FUNCTION_Irecv, post);
}

static OTF2_CallbackCode on_irecv(EVENT, uint32_t peer, OTF2_CommRef comm, uint32_t tag,
                                  uint64_t bytes, uint64_t request)
{
    struct import *import = begin_event(data, location, time);
    struct open_request posted = close_request(import, request);
    struct record receive =
        message_end(import, EVENT_RECV, (struct outcome){comm, peer, tag, bytes}, posted.number);
    receive.request = posted.id;
    return add_part(import, FUNCTION_Wait, receive);
}

static OTF2_CallbackCode end_request(struct import *import, uint64_t request, uint8_t kind)
{
    uint32_t id = close_request(import, request).id;
    if (!id)
        return OTF2_CALLBACK_SUCCESS;
    return add_part(import, FUNCTION_Wait, (struct record){.kind = kind, .request = id});
}

static OTF2_CallbackCode on_send_complete(EVENT, uint64_t request)
{
    return end_request(begin_event(data, location, time), request, EVENT_DONE);
}

static OTF2_CallbackCode on_cancelled(EVENT, uint64_t request)
{
    return end_request(begin_event(data, location, time), request, EVENT_CANCELLED);
}

static struct record collective(struct import *import, enum comm_kind kind, struct outcome what)
{
    struct membership *membership = membership_of(import, kind, what.context);
    if (!membership)
        return (struct record){.kind = EVENT_CALL};
    const struct context *context = &import->archive->contexts.items[membership->context];
    if (import->order_may_slip && context->members &&
        context->fewest_collectives != context->most_collectives) {
        import->archive->shortfalls.doubtful_ends++;
        return (struct record){.kind = EVENT_CALL};
    }
    return (struct record){
        .kind = EVENT_COLLECTIVE,
        .comm = membership->own_comm,
        .peer = what.peer == OTF2_COLLECTIVE_ROOT_SELF
                    ? PEER_SELF
                    : archive_peer(import->archive, membership, what.peer),
        .number = (uint32_t)++membership->collectives,
        .bytes = what.bytes,
    };
}

static OTF2_CallbackCode on_collective(EVENT, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                       uint32_t root, uint64_t sent, uint64_t received)
{
    struct import *import = begin_event(data, location, time);
    struct record part =
        collective(import, COMM_GROUPED, (struct outcome){comm, root, 0, sent ?: received});
    return is_in_mpi(import) ? add_part(import, FUNCTION_UNKNOWN, part) : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_window_collective(EVENT, OTF2_CollectiveOp operation,
                                              OTF2_RmaSyncLevel level, OTF2_RmaWinRef window,
                                              uint32_t root, uint64_t sent, uint64_t received)
{
    struct import *import = begin_event(data, location, time);
    struct record part =
        collective(import, COMM_WINDOW, (struct outcome){window, root, 0, sent ?: received});
    return is_in_mpi(import) ? add_part(import, FUNCTION_UNKNOWN, part) : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective_request(EVENT, uint64_t request)
{
    struct import *import = begin_event(data, location, time);
    const struct outcome *outcome = next_outcome(import);
    if (!outcome)
        return OTF2_CALLBACK_SUCCESS;
    struct record part = collective(import, COMM_GROUPED, *outcome);
    if (part.kind != EVENT_COLLECTIVE || !is_in_mpi(import))
        return OTF2_CALLBACK_SUCCESS;
    part.request = open_request(import, request, 0);
    return add_part(import, FUNCTION_UNKNOWN, part);
}

static OTF2_CallbackCode on_collective_complete(EVENT, OTF2_CollectiveOp operation,
                                                OTF2_CommRef comm, uint32_t root, uint64_t sent,
                                                uint64_t received, uint64_t request)
{
    return end_request(begin_event(data, location, time), request, EVENT_DONE);
}

static OTF2_CallbackCode access_window(struct import *import, uint8_t kind, OTF2_RmaWinRef window,
                                       uint32_t rank, uint64_t bytes)
{
    struct membership *membership = membership_of(import, COMM_WINDOW, window);
    if (!membership || !is_in_mpi(import))
        return OTF2_CALLBACK_SUCCESS;
    return add_part(import, FUNCTION_UNKNOWN,
                    (struct record){.kind = kind,
                                    .comm = membership->own_comm,
                                    .peer = archive_peer(import->archive, membership, rank),
                                    .bytes = bytes});
}

static OTF2_CallbackCode on_put(EVENT, OTF2_RmaWinRef window, uint32_t rank, uint64_t bytes,
                                uint64_t matching)
{
    return access_window(begin_event(data, location, time), EVENT_PUT, window, rank, bytes);
}

static OTF2_CallbackCode on_get(EVENT, OTF2_RmaWinRef window, uint32_t rank, uint64_t bytes,
                                uint64_t matching)
{
    return access_window(begin_event(data, location, time), EVENT_GET, window, rank, bytes);
}

static OTF2_CallbackCode on_atomic(EVENT, OTF2_RmaWinRef window, uint32_t rank,
                                   OTF2_RmaAtomicType type, uint64_t sent, uint64_t received,
                                   uint64_t matching)
{
    return access_window(begin_event(data, location, time), sent ? EVENT_PUT : EVENT_GET, window,
                         rank, sent ?: received);
}

static OTF2_CallbackCode on_file_operation(EVENT, OTF2_IoHandleRef handle,
                                           OTF2_IoOperationMode mode, OTF2_IoOperationFlag flags,
                                           uint64_t bytes, uint64_t matching)
{
    struct import *import = begin_event(data, location, time);
    if (mode == OTF2_IO_OPERATION_MODE_FLUSH || !is_in_mpi(import))
        return OTF2_CALLBACK_SUCCESS;
    struct membership *membership = membership_of(import, COMM_FILE, handle);
    uint8_t kind = mode == OTF2_IO_OPERATION_MODE_READ ? EVENT_READ : EVENT_WRITE;
    return add_part(import, FUNCTION_UNKNOWN,
                    (struct record){.kind = kind,
                                    .comm = membership ? membership->own_comm : 0,
                                    .bytes = bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes});
}

void listen_for_transfers(OTF2_GlobalEvtReaderCallbacks *callbacks)
{
    ON(MpiSend, on_send);
    ON(MpiIsend, on_isend);
    ON(MpiIsendComplete, on_send_complete);
    ON(MpiRecv, on_receive);
    ON(MpiIrecvRequest, on_receive_request);
    ON(MpiIrecv, on_irecv);
    ON(MpiRequestCancelled, on_cancelled);
    ON(MpiCollectiveEnd, on_collective);
    ON(NonBlockingCollectiveRequest, on_collective_request);
    ON(NonBlockingCollectiveComplete, on_collective_complete);
    ON(RmaCollectiveEnd, on_window_collective);
    ON(RmaPut, on_put);
    ON(RmaGet, on_get);
    ON(RmaAtomic, on_atomic);
    ON(IoOperationBegin, on_file_operation);
}

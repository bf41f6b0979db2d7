/* Sends, receives and probes, in all their forms. */
#include "collector/transfers.h"

enum { BUFFER, COUNT, TYPE, PEER, TAG, COMM, STATUS };

/* The true sender, tag and size are in the status, so the program's "ignore" gets one of ours. */
ALWAYS_INLINE void *status_or(const struct frame *frame, unsigned index, struct status *own)
{
    return argument(frame, index) == mpi.abi.status_ignore ? own : pointer_argument(frame, index);
}

ALWAYS_INLINE bool took_message(word result)
{
    return succeeded(result) || error_took_message((int)result);
}

static word keep_persistent(const struct frame *frame, enum event_kind kind)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    word result = call_through(&call);
    if (succeeded(result))
        request_keep(&call, kind, comm_argument(&call, COMM), peer_of(int_argument(frame, PEER)),
                     tag_of(int_argument(frame, TAG)), call_buffer_bytes(&call, COUNT, TYPE));
    call_close(&call);
    return result;
}

word shape_send(const struct frame *frame)
{
    struct call call;
    unsigned form = frame->entry->form;
    if (UNLIKELY(form & FORM_PERSISTENT))
        return keep_persistent(frame, EVENT_SEND);
    if (!call_open(&call, frame))
        return forward(frame);
    struct send send = {.peer = PEER_NONE};
    if (int_argument(frame, PEER) >= 0) {
        send = send_prepare(comm_argument(&call, COMM), int_argument(frame, PEER),
                            int_argument(frame, TAG));
        if (!(form & FORM_REQUEST))
            send_await(&call, send);
    }
    call_begin(&call);
    word result = forward_some(frame, 7);
    call_end(&call);
    if (send.peer < 0) {
        /* Its handle may be shared with real sends, of which it must not complete one. */
        if ((form & FORM_REQUEST) && succeeded(result))
            request_follow(&call, NOTHING_TO_DO, 0, 0, 0, 0);
    } else if (succeeded(result)) {
        uint32_t request = form & FORM_REQUEST ? request_follow(&call, EVENT_SEND, send.comm->id,
                                                                send.peer, send.tag, send.number)
                                               : 0;
        send_record(&call, send, call_buffer_bytes(&call, COUNT, TYPE), request);
    } else {
        send_undo(send.comm, send.peer, send.tag, send.number);
    }
    call_close(&call);
    return result;
}

/* NULL if there is nothing to follow. The caller puts it in the table. */
ALWAYS_INLINE struct request *post(struct call *call, struct comm *comm, int source, int tag)
{
    bool real = source != mpi.abi.proc_null;
    struct request *request =
        request_create(call, real ? EVENT_RECV_POST : NOTHING_TO_DO, comm->id);
    if (request && real) {
        request_hold(request, comm);
        receive_start(call, request, peer_of(source), tag_of(tag));
    }
    return request;
}

static word receive_later(const struct frame *frame)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    call_begin(&call);
    word result = forward_some(frame, 7);
    call_end(&call);
    struct request *request = succeeded(result)
                                  ? post(&call, comm_argument(&call, COMM),
                                         int_argument(frame, PEER), int_argument(frame, TAG))
                                  : NULL;
    if (request)
        request_insert(request, handle_at(pointer_argument(frame, STATUS), 0), call.end);
    call_close(&call);
    return result;
}

word shape_recv(const struct frame *frame)
{
    struct call call;
    struct status own;
    if (frame->entry->form & (FORM_REQUEST | FORM_PERSISTENT))
        return frame->entry->form & FORM_REQUEST ? receive_later(frame)
                                                 : keep_persistent(frame, EVENT_RECV_POST);
    if (!call_open(&call, frame))
        return forward(frame);
    struct comm *comm = comm_argument(&call, COMM);
    void *status = status_or(frame, STATUS, &own);
    receive_await(&call, comm, int_argument(frame, PEER), int_argument(frame, TAG));
    call_begin(&call);
    word result = forward_replacing(frame, 7, STATUS, (word)status);
    call_end(&call);
    if (took_message(result))
        receive_record(&call, comm, status);
    call_close(&call);
    return result;
}

/* Where MPI_Sendrecv and MPI_Sendrecv_replace differ. After the tag come the communicator and the
 * status or request. */
struct exchange_layout {
    unsigned count, type, source;
};

static void exchange_later(struct call *call, struct send send, struct exchange_layout layout)
{
    int source = int_argument(call->frame, layout.source);
    int tag = int_argument(call->frame, layout.source + 1);
    uint32_t send_id = send.peer >= 0 ? request_next_id(call->thread) : 0;
    if (send_id)
        send_record(call, send, call_buffer_bytes(call, COUNT, TYPE), send_id);
    struct request *request = post(call, send.comm, source, tag);
    if (!request)
        return;
    request->send_id = send_id;
    request->is_exchange = true;
    request->asked_peer = peer_of(source);
    request->asked_tag = tag_of(tag);
    request->bytes = call_buffer_bytes(call, layout.count, layout.type);
    request_insert(request, new_handle(call), call->end);
}

ALWAYS_INLINE word exchange(const struct frame *frame, struct exchange_layout layout)
{
    struct call call;
    struct status own;
    if (!call_open(&call, frame))
        return forward(frame);
    unsigned last = layout.source + 3;
    bool blocks = !(frame->entry->form & FORM_REQUEST);
    struct comm *comm = comm_argument(&call, layout.source + 2);
    void *status = blocks ? status_or(frame, last, &own) : pointer_argument(frame, last);
    struct send send = send_prepare(comm, int_argument(frame, PEER), int_argument(frame, TAG));
    if (blocks) {
        send_await(&call, send);
        receive_await(&call, comm, int_argument(frame, layout.source),
                      int_argument(frame, layout.source + 1));
    }
    call_begin(&call);
    word result = forward_replacing(frame, last + 1, last, (word)status);
    call_end(&call);
    if (!took_message(result)) {
        send_undo(comm, send.peer, send.tag, send.number);
    } else if (blocks) {
        if (send.peer >= 0)
            send_record(&call, send, call_buffer_bytes(&call, COUNT, TYPE), 0);
        receive_record(&call, comm, status);
    } else {
        struct call copy = call;
        exchange_later(&copy, send, layout);
        call.flags = copy.flags;
    }
    call_close(&call);
    return result;
}

word shape_sendrecv(const struct frame *frame)
{
    return exchange(frame, (struct exchange_layout){.count = 6, .type = 7, .source = 8});
}

word shape_sendrecv_replace(const struct frame *frame)
{
    return exchange(frame, (struct exchange_layout){.count = COUNT, .type = TYPE, .source = 5});
}

static void record_probe(struct call *call, const void *status, const void *message)
{
    struct comm *comm = comm_argument(call, 2);
    int peer = status_field(status, mpi.abi.status_source);
    int tag = status_field(status, mpi.abi.status_tag);
    if (peer < 0)
        return;
    call_put(call, (struct record){.kind = EVENT_PROBE,
                                   .comm = comm->id,
                                   .peer = peer,
                                   .tag = tag,
                                   .bytes = status_bytes(status)});
    /* A matched probe takes the message's place in the order, as posting a receive would. */
    struct request *request = message ? post(call, comm, peer, tag) : NULL;
    if (request)
        request_insert(request, message_key(handle_at(message, 0)), call->end);
}

/* (source, tag, comm, [flag,] [message,] status) */
ALWAYS_INLINE word probe(const struct frame *frame, bool polls, bool matches)
{
    struct call call;
    struct status own;
    if (!call_open(&call, frame))
        return forward(frame);
    unsigned last = 3 + polls + matches;
    void *status = status_or(frame, last, &own);
    if (!polls)
        receive_await(&call, comm_argument(&call, 2), int_argument(frame, 0),
                      int_argument(frame, 1));
    call_begin(&call);
    word result = forward_replacing(frame, 6, last, (word)status);
    if (polls && succeeded(result) && !*(int *)pointer_argument(frame, 3)) {
        call_end_failed_poll(&call);
        return result;
    }
    call_end(&call);
    struct call copy = call;
    if (succeeded(result))
        record_probe(&copy, status, matches ? pointer_argument(frame, last - 1) : NULL);
    call_close(&copy);
    return result;
}

word shape_probe(const struct frame *frame)
{
    return probe(frame, false, false);
}

word shape_iprobe(const struct frame *frame)
{
    return probe(frame, true, false);
}

word shape_mprobe(const struct frame *frame)
{
    return probe(frame, false, true);
}

word shape_improbe(const struct frame *frame)
{
    return probe(frame, true, true);
}

/* (buffer, count, type, message, status or request) */
word shape_mrecv(const struct frame *frame)
{
    struct call call;
    struct status own;
    if (!argument(frame, 3) || !call_open(&call, frame))
        return forward(frame);
    bool blocks = !(frame->entry->form & FORM_REQUEST);
    word key = message_key(handle_at(pointer_argument(frame, 3), 0));
    void *status = blocks ? status_or(frame, 4, &own) : pointer_argument(frame, 4);
    call_begin(&call);
    uint64_t began = call.begin;
    word result = forward_replacing(frame, 5, 4, (word)status);
    call_end(&call);
    struct request *request = took_message(result) ? request_find(key, began, true) : NULL;
    if (request) {
        request->site = call.site;
        request->thread = call.thread;
        if (blocks)
            request_complete(&call, request, status, (int)result);
        else
            request_insert(request, new_handle(&call), call.end);
    }
    call_close(&call);
    return result;
}

/* (buffer, partitions, count, type, peer, tag, comm, info, request) */
static word keep_partitioned(const struct frame *frame, enum event_kind kind)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    word result = call_through(&call);
    struct comm *comm = comm_argument(&call, 6);
    if (succeeded(result) && comm != &unknown_comm) {
        pthread_mutex_lock(&process.lock);
        if (!comm->partitioned) {
            comm->partitioned = comm_define(comm_like(comm, COMM_PERSISTENT, 0), NULL);
            comm->partitioned->is_partitioned = comm->partitioned != &unknown_comm;
        }
        pthread_mutex_unlock(&process.lock);
        int64_t count = int_argument(frame, 1) * (int64_t)argument(frame, 2);
        request_keep(&call, kind, comm->partitioned, peer_of(int_argument(frame, 4)),
                     int_argument(frame, 5), call_bytes(&call, count, handle_argument(frame, 3)));
    }
    call_close(&call);
    return result;
}

word shape_psend(const struct frame *frame)
{
    return keep_partitioned(frame, EVENT_SEND);
}

word shape_precv(const struct frame *frame)
{
    return keep_partitioned(frame, EVENT_RECV_POST);
}

#include "collector/transfers.h"

#include <stdlib.h>

void send_undo(struct comm *comm, int32_t peer, int32_t tag, uint32_t number)
{
    if (number == UNNUMBERED)
        return;
    lock(&comm->lock);
    struct channel *channel = channel_find(&comm->channels, peer, tag);
    channel->sent -= channel->sent == number;
    unlock(&comm->lock);
}

/* The communicator outlives it: the doubtful receive ahead of it holds that. */
static struct request *stand_in(const struct call *call, const struct comm *comm, uint64_t bytes)
{
    struct request *request = request_create(call, EVENT_RECV_POST, comm->id);
    if (request) {
        request->complete = true;
        request->bytes = bytes;
    }
    return request;
}

uint32_t receive_behind_doubt(const struct call *call, struct comm *comm, int32_t peer, int32_t tag,
                              uint64_t bytes, uint32_t *number)
{
    struct request *request =
        channel_is_blocked(&comm->channels, peer, tag) ? stand_in(call, comm, bytes) : NULL;
    if (!request) {
        *number = channel_number_receive(&comm->channels, peer, tag);
        return 0;
    }
    request->receive.peer = peer;
    request->receive.tag = tag;
    receive_post(&comm->channels, &request->receive);
    return request->id;
}

void request_keep(const struct call *call, enum event_kind kind, struct comm *comm, int32_t peer,
                  int32_t tag, uint64_t bytes)
{
    struct request *request = request_create(call, kind, comm->id);
    if (!request)
        return;
    request_hold(request, comm);
    request->persistent = true;
    request->active = false;
    request->asked_peer = request->receive.peer = peer;
    request->asked_tag = request->receive.tag = tag;
    request->bytes = bytes;
    request_insert(request, new_handle(call), call->end);
}

static struct request *request_of(struct receive *receive)
{
    return (struct request *)((char *)receive - offsetof(struct request, receive));
}

static struct record receive_event(const struct request *request, enum event_kind kind,
                                   uint64_t bytes)
{
    return (struct record){.kind = (uint8_t)kind,
                           .comm = request->comm_id,
                           .peer = request->receive.peer,
                           .tag = request->receive.tag,
                           .number = request->receive.number,
                           .request = request->id,
                           .bytes = bytes};
}

static void tell_number(struct receive *receive, void *context)
{
    struct call *call = context;
    struct request *request = request_of(receive);
    if (!request->complete)
        return;
    call_put(call, receive_event(request, EVENT_RECV_NUMBER, request->bytes));
    request_free(call->thread, request);
}

/* Leaves a copy in the waiting list, so that the request itself is free to go or start again. */
static void leave_stand_in(struct call *call, struct request *request, uint64_t bytes)
{
    struct channels *channels = &request->comm->channels;
    struct request *copy = stand_in(call, request->comm, bytes);
    if (!copy) {
        receive_withdraw(channels, &request->receive, tell_number, call);
        return;
    }
    copy->id = request->id;
    copy->receive = request->receive;
    struct receive *receive = &copy->receive;
    *(receive->previous ? &receive->previous->next : &channels->waiting.first) = receive;
    *(receive->next ? &receive->next->previous : &channels->waiting.last) = receive;
}

static void complete_receive(struct call *call, struct request *request, const void *status)
{
    struct comm *comm = request->comm;
    struct receive *receive = &request->receive;
    int32_t peer = status_field(status, mpi.abi.status_source);
    int32_t tag = status_field(status, mpi.abi.status_tag);
    uint64_t bytes = status_bytes(status);
    if (request->is_exchange && mpi.abi.kind != ABI_OPEN_MPI && request->asked_peer >= 0 &&
        request->asked_tag >= 0 &&
        (peer != request->asked_peer || tag != request->asked_tag || !bytes)) {
        /* MPICH leaves the status of MPI_Isendrecv unset. */
        peer = request->asked_peer;
        tag = request->asked_tag;
        bytes = request->bytes;
    }
    if (comm->is_partitioned) {
        peer = request->asked_peer;
        tag = request->asked_tag;
        bytes = request->bytes;
    }
    lock(&comm->lock);
    if (receive->state == RECEIVE_DOUBTFUL)
        receive_resolve(&comm->channels, receive, MAX(peer, 0), MAX(tag, 0), tell_number, call);
    bool early = receive->state == RECEIVE_WAITING;
    call_put(call, receive_event(request, early ? EVENT_RECV_EARLY : EVENT_RECV, bytes));
    if (early)
        leave_stand_in(call, request, bytes);
    unlock(&comm->lock);
    call_count_received(call,
                        request->thread == call->thread ? request->site
                                                        : site_twin(call->thread, request->site),
                        bytes);
}

static void withdraw_receive(struct call *call, struct request *request, bool may_take_message)
{
    struct comm *comm = request->comm;
    lock(&comm->lock);
    if (request->receive.state == RECEIVE_WAITING && may_take_message)
        leave_stand_in(call, request, 0);
    else if (request->receive.state != RECEIVE_NUMBERED)
        receive_withdraw(&comm->channels, &request->receive, tell_number, call);
    unlock(&comm->lock);
}

static void end_activity(struct call *call, struct request *request, const void *status, int error)
{
    bool cancelled = status && !error && process.cancelling &&
                     (request->kind == EVENT_RECV_POST || request->kind == EVENT_SEND) &&
                     status_cancelled(status);
    if (request->send_id)
        call_put(call, (struct record){.kind = EVENT_DONE, .request = request->send_id});
    if (request->kind == NOTHING_TO_DO)
        return;
    if (request->kind == EVENT_RECV_POST) {
        if (status && !cancelled && error_took_message(error)) {
            complete_receive(call, request, status);
            return;
        }
        withdraw_receive(call, request, !status);
    }
    call_put(call, (struct record){.kind = cancelled ? EVENT_CANCELLED : EVENT_DONE,
                                   .request = request->id});
}

void request_complete_slowly(struct call *call, struct request *request, const void *status,
                             int error)
{
    if (request->active)
        end_activity(call, request, status, error);
    request->active = false;
    if (request->persistent && status)
        request_insert(request, request->handle, request->posted);
    else
        request_free(call->thread, request);
}

struct followers {
    const struct request *leader;
    struct receive **receives; /* by how much later their numbers are */
    uint32_t expected, found;
};

static void collect_follower(struct request *request, void *context)
{
    struct followers *followers = context;
    const struct request *leader = followers->leader;
    uint32_t place = request->receive.number - leader->receive.number - 1;
    if (request->kind == EVENT_RECV_POST && request->active && request->comm == leader->comm &&
        request->receive.state == RECEIVE_NUMBERED &&
        request->receive.peer == leader->receive.peer &&
        request->receive.tag == leader->receive.tag && place < followers->expected) {
        followers->receives[place] = &request->receive;
        followers->found++;
    }
}

void request_doubt(struct request *request)
{
    struct comm *comm = request->comm;
    struct receive *receive = &request->receive;
    struct followers followers = {.leader = request};
    lock(&comm->lock);
    if (receive->state == RECEIVE_NUMBERED && receive->number != UNNUMBERED)
        followers.expected =
            channel_find(&comm->channels, receive->peer, receive->tag)->received - receive->number;
    if (followers.expected)
        followers.receives =
            (struct receive **)calloc(followers.expected, sizeof(struct receive *));
    if (followers.receives)
        requests_visit(collect_follower, &followers);
    /* If a later one is complete, this one has its message, and cancelling will fail. */
    if (receive->state != RECEIVE_DOUBTFUL && followers.found == followers.expected)
        receive_doubt(&comm->channels, receive, followers.receives, followers.found);
    unlock(&comm->lock);
    free((void *)followers.receives);
}

/* Sends, receives and probes. */
#include "collector/check/ongoing.h"

#include <stdlib.h>

enum { BUFFER, COUNT, TYPE, PEER, TAG, MESSAGE = 3 };

/* A message that MPI_Mprobe has taken out of matching. */
struct matched {
    struct object object;
    struct log_record record;
};

static struct objects matched_messages;
static int64_t attached_bytes;
static bool has_other_buffers;
static bool just_probed; /* so the next receive's sender depends on what had arrived */

static struct log_record envelope(const struct checked *call, enum log_kind kind, unsigned peer)
{
    bool blocks = !(call->frame->entry->form & (FORM_REQUEST | FORM_PERSISTENT));
    return (struct log_record){.kind = kind,
                               .flags = blocks ? LOG_BLOCKS : 0,
                               .comm = call->comm ? call->comm->id : 0,
                               .peer = peer_of(int_argument(call->frame, peer)),
                               .tag = tag_of(int_argument(call->frame, peer + 1))};
}

/* `peer` is the index of the peer, which the tag follows. */
static bool add_side(struct checked *call, struct ongoing *ongoing, int side, unsigned buffer,
                     unsigned peer)
{
    struct data *data = &ongoing->loans[side].data;
    if (int_argument(call->frame, peer) == mpi.abi.proc_null)
        return true;
    if (!data_argument(call, data, buffer, side == RECEIVING))
        return false;
    struct log_record *record = &ongoing->records[side];
    *record = envelope(call, side == SENDING ? LOG_SEND : LOG_RECEIVE, peer);
    record->type = data->type.serial;
    record->count = data->count;
    if (side == RECEIVING && just_probed) {
        record->flags |= LOG_CHOSEN;
        just_probed = false;
    }
    return true;
}

static void check_room(struct checked *call, const struct data *data)
{
    int64_t needed = (int64_t)data_bytes(data) + checker.bsend_overhead;
    if (needed > attached_bytes && !has_other_buffers &&
        !(call->frame->entry->form & FORM_PERSISTENT))
        report(call, (struct problem){.check = CHECK_SMALL_BUFFER, .severity = SEVERITY_WARNING},
               "The message needs %lld bytes with MPI_BSEND_OVERHEAD, but %lld are attached.",
               (long long)needed, (long long)attached_bytes);
}

static void go_on(struct checked *call, struct ongoing *ongoing)
{
    if (call->invalid)
        ongoing_drop(call, ongoing);
    else
        ongoing_proceed(call, ongoing);
}

void rule_send(struct checked *call)
{
    struct ongoing own, *ongoing = ongoing_create(call, &own);
    if (!ongoing)
        return;
    if (add_side(call, ongoing, SENDING, BUFFER, PEER) && ongoing->records[SENDING].kind &&
        function_table[call->frame->entry->function].pattern == PATTERN_BUFFERED_SEND) {
        ongoing->records[SENDING].flags |= LOG_BUFFERED;
        check_room(call, &ongoing->loans[SENDING].data);
    }
    go_on(call, ongoing);
}

void rule_receive(struct checked *call)
{
    struct ongoing own, *ongoing = ongoing_create(call, &own);
    if (!ongoing)
        return;
    add_side(call, ongoing, RECEIVING, BUFFER, PEER);
    go_on(call, ongoing);
}

void rule_exchange(struct checked *call)
{
    bool replaces = call->prototype->variety;
    struct ongoing own, *ongoing = ongoing_create(call, &own);
    if (!ongoing)
        return;
    if (add_side(call, ongoing, SENDING, BUFFER, PEER) &&
        add_side(call, ongoing, RECEIVING, replaces ? BUFFER : TAG + 1,
                 replaces ? TAG + 1 : TAG + 4) &&
        !replaces)
        data_check_apart(call, &ongoing->loans[SENDING].data, &ongoing->loans[RECEIVING].data);
    if (ongoing->records[RECEIVING].kind)
        ongoing->records[SENDING].flags |= LOG_PAIRED;
    ongoing->is_exchange = call->frame->entry->form & FORM_REQUEST;
    ongoing->anonymous = ongoing->is_exchange && replaces;
    go_on(call, ongoing);
}

void rule_probe(struct checked *call)
{
    const struct frame *frame = call->frame;
    struct log_record record = envelope(call, LOG_RECEIVE, 0);
    bool polls = function_table[frame->entry->function].pattern == PATTERN_TEST;
    struct status own;
    const void *status = status_argument(call, &own);
    if (!proceed(call) || record.peer == PEER_NONE ||
        (polls && !*(int *)pointer_argument(frame, 3)))
        return;
    bool chosen = polls || record.peer == PEER_ANY || record.tag == TAG_ANY;
    if (!call->prototype->variety) {
        just_probed |= chosen;
        return;
    }
    record.flags = chosen ? LOG_CHOSEN : 0;
    record.peer = status_field(status, mpi.abi.status_source);
    record.tag = status_field(status, mpi.abi.status_tag);
    record.ref = log_put(call, record);
    struct matched *message = calloc(1, sizeof *message);
    if (!message)
        return;
    message->object.handle = handle_at(pointer_argument(frame, last_index(frame, 1)), 0);
    message->record = record;
    if (!objects_add(&matched_messages, &message->object))
        free(message);
}

void rule_matched_receive(struct checked *call)
{
    struct ongoing own, *ongoing = ongoing_create(call, &own);
    if (!ongoing)
        return;
    struct matched *message = (struct matched *)objects_take(
        &matched_messages, handle_at(pointer_argument(call->frame, MESSAGE), 0));
    struct data *data = &ongoing->loans[RECEIVING].data;
    if (message && data_argument(call, data, BUFFER, true)) {
        ongoing->records[RECEIVING] = message->record;
        ongoing->records[RECEIVING].type = data->type.serial;
        ongoing->records[RECEIVING].count = data->count;
    }
    free(message);
    go_on(call, ongoing);
}

void rule_buffer_attach(struct checked *call)
{
    if (!proceed(call))
        return;
    int64_t size = call->prototype->variety == BUFFER_ATTACH ? count_argument(call->frame, 1) : 0;
    attached_bytes = size;
    /* MPI_BUFFER_AUTOMATIC is a small number, positive or negative, in every ABI. */
    has_other_buffers |= call->prototype->variety == BUFFER_ELSEWHERE ||
                         (call->prototype->variety == BUFFER_ATTACH && argument(call->frame, 0) &&
                          argument(call->frame, 0) + 16 < 32);
}

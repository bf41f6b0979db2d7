/* One-sided communication and MPI-IO. A window or file is a communicator of its own. */
#include "collector/shapes/collective.h"

/* File handles are pointers in every ABI. */
static word handle_in(enum handle_space space, const void *place)
{
    return space == SPACE_FILE ? *(const word *)place : handle_at(place, 0);
}

static word open_object(const struct frame *frame, enum handle_space space, unsigned comm_index)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    struct collective collective = {comm_argument(&call, comm_index), PEER_NONE, UNNUMBERED};
    word result = collective_through(&call, &collective);
    /* A file that is missing fails on every rank, after all have taken part. */
    if (!succeeded(result) && space == SPACE_FILE && collective.number)
        collective.comm->collectives = collective.number;
    if (succeeded(result)) {
        collective_record(&call, collective, 0);
        bool is_file = space == SPACE_FILE;
        struct comm *object = comm_define(
            comm_like(collective.comm, is_file ? COMM_FILE : COMM_WINDOW, collective.number),
            is_file ? pointer_argument(frame, 1) : NULL);
        comm_bind(object, space, handle_in(space, pointer_argument(frame, last_index(frame, 0))));
    }
    call_close(&call);
    return result;
}

static word act_together(const struct frame *frame, enum handle_space space, word handle,
                         bool closes)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    struct collective collective = {comm_find(&call, space, handle), PEER_NONE, UNNUMBERED};
    word result = collective_through(&call, &collective);
    if (succeeded(result)) {
        collective_record(&call, collective, 0);
        if (closes)
            comm_unbind(collective.comm);
    }
    call_close(&call);
    return result;
}

static word close_object(const struct frame *frame, enum handle_space space)
{
    const void *place = pointer_argument(frame, 0);
    return place ? act_together(frame, space, handle_in(space, place), true) : forward(frame);
}

word shape_win_create(const struct frame *frame)
{
    return open_object(frame, SPACE_WINDOW, last_index(frame, 1));
}

word shape_win_allocate(const struct frame *frame)
{
    return open_object(frame, SPACE_WINDOW, last_index(frame, 2));
}

word shape_win_free(const struct frame *frame)
{
    return close_object(frame, SPACE_WINDOW);
}

word shape_win_fence(const struct frame *frame)
{
    return act_together(frame, SPACE_WINDOW, handle_argument(frame, 1), false);
}

word shape_file_open(const struct frame *frame)
{
    return open_object(frame, SPACE_FILE, 0);
}

word shape_file_close(const struct frame *frame)
{
    return close_object(frame, SPACE_FILE);
}

word shape_file_collective(const struct frame *frame)
{
    return act_together(frame, SPACE_FILE, argument(frame, 0), false);
}

enum { ONE_ITEM = 0 }; /* in place of a count's index */

static word access_window(const struct frame *frame, enum event_kind kind, unsigned count_index,
                          unsigned type_index, unsigned target_index)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    word result = call_through(&call);
    bool has_request = frame->entry->form & FORM_REQUEST;
    int target = int_argument(frame, target_index);
    if (succeeded(result) && target >= 0) {
        struct record record = {
            .kind = (uint8_t)kind,
            .comm = comm_find(&call, SPACE_WINDOW,
                              handle_argument(frame, last_index(frame, has_request)))
                        ->id,
            .peer = target,
            .bytes =
                call_bytes(&call, count_index == ONE_ITEM ? 1 : count_argument(frame, count_index),
                           handle_argument(frame, type_index))};
        if (has_request)
            record.request = request_follow(&call, EVENT_CALL, 0, 0, 0, 0);
        site_count_bytes(call.site, record.bytes);
        call_put(&call, record);
    }
    call_close(&call);
    return result;
}

word shape_put(const struct frame *frame)
{
    return access_window(frame, EVENT_PUT, 1, 2, 3);
}

word shape_get(const struct frame *frame)
{
    return access_window(frame, EVENT_GET, 1, 2, 3);
}

/* By the result's side: MPI_NO_OP ignores the origin's. */
word shape_get_accumulate(const struct frame *frame)
{
    return access_window(frame, EVENT_GET, 4, 5, 6);
}

word shape_fetch_and_op(const struct frame *frame)
{
    return access_window(frame, EVENT_GET, ONE_ITEM, 2, 3);
}

word shape_compare_and_swap(const struct frame *frame)
{
    return access_window(frame, EVENT_GET, ONE_ITEM, 3, 4);
}

/* (file, [offset,] buffer, count, type, [status or request]). A blocking read counts what it got,
 * which is less at the end of the file; the others count what they asked for. */
static word access_file(const struct frame *frame, enum event_kind kind, bool has_last)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    struct status own = {0};
    bool has_request = frame->entry->form & FORM_REQUEST;
    bool together = function_table[frame->entry->function].pattern != PATTERN_NONE;
    bool has_status = has_last && !has_request && kind == EVENT_READ;
    unsigned last = last_index(frame, 0);
    word status = has_status && argument(frame, last) == mpi.abi.status_ignore
                      ? (word)&own
                      : argument(frame, last);
    struct collective collective = {comm_find(&call, SPACE_FILE, argument(frame, 0)), PEER_NONE, 0};
    if (together) {
        collective.number = comm_next_collective(collective.comm);
        if (!has_request)
            call_await(&call, (struct awaited){EVENT_COLLECTIVE, collective.comm->id, PEER_NONE, 0,
                                               collective.number, 0});
    }
    call_begin(&call);
    word result = forward_replacing(frame, 6, last, status);
    call_end(&call);
    if (succeeded(result)) {
        unsigned type_index = last - has_last;
        struct record record = {.kind = (uint8_t)kind,
                                .comm = collective.comm->id,
                                .bytes = call_buffer_bytes(&call, type_index - 1, type_index)};
        if (has_status && status) // NOLINTNEXTLINE(performance-no-int-to-ptr)
            record.bytes = MIN(record.bytes, status_bytes((const void *)status));
        if (together)
            record.request = collective_record(&call, collective, 0);
        else if (has_request)
            record.request = request_follow(&call, EVENT_CALL, 0, 0, 0, 0);
        site_count_bytes(call.site, record.bytes);
        call_put(&call, record);
    }
    call_close(&call);
    return result;
}

word shape_file_read(const struct frame *frame)
{
    return access_file(frame, EVENT_READ, true);
}

word shape_file_write(const struct frame *frame)
{
    return access_file(frame, EVENT_WRITE, true);
}

word shape_file_read_begin(const struct frame *frame)
{
    return access_file(frame, EVENT_READ, false);
}

word shape_file_write_begin(const struct frame *frame)
{
    return access_file(frame, EVENT_WRITE, false);
}

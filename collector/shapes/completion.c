/* Starting, waiting for, testing, cancelling and freeing requests. */
#include "collector/transfers.h"

#include <stdlib.h>

enum { SHORT_ARRAY = 32 };

ALWAYS_INLINE void await_handle(struct call *call, word handle)
{
    if (handle == mpi.abi.request_null)
        return;
    bool inactive;
    struct awaited awaited = request_awaited(handle, &inactive);
    if (!inactive && awaited.kind != NOTHING_TO_DO)
        call_await(call, awaited);
}

/* (request, [flag,] status) */
ALWAYS_INLINE word complete_one(const struct frame *frame, bool polls)
{
    struct call call;
    struct status own;
    if (UNLIKELY(!argument(frame, 0)) || !call_open(&call, frame))
        return forward(frame);
    unsigned last = 1 + polls;
    word handle = handle_at(pointer_argument(frame, 0), 0);
    void *status =
        argument(frame, last) == mpi.abi.status_ignore ? &own : pointer_argument(frame, last);
    if (!polls)
        await_handle(&call, handle);
    call_begin(&call);
    uint64_t began = call.begin;
    word result = forward_replacing(frame, 3, last, (word)status);
    if (polls && succeeded(result) && !*(int *)pointer_argument(frame, 1)) {
        call_end_failed_poll(&call);
        return result;
    }
    call_end(&call);
    if (succeeded(result) || handle_at(pointer_argument(frame, 0), 0) != handle ||
        error_took_message((int)result))
        handle_complete(&call, handle, began, status, (int)result);
    call_close(&call);
    return result;
}

word shape_wait(const struct frame *frame)
{
    return complete_one(frame, false);
}

word shape_test(const struct frame *frame)
{
    return complete_one(frame, true);
}

/* Room for the handles as they were before the call, and for statuses. NULL if memory is short. */
static void *borrow_scratch(struct thread *thread, size_t size)
{
    if (thread->scratch_in_use)
        return malloc(size);
    if (thread->scratch_size < size) {
        free(thread->scratch);
        thread->scratch = malloc(size);
        thread->scratch_size = thread->scratch ? size : 0;
    }
    thread->scratch_in_use = thread->scratch;
    return thread->scratch;
}

static void return_scratch(struct thread *thread, void *scratch)
{
    if (scratch == thread->scratch)
        thread->scratch_in_use = false;
    else
        free(scratch);
}

enum quantity { ALL, ANY, SOME };

/* Whether the call, which succeeded, found anything. */
ALWAYS_INLINE bool found_any(const struct frame *frame, enum quantity quantity)
{
    return *(int *)pointer_argument(frame, quantity == ANY ? 3 : 2) != 0;
}

ALWAYS_INLINE void record_many(struct call *call, enum quantity quantity, const word *handles,
                               const char *statuses, int result, uint64_t began)
{
    const struct frame *frame = call->frame;
    int count = int_argument(frame, 0);
    int class = 0;
    if (UNLIKELY(result))
        mpi.Error_class(result, &class);
    bool errors_in_status = UNLIKELY(result) && class == mpi.abi.error_in_status;
    if (result && !errors_in_status && (quantity != ANY || class != mpi.abi.error_truncate))
        return;
    const int *indices = pointer_argument(frame, quantity == ANY ? 2 : 3);
    int done = quantity == ALL ? count : quantity == ANY ? 1 : *(int *)pointer_argument(frame, 2);
    for (int i = 0; i < done; i++) {
        int index = quantity == ALL ? i : indices[i];
        const char *status = statuses + (size_t)i * mpi.abi.status_size;
        int error = errors_in_status ? status_field(status, mpi.abi.status_error) : result;
        if (index >= 0 && index < count && LIKELY(error != mpi.abi.error_pending))
            handle_complete(call, handles[index], began, status, error);
    }
}

/* ALL: (count, requests, [flag,] statuses). ANY: (count, requests, index, [flag,] status).
 * SOME: (count, requests, done, indices, statuses). */
ALWAYS_INLINE word complete_many(const struct frame *frame, enum quantity quantity, bool polls)
{
    struct call call;
    word short_array[SHORT_ARRAY * (1 + sizeof(struct status) / sizeof(word))];
    const void *requests = pointer_argument(frame, 1);
    if (!call_open(&call, frame))
        return forward(frame);
    size_t count = requests ? (size_t)MAX(int_argument(frame, 0), 0) : 0;
    word *handles =
        LIKELY(count <= SHORT_ARRAY)
            ? short_array
            : borrow_scratch(call.thread, count * (sizeof(word) + sizeof(struct status)));
    if (!handles)
        return forward(frame);
    for (size_t i = 0; i < count; i++)
        handles[i] = handle_at(requests, i);
    for (size_t i = 0; !polls && i < count && call.awaited <= AWAITED_LIMIT; i++)
        await_handle(&call, handles[i]);
    unsigned last = quantity == SOME ? 4 : 2 + (quantity == ANY) + polls;
    char *statuses = argument(frame, last) == mpi.abi.status_ignore ? (char *)(handles + count)
                                                                    : pointer_argument(frame, last);
    call_begin(&call);
    uint64_t began = call.begin;
    word result = forward_replacing(frame, 5, last, (word)statuses);
    if (polls && succeeded(result) && !found_any(frame, quantity)) {
        call_end_failed_poll(&call);
    } else {
        call_end(&call);
        if (count)
            record_many(&call, quantity, handles, statuses, (int)result, began);
        call_close(&call);
    }
    if (UNLIKELY(handles != short_array))
        return_scratch(call.thread, handles);
    return result;
}

word shape_waitall(const struct frame *frame)
{
    return complete_many(frame, ALL, false);
}

word shape_waitany(const struct frame *frame)
{
    return complete_many(frame, ANY, false);
}

word shape_waitsome(const struct frame *frame)
{
    return complete_many(frame, SOME, false);
}

word shape_testall(const struct frame *frame)
{
    return complete_many(frame, ALL, true);
}

word shape_testany(const struct frame *frame)
{
    return complete_many(frame, ANY, true);
}

word shape_testsome(const struct frame *frame)
{
    return complete_many(frame, SOME, true);
}

/* A question that completes nothing, with its answer `before_last` places from the end. */
static word poll(const struct frame *frame, unsigned before_last)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    call_begin(&call);
    word result = forward(frame);
    if (succeeded(result) && !*(int *)pointer_argument(frame, last_index(frame, before_last))) {
        call_end_failed_poll(&call);
    } else {
        call_end(&call);
        call_close(&call);
    }
    return result;
}

word shape_poll(const struct frame *frame)
{
    return poll(frame, 0);
}

word shape_poll_with_status(const struct frame *frame)
{
    return poll(frame, 1);
}

static void activate(struct call *call, struct request *request)
{
    struct comm *comm = request->comm;
    if (request->asked_peer == PEER_NONE && request->kind != EVENT_COLLECTIVE)
        return;
    request->active = true;
    request->id = request_next_id(call->thread);
    request->site = call->site;
    request->thread = call->thread;
    if (request->kind == EVENT_RECV_POST) {
        receive_start(call, request, request->asked_peer, request->asked_tag);
    } else if (request->kind == EVENT_SEND) {
        struct send send = send_prepare(comm, request->asked_peer, request->asked_tag);
        request->receive.number = send.number;
        send_record(call, send, request->bytes, request->id);
    } else {
        request->receive.number = comm_next_collective(comm);
        site_count_bytes(call->site, request->bytes);
        call_put(call, (struct record){.kind = EVENT_COLLECTIVE,
                                       .comm = comm->id,
                                       .peer = request->asked_peer,
                                       .number = request->receive.number,
                                       .request = request->id,
                                       .bytes = request->bytes});
    }
}

/* Open MPI may swap a request's handle as it starts it. */
static word start(const struct frame *frame, int count, const void *requests)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    word *before =
        requests && count > 0 ? borrow_scratch(call.thread, (size_t)count * sizeof(word)) : NULL;
    for (int i = 0; before && i < count; i++)
        before[i] = handle_at(requests, (size_t)i);
    word result = call_through(&call);
    for (int i = 0; before && succeeded(result) && i < count; i++) {
        struct request *request = request_find(before[i], call.begin, true);
        if (!request)
            continue;
        if (request->persistent && !request->active)
            activate(&call, request);
        request_insert(request, handle_at(requests, (size_t)i), request->posted);
    }
    if (before)
        return_scratch(call.thread, before);
    call_close(&call);
    return result;
}

word shape_start(const struct frame *frame)
{
    return start(frame, 1, pointer_argument(frame, 0));
}

word shape_startall(const struct frame *frame)
{
    return start(frame, int_argument(frame, 0), pointer_argument(frame, 1));
}

word shape_cancel(const struct frame *frame)
{
    if (argument(frame, 0) && process.phase == PHASE_RECORDING) {
        process.cancelling = true;
        struct request *request =
            request_find(handle_at(pointer_argument(frame, 0), 0), UINT64_MAX, false);
        if (request && request->kind == EVENT_RECV_POST && request->active)
            request_doubt(request);
    }
    return shape_plain(frame);
}

word shape_request_free(const struct frame *frame)
{
    struct call call;
    if (!argument(frame, 0) || !call_open(&call, frame))
        return forward(frame);
    word handle = handle_at(pointer_argument(frame, 0), 0);
    word result = call_through(&call);
    struct request *request = succeeded(result) ? request_find(handle, call.begin, true) : NULL;
    if (request)
        request_complete_slowly(&call, request, NULL, 0);
    call_close(&call);
    return result;
}

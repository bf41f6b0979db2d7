/* One-sided communication: epochs, and the buffers that MPI owns until they close. */
#include "collector/check/buffers.h"
#include "collector/check/collectives.h"

#include <stdlib.h>

enum { ALL_TARGETS = -1, TRANSFER_LIMIT = 1024 };

/* A put whose buffer must stay as it is. */
struct transfer {
    struct transfer *next;
    int target;
    struct origin origin;
    struct loan loan;
};

struct window {
    struct object object;
    uint32_t size, lock_count, transfer_count;
    bool is_dynamic;
    bool fenced, locked_all, started, posted;
    bool has_unfenced; /* `unfenced` is a call that only a further fence completes */
    struct origin unfenced;
    struct transfer *transfers;
    bool locked[]; /* by target */
};

static struct objects windows;

static struct window *window_of(const struct checked *call)
{
    unsigned index = (unsigned)index_of(call, 'w');
    return (struct window *)objects_find(&windows, handle_argument(call->frame, index));
}

static void refuse_epoch(struct checked *call, const struct origin *earlier, const char *text)
{
    report(call, (struct problem){CHECK_EPOCH, SEVERITY_ERROR, .earlier = earlier}, "%s", text);
}

static void complete_transfers(struct checked *call, struct window *window, int target)
{
    for (struct transfer **link = &window->transfers, *transfer; (transfer = *link);) {
        if (target != ALL_TARGETS && transfer->target != target) {
            link = &transfer->next;
            continue;
        }
        *link = transfer->next;
        window->transfer_count--;
        loan_end(&transfer->loan, call);
        free(transfer);
    }
}

void rule_new_window(struct checked *call)
{
    const struct frame *frame = call->frame;
    int size_index = call->prototype->variety;
    struct log_record record = {.kind = LOG_WINDOW};
    if (size_index >= 0) {
        record.count = (int64_t)argument(frame, (unsigned)size_index);
        record.tag = (int32_t)MIN(count_argument(frame, (unsigned)size_index + 1), INT32_MAX);
    }
    if (size_index == 1 && !memory_check(call, 0, record.count))
        return;
    collective_log(call, 0);
    if (!proceed(call) || !call->comm)
        return;
    word handle = handle_at(pointer_argument(frame, last_index(frame, 0)), 0);
    failures_catch_window(handle);
    struct window *window = calloc(1, sizeof *window + call->comm->size);
    if (!window)
        return;
    window->object.handle = handle;
    window->size = call->comm->size;
    window->is_dynamic = size_index < 0;
    origin_keep(&window->object.origin, call);
    record.comm = comm_find(&(struct call){.thread = call->thread}, SPACE_WINDOW, handle)->id;
    if (!window->is_dynamic)
        log_put(call, record);
    if (!objects_add(&windows, &window->object))
        free(window);
}

void rule_window_free(struct checked *call)
{
    word handle = handle_at(pointer_argument(call->frame, 0), 0);
    struct window *window = (struct window *)objects_take(&windows, handle);
    if (!window)
        return;
    if (window->has_unfenced)
        refuse_epoch(call, &window->unfenced,
                     "The window is freed before a fence has completed an access.");
    else if (window->lock_count || window->locked_all || window->started || window->posted)
        refuse_epoch(call, NULL, "The window is freed while an epoch is open.");
    complete_transfers(NULL, window, ALL_TARGETS);
    free(window);
    struct comm *comm = comm_find(&(struct call){.thread = call->thread}, SPACE_WINDOW, handle);
    call->comm = comm == &unknown_comm ? NULL : comm;
    collective_log(call, 0);
}

static void check_epoch(struct checked *call, struct window *window, int target)
{
    if (window->locked_all || window->started || window->locked[target])
        return;
    if (!window->fenced) {
        refuse_epoch(call, NULL,
                     "No fence, lock or MPI_Win_start has opened an epoch for this target.");
    } else if (!window->has_unfenced) {
        window->has_unfenced = true;
        origin_keep(&window->unfenced, call);
    }
}

/* What is moved must fit where it goes, as in a send and its receive. */
static void check_match(struct checked *call, const struct data *from, const struct data *to)
{
    const struct type *types[2] = {type_of(&from->type), type_of(&to->type)};
    uint64_t offset;
    struct type_run found[2];
    struct problem problem = {.check = CHECK_MESSAGE_TYPE, .severity = SEVERITY_ERROR};
    if (data_bytes(from) > data_bytes(to))
        report(call, problem, "The call moves %llu bytes into room for %llu.",
               (unsigned long long)data_bytes(from), (unsigned long long)data_bytes(to));
    else if (types[0] && types[1] && types[0] != types[1] &&
             signatures_differ((const struct type_run *[]){types[0]->runs, types[1]->runs},
                               (size_t[]){types[0]->run_count, types[1]->run_count},
                               data_bytes(from), &offset, found))
        report(call, problem, "The datatypes of origin and target differ at byte %llu.",
               (unsigned long long)offset);
}

static void keep_transfer(struct checked *call, struct window *window, int target, struct data data)
{
    struct transfer *transfer =
        window->transfer_count < TRANSFER_LIMIT ? calloc(1, sizeof *transfer) : NULL;
    if (!transfer)
        return;
    transfer->next = window->transfers;
    transfer->target = target;
    transfer->loan.data = data;
    transfer->loan.hashed = data_hash_sent(call, &data, &transfer->loan.hash);
    origin_keep(&transfer->origin, call);
    loan_begin(&transfer->loan, &transfer->origin);
    window->transfers = transfer;
    window->transfer_count++;
}

static void log_reach(struct checked *call, unsigned target_index, const struct data *remote)
{
    int64_t stride = (remote->count - 1) * remote->type.extent;
    if (call->comm && data_bytes(remote))
        log_put(call, (struct log_record){.kind = LOG_ACCESS,
                                          .comm = call->comm->id,
                                          .peer = int_argument(call->frame, target_index),
                                          .count = (int64_t)argument(call->frame, target_index + 1),
                                          .hash = (uint64_t)(remote->type.true_lb + MAX(stride, 0) +
                                                             remote->type.true_extent)});
}

static bool check_data(struct checked *call, unsigned target, struct data *local,
                       struct data *remote)
{
    const struct frame *frame = call->frame;
    int variety = call->prototype->variety;
    if (variety == ACCESS_ATOMIC)
        return data_describe(call, remote, 0, 1, target - 1, handle_argument(frame, target - 1));
    if (!data_describe(call, remote, target + 2, count_argument(frame, target + 2), target + 3,
                       handle_argument(frame, target + 3)))
        return false;
    if (variety == ACCESS_FETCH)
        return true;
    if (!data_argument(call, local, 0, variety == ACCESS_GET))
        return false;
    check_match(call, variety == ACCESS_GET ? remote : local,
                variety == ACCESS_GET ? local : remote);
    return true;
}

void rule_access(struct checked *call)
{
    unsigned target_index = (unsigned)index_of(call, 'd');
    int target = int_argument(call->frame, target_index);
    struct window *window = window_of(call);
    struct data local = {0}, remote;
    if (window && (uint32_t)target < window->size) {
        if (!check_data(call, target_index, &local, &remote))
            return;
        check_epoch(call, window, target);
        if (!window->is_dynamic)
            log_reach(call, target_index, &remote);
        /* With threads, another's flush may complete it. */
        if (call->prototype->variety == ACCESS_PUT && !(call->frame->entry->form & FORM_REQUEST) &&
            !process.threaded)
            keep_transfer(call, window, target, local);
    }
    if (call->frame->entry->form & FORM_REQUEST)
        rule_other_request(call);
}

static void fence(struct checked *call, struct window *window)
{
    int promised = int_argument(call->frame, 0);
    if (window->has_unfenced && (promised & checker.mode_no_precede))
        refuse_epoch(call, &window->unfenced,
                     "The fence has MPI_MODE_NOPRECEDE, but completes an access.");
    if (window->lock_count || window->locked_all || window->started)
        refuse_epoch(call, NULL, "A fence comes inside an epoch of another kind.");
    window->fenced = !(promised & checker.mode_no_succeed);
    window->has_unfenced = false;
    collective_log(call, promised & (checker.mode_no_precede | checker.mode_no_succeed));
}

static void set_open(struct checked *call, struct window *window, bool *state, bool open)
{
    if (*state == open)
        refuse_epoch(call, NULL,
                     open ? "The epoch is open already."
                          : "The call closes an epoch that is not open.");
    else if (open && window->has_unfenced && state != &window->posted)
        refuse_epoch(call, &window->unfenced,
                     "An epoch opens before a fence has completed an access.");
    *state = open;
}

static void set_locked(struct checked *call, struct window *window, int target, bool locked)
{
    if ((uint32_t)target >= window->size)
        return;
    window->lock_count += (uint32_t)(locked - window->locked[target]);
    set_open(call, window, &window->locked[target], locked);
}

/* Buffers are looked at before the call, since afterwards other ranks may write to them. */
void rule_synchronise(struct checked *call)
{
    struct window *window = window_of(call);
    enum function_id function = call->frame->entry->function;
    int first = int_argument(call->frame, 0);
    if (!window)
        return;
    switch (function) {
    case FUNCTION_Win_lock:
        set_locked(call, window, int_argument(call->frame, 1), true);
        return;
    case FUNCTION_Win_lock_all:
    case FUNCTION_Win_start:
        set_open(call, window,
                 function == FUNCTION_Win_start ? &window->started : &window->locked_all, true);
        return;
    case FUNCTION_Win_post:
    case FUNCTION_Win_wait:
        set_open(call, window, &window->posted, function == FUNCTION_Win_post);
        return;
    case FUNCTION_Win_test:
        if (proceed(call) && *(int *)pointer_argument(call->frame, 1))
            window->posted = false;
        return;
    case FUNCTION_Win_fence:
        fence(call, window);
        break;
    case FUNCTION_Win_unlock:
        set_locked(call, window, first, false);
        break;
    case FUNCTION_Win_unlock_all:
    case FUNCTION_Win_complete:
        set_open(call, window,
                 function == FUNCTION_Win_complete ? &window->started : &window->locked_all, false);
        break;
    default:
        if (!window->lock_count && !window->locked_all)
            refuse_epoch(call, NULL, "A flush comes while the window is not locked.");
        break;
    }
    if (call->prototype->kinds[0] != 'd' || first >= 0)
        complete_transfers(call, window, call->prototype->kinds[0] == 'd' ? first : ALL_TARGETS);
}

void windows_report_leaks(void)
{
    objects_report_leaks(&windows, 0, CHECK_WINDOW_LEAK,
                         "A window was never freed with MPI_Win_free.");
}

#include "collector/check/ongoing.h"

#include <stdlib.h>

enum { LOCAL_CLAIMS = 16 };

/* A call that may complete a request takes it out of here until it returns, since MPI may give the
 * handle to another thread in the meantime. */
static struct objects requests;

static bool has_request(const struct checked *call)
{
    return call->frame->entry->form & (FORM_REQUEST | FORM_PERSISTENT);
}

struct ongoing *ongoing_create(const struct checked *call, struct ongoing *own)
{
    struct ongoing *ongoing = has_request(call) ? malloc(sizeof *ongoing) : own;
    if (!ongoing)
        return NULL;
    memset(ongoing->records, 0, sizeof *ongoing - offsetof(struct ongoing, records));
    ongoing->persistent = call->frame->entry->form & FORM_PERSISTENT;
    return ongoing;
}

void ongoing_drop(const struct checked *call, struct ongoing *ongoing)
{
    if (has_request(call))
        free(ongoing);
}

void *status_argument(struct checked *call, struct status *own)
{
    unsigned index = last_index(call->frame, 0);
    if (argument(call->frame, index) == mpi.abi.status_ignore)
        replace_argument(call, index, call->own_status = (word)own);
    return pointer_argument(call->frame, index);
}

void ongoing_start(struct checked *call, struct ongoing *ongoing)
{
    struct loan *sent = &ongoing->loans[SENDING];
    ongoing->active = true;
    ongoing->cancelled = false;
    if (ongoing->records[SENDING].kind) {
        struct log_record record = ongoing->records[SENDING];
        sent->hashed = data_hash_sent(call, &sent->data, &sent->hash);
        record.hash = sent->hash;
        record.flags |= sent->hashed ? LOG_HASHED : 0;
        ongoing->operations[SENDING] = log_put(call, record);
    }
    if (ongoing->records[RECEIVING].kind)
        ongoing->operations[RECEIVING] = log_put(call, ongoing->records[RECEIVING]);
}

static void lend(struct ongoing *ongoing)
{
    loan_begin(&ongoing->loans[SENDING], &ongoing->object.origin);
    loan_begin(&ongoing->loans[RECEIVING], &ongoing->object.origin);
}

static void take_back(struct ongoing *ongoing, struct checked *call)
{
    loan_end(&ongoing->loans[SENDING], call);
    loan_end(&ongoing->loans[RECEIVING], NULL);
}

static void log_arrival(struct checked *call, struct ongoing *ongoing, const void *status,
                        bool whole, unsigned flags)
{
    struct log_record record = {.kind = LOG_DONE,
                                .flags = flags,
                                .ref = ongoing->operations[RECEIVING],
                                .peer = status_field(status, mpi.abi.status_source),
                                .tag = status_field(status, mpi.abi.status_tag),
                                .count = (int64_t)status_bytes(status)};
    if (whole && checking(CHECK_MESSAGE_CORRUPTED) &&
        data_hash(&ongoing->loans[RECEIVING].data, (uint64_t)record.count, &record.hash))
        record.flags |= LOG_HASHED;
    log_put(call, record);
}

void ongoing_finish(struct checked *call, struct ongoing *ongoing, const void *status, int error,
                    bool blocks)
{
    if (!ongoing->active)
        return;
    take_back(ongoing, call);
    unsigned flags = blocks && !ongoing->anonymous ? LOG_BLOCKS : 0;
    if (UNLIKELY(error && !error_took_message(error)))
        flags = LOG_UNSURE;
    else if (UNLIKELY(ongoing->cancelled))
        flags = !status ? LOG_UNSURE : status_cancelled(status) ? LOG_WITHDRAWN : 0;
    if (flags && (flags != LOG_BLOCKS || !(ongoing->records[SENDING].flags & LOG_BLOCKS)))
        log_done(call, ongoing->operations[SENDING], flags);
    if (ongoing->operations[RECEIVING] && status && !(flags & ~LOG_BLOCKS) &&
        !ongoing->is_exchange && !ongoing->anonymous)
        log_arrival(call, ongoing, status, !error, flags);
    else if (flags & ~LOG_BLOCKS)
        log_done(call, ongoing->operations[RECEIVING], flags);
    ongoing->operations[SENDING] = ongoing->operations[RECEIVING] = 0;
    ongoing->active = false;
}

static void destroy(struct ongoing *ongoing)
{
    take_back(ongoing, NULL);
    free(ongoing);
}

/* A table that has had an object has room for more, so only the first can fail. */
static void put_back(struct ongoing *ongoing)
{
    objects_add(&requests, &ongoing->object);
}

/* MPI gives one handle to all sends that are complete at once. When one of them is waited for, any
 * of their buffers may be the program's again. */
static bool release_namesakes(struct checked *call, word handle)
{
    struct object *first = objects_find(&requests, handle);
    for (struct object *object = first; object; object = object->next) {
        struct ongoing *other = (struct ongoing *)object;
        if (object->handle != handle)
            continue;
        if (other->anonymous)
            break;
        other->anonymous = true;
        take_back(other, call);
    }
    return first;
}

static void keep(struct checked *call, struct ongoing *ongoing)
{
    origin_keep(&ongoing->object.origin, call);
    ongoing->object.handle =
        handle_at(pointer_argument(call->frame, last_index(call->frame, 0)), 0);
    if (process.threaded && release_namesakes(NULL, ongoing->object.handle))
        ongoing->anonymous = true;
    else if (ongoing->active)
        lend(ongoing);
    if (!objects_add(&requests, &ongoing->object))
        destroy(ongoing);
    uint64_t limit = process.settings->check_max_requests;
    if (UNLIKELY(limit && requests.count == limit + 1))
        report(call, (struct problem){.check = CHECK_REQUEST_LEAK, .severity = SEVERITY_WARNING},
               "There are more than %llu requests at once.", (unsigned long long)limit);
}

void ongoing_proceed(struct checked *call, struct ongoing *ongoing)
{
    struct status own;
    const void *status = NULL;
    if (!has_request(call) && ongoing->records[RECEIVING].kind)
        status = status_argument(call, &own);
    if (!ongoing->persistent)
        ongoing_start(call, ongoing);
    bool accepted = proceed(call);
    if (!accepted && (has_request(call) || !error_took_message((int)call->result))) {
        log_done(call, ongoing->operations[SENDING], LOG_WITHDRAWN);
        log_done(call, ongoing->operations[RECEIVING], LOG_WITHDRAWN);
        ongoing_drop(call, ongoing);
    } else if (has_request(call)) {
        keep(call, ongoing);
    } else {
        ongoing_finish(call, ongoing, status, (int)call->result, false);
    }
}

void rule_other_request(struct checked *call)
{
    struct ongoing *ongoing = calloc(1, sizeof *ongoing);
    if (!ongoing)
        return;
    ongoing->persistent = call->frame->entry->form & FORM_PERSISTENT;
    ongoing->active = !ongoing->persistent;
    if (proceed(call))
        keep(call, ongoing);
    else
        free(ongoing);
}

/* The requests that a call names, as they were before it. */
struct claims {
    size_t count;
    void *handles;
    struct ongoing **items;
    struct ongoing *local[LOCAL_CLAIMS];
};

static bool claim(struct checked *call, struct claims *claims, bool is_one)
{
    claims->count = is_one ? 1 : (size_t)int_argument(call->frame, 0);
    claims->handles = pointer_argument(call->frame, !is_one);
    if (claims->count && !claims->handles) {
        refuse(call, 1, "is a null pointer");
        return false;
    }
    claims->items = claims->count <= LOCAL_CLAIMS ? claims->local
                                                  : calloc(claims->count, sizeof(struct ongoing *));
    for (size_t i = 0; claims->items && i < claims->count; i++)
        claims->items[i] = (struct ongoing *)objects_take(&requests, handle_at(claims->handles, i));
    return claims->items;
}

static bool is_gone(const struct claims *claims, size_t index)
{
    return handle_at(claims->handles, index) == mpi.abi.request_null;
}

/* MPI sets the handle of a request that is gone to null, and Open MPI may swap one that starts. */
static void put_back_living(struct claims *claims)
{
    for (size_t i = claims->count; i--;) {
        if (!claims->items[i] || is_gone(claims, i))
            continue;
        claims->items[i]->object.handle = handle_at(claims->handles, i);
        put_back(claims->items[i]);
    }
}

static void end_claims(struct claims *claims)
{
    for (size_t i = 0; i < claims->count; i++)
        if (claims->items[i] && is_gone(claims, i))
            destroy(claims->items[i]);
    if (claims->items != claims->local)
        free(claims->items);
}

static void refuse_request(struct checked *call, const struct ongoing *ongoing, const char *problem)
{
    report(call,
           (struct problem){CHECK_REQUEST_CALL,
                            checker.errors_handled ? SEVERITY_WARNING : SEVERITY_ERROR,
                            !checker.errors_handled, ongoing ? &ongoing->object.origin : NULL},
           "The request %s.", problem);
    call->invalid = true;
}

void rule_start(struct checked *call)
{
    struct claims claims;
    if (!claim(call, &claims, call->prototype->variety == COMPLETE_ONE))
        return;
    for (size_t i = 0; i < claims.count; i++) {
        struct ongoing *ongoing = claims.items[i];
        if (is_gone(&claims, i)) {
            refuse_request(call, NULL, "is MPI_REQUEST_NULL");
        } else if (ongoing && (!ongoing->persistent || ongoing->active)) {
            refuse_request(call, ongoing,
                           ongoing->persistent ? "is still active" : "is not persistent");
        } else if (ongoing) {
            data_check_free(call, &ongoing->loans[SENDING].data);
            data_check_free(call, &ongoing->loans[RECEIVING].data);
            ongoing_start(call, ongoing);
            lend(ongoing);
        }
    }
    proceed(call);
    put_back_living(&claims);
    end_claims(&claims);
}

static void finish_claimed(struct checked *call, const struct claims *claims, const char *statuses)
{
    const struct frame *frame = call->frame;
    int variety = call->prototype->variety, class = 0;
    bool is_test = function_table[frame->entry->function].pattern == PATTERN_TEST;
    if (!succeeded(call->result))
        mpi.Error_class((int)call->result, &class);
    bool in_status = class && class == mpi.abi.error_in_status;
    if (class && !in_status && class != mpi.abi.error_truncate)
        return;
    if (is_test && variety != COMPLETE_SOME &&
        !*(int *)pointer_argument(frame, last_index(frame, 1)))
        return;
    const int *indices = variety == COMPLETE_ANY    ? pointer_argument(frame, 2)
                         : variety == COMPLETE_SOME ? pointer_argument(frame, 3)
                                                    : NULL;
    int done = variety == COMPLETE_SOME  ? *(int *)pointer_argument(frame, 2)
               : variety == COMPLETE_ALL ? (int)claims->count
                                         : 1;
    for (int i = 0; claims->count && i < done; i++) {
        size_t index = (size_t)(indices ? indices[i] : i);
        const char *status = statuses ? statuses + (size_t)i * mpi.abi.status_size : NULL;
        int error =
            in_status && status ? status_field(status, mpi.abi.status_error) : (int)call->result;
        struct ongoing *ongoing = index < claims->count ? claims->items[index] : NULL;
        if (!ongoing || (error && error == mpi.abi.error_pending))
            continue;
        if (!ongoing->persistent && !process.threaded)
            ongoing->anonymous |= release_namesakes(call, ongoing->object.handle);
        ongoing_finish(call, ongoing, status, error, !is_test && !indices);
    }
}

void rule_complete(struct checked *call)
{
    int variety = call->prototype->variety;
    struct claims claims;
    struct status local[LOCAL_CLAIMS];
    if (!claim(call, &claims, variety == COMPLETE_ONE))
        return;
    unsigned last = last_index(call->frame, 0);
    bool needs_many = (variety == COMPLETE_ALL || variety == COMPLETE_SOME) &&
                      claims.count > LOCAL_CLAIMS &&
                      argument(call->frame, last) == mpi.abi.status_ignore;
    struct status *own = needs_many ? malloc(claims.count * sizeof *own) : local;
    const char *statuses = own ? status_argument(call, own) : NULL;
    proceed(call);
    put_back_living(&claims);
    finish_claimed(call, &claims, statuses);
    end_claims(&claims);
    if (needs_many)
        free(own);
}

void rule_request_free(struct checked *call)
{
    struct claims claims;
    if (!claim(call, &claims, true))
        return;
    struct ongoing *ongoing = claims.items[0];
    if (is_gone(&claims, 0)) {
        refuse_request(call, NULL, "is MPI_REQUEST_NULL");
    } else if (ongoing) {
        /* A send may be freed: a reply can tell the program that it is complete. */
        if (ongoing->operations[RECEIVING] && !ongoing->cancelled)
            report(
                call,
                (struct problem){CHECK_PREMATURE_FREE, SEVERITY_WARNING,
                                 .earlier = &ongoing->object.origin},
                "A receive is freed while it is active, so nothing tells when its data is there.");
        release_namesakes(NULL, ongoing->object.handle);
        ongoing_finish(call, ongoing, NULL, 0, false);
    }
    proceed(call);
    put_back_living(&claims);
    end_claims(&claims);
}

void rule_cancel(struct checked *call)
{
    word handle = handle_at(pointer_argument(call->frame, 0), 0);
    struct ongoing *ongoing = (struct ongoing *)objects_find(&requests, handle);
    if (handle == mpi.abi.request_null)
        refuse_request(call, NULL, "is MPI_REQUEST_NULL");
    if (!ongoing || !ongoing->active)
        return;
    ongoing->cancelled = true;
    log_done(call, ongoing->operations[SENDING], LOG_UNSURE);
    log_done(call, ongoing->operations[RECEIVING], LOG_UNSURE);
}

/* The buffer is the program's again, though the request lives on. */
void rule_get_status(struct checked *call)
{
    struct status own;
    if (call->prototype->variety != COMPLETE_ONE) {
        for (int i = 0; argument(call->frame, 1) && i < int_argument(call->frame, 0); i++)
            release_namesakes(call, handle_at(pointer_argument(call->frame, 1), (size_t)i));
        return;
    }
    const void *status = status_argument(call, &own);
    if (!proceed(call) || !*(int *)pointer_argument(call->frame, 1))
        return;
    word handle = handle_argument(call->frame, 0);
    struct ongoing *ongoing = (struct ongoing *)objects_take(&requests, handle);
    if (!ongoing)
        return;
    ongoing->anonymous |= release_namesakes(call, handle);
    ongoing_finish(call, ongoing, status, 0, false);
    put_back(ongoing);
}

void requests_report_leaks(void)
{
    objects_report_leaks(&requests, 0, CHECK_REQUEST_LEAK,
                         "A request was neither completed nor freed before MPI_Finalize.");
}

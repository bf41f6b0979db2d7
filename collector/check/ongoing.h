/* Operations that have begun and are not complete, blocking or not. */
#pragma once

#include "collector/check/buffers.h"

enum { SENDING, RECEIVING };

struct ongoing {
    struct object object;
    /* A side has a message if its record has a kind; a collective has only the loans. */
    struct log_record records[2];
    struct loan loans[2];
    uint32_t operations[2]; /* serials, while it is active */
    bool persistent, active;
    bool cancelled;
    bool is_exchange; /* MPI_Isendrecv, whose status some MPIs leave empty */
    bool anonymous;   /* it shared its handle, so which wait is its own is not known */
};

/* A cleared one: `own` for a blocking call, else allocated. NULL if memory is short. */
struct ongoing *ongoing_create(const struct checked *call, struct ongoing *own);

/* Logs its messages, before MPI hears of them. */
void ongoing_start(struct checked *call, struct ongoing *ongoing);

/* Its operations are complete, or with `error`, have failed. `status` may be NULL. */
void ongoing_finish(struct checked *call, struct ongoing *ongoing, const void *status, int error,
                    bool blocks);

/* Makes the call that begins it. Then either finishes it, or keeps it under its request. */
void ongoing_proceed(struct checked *call, struct ongoing *ongoing);

/* Gives up on one that has not been started. */
void ongoing_drop(const struct checked *call, struct ongoing *ongoing);

/* The call's status argument, which is `own` from now on if the program ignores it. */
void *status_argument(struct checked *call, struct status *own);

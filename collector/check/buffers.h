/* The program's buffers: their payloads, and which of them MPI owns. */
#pragma once

#include "collector/check/types.h"

struct data {
    uintptr_t address;
    int64_t count;
    struct layout type; /* all zero if it is not known */
    bool written;       /* by MPI */
};

/* A buffer that MPI owns. It must stay where it is until it is given back. */
struct loan {
    struct loan *left, *right;
    uintptr_t begin, end, furthest; /* the last is the greatest `end` in its subtree */
    const struct origin *origin;    /* NULL while nothing is lent */
    struct data data;
    bool hashed;
    uint64_t hash;
    unsigned long description; /* Valgrind's */
};

static inline uint64_t data_bytes(const struct data *data)
{
    return (uint64_t)data->count * (uint64_t)data->type.size;
}

/* Checks `count` items of the type that is argument `type_index`, or an item of that argument. */
bool data_describe(struct checked *call, struct data *data, unsigned count_index, int64_t count,
                   unsigned type_index, word type);

/* Checks that the buffer is there and that MPI does not own it. */
bool data_place(struct checked *call, struct data *data, unsigned buffer_index, int64_t offset,
                bool written);

/* Both, for the usual three arguments from `index` on. */
bool data_argument(struct checked *call, struct data *data, unsigned index, bool written);

/* Checks that argument `index` points to `size` bytes. */
bool memory_check(struct checked *call, unsigned index, int64_t size);

/* Reports a buffer that MPI owns already. */
void data_check_free(struct checked *call, const struct data *data);

/* Reports two buffers of one call that overlap. */
void data_check_apart(struct checked *call, const struct data *read, const struct data *written);

/* The hash of the first `bytes` as they travel. False if it cannot be had. */
bool data_hash(const struct data *data, uint64_t bytes, uint64_t *hash);

/* As data_hash, for all of a buffer that is about to be sent. */
bool data_hash_sent(struct checked *call, const struct data *data, uint64_t *hash);

/* `loan` has its data, and its hash if it has one. */
void loan_begin(struct loan *loan, const struct origin *origin);

/* With a `call`, reports a buffer that has changed. Does nothing if nothing is lent. */
void loan_end(struct loan *loan, struct checked *call);

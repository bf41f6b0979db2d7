/* Datatypes: their layout and signature, asked of MPI when first needed. */
#pragma once

#include "collector/check/check.h"

struct layout {
    word handle;
    uint32_t serial; /* of its LOG_TYPE */
    bool dense;      /* one item is `size` bytes in a row, in the order in which they travel */
    bool padded;     /* it has long doubles, whose padding need not travel */
    bool untyped;    /* it has MPI_BYTE or MPI_PACKED, which may hold a struct's padding */
    int64_t size, extent, true_lb, true_extent;
};

struct type {
    struct object object;
    struct layout layout; /* `serial` is 0 until it is known */
    bool uncommitted;
    struct name name;
    size_t run_count;
    struct type_run *runs;
};

/* The type that is argument `index`, or an item of it; NULL if it is refused or memory is short.
 * One that is to be `used` for data must be committed, and has its layout. */
const struct type *type_argument(struct checked *call, unsigned index, word handle, bool used);

/* NULL if it has been freed since. */
const struct type *type_of(const struct layout *layout);

/* Asks MPI nothing. NULL if it has not been used. */
const char *type_known_name(word handle);

/* Item `item` of an array of counts, as wide as the call's form has them. */
static inline int64_t count_item(const struct checked *call, unsigned index, size_t item)
{
    const void *counts = pointer_argument(call->frame, index);
    return call->frame->entry->form & FORM_LARGE ? ((const int64_t *)counts)[item]
                                                 : ((const int *)counts)[item];
}

/* Packs values and arrays for another member of the team, or for the stored result. */
#pragma once

#include "summarizer/analysis/team.h"

static inline void mail_put(mail *out, const void *data, size_t size)
{
    ARRAY_RESERVE(*out, out->count + size);
    if (size)
        memcpy(out->items + out->count, data, size);
    out->count += size;
}

struct mail_reader {
    const char *at;
    size_t left;
};

static inline struct mail_reader mail_read(const mail *in)
{
    return (struct mail_reader){in->items, in->count};
}

/* False if too little is left. */
static inline bool mail_get(struct mail_reader *in, void *data, size_t size)
{
    if (size > in->left)
        return false;
    if (size) {
        memcpy(data, in->at, size);
        in->at += size;
        in->left -= size;
    }
    return true;
}

#define MAIL_PUT_ARRAY(out, array)                                                                 \
    (mail_put(out, &(array).count, sizeof(size_t)),                                                \
     mail_put(out, (array).items, (array).count * sizeof *(array).items))

/* Replaces the array's items. */
#define MAIL_GET_ARRAY(in, array)                                                                  \
    ({                                                                                             \
        size_t sent = 0;                                                                           \
        bool fits =                                                                                \
            mail_get(in, &sent, sizeof sent) && sent <= (in)->left / sizeof *(array).items;        \
        (array).count = fits ? sent : 0;                                                           \
        ARRAY_RESERVE(array, (array).count + 1);                                                   \
        fits &&mail_get(in, (array).items, sent * sizeof *(array).items);                          \
    })

/* Joins the two ends of the messages in a small part of a trace, by their channel and number. */
#pragma once

#include "common/map.h"
#include "summarizer/analysis/matcher.h"
#include "viewer/excerpt.h"

enum { SENDING, RECEIVING };

struct link_end {
    bool found;
    uint32_t stream, block, index; /* of its event */
    uint32_t site;
    int64_t begin, end;
};

struct link {
    struct message_key key;
    uint64_t bytes;
    struct link_end ends[2];
    bool wanted; /* for the caller to set: links_complete looks for the other end of these */
};

/* All zero is empty. */
struct links {
    ARRAY(struct link) all;
    struct map by_key;
};

/* Notes excerpt->events[at]. NULL if it is no end of a numbered message. The result holds until the
 * next call. */
struct link *links_add(struct links *links, const struct model *model, uint32_t stream,
                       const struct excerpt *excerpt, uint32_t at);

/* Looks for the missing ends, decoding up to `reach` blocks to either side in each partner's
 * threads, and `most_blocks` in all. This uses the model's cursor. */
void links_complete(struct links *links, struct model *model, size_t reach, size_t most_blocks);

void links_free(struct links *links);

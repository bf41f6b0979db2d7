/* The messages and collective operations of a timeline, as long as they are few enough to draw. */
#pragma once

#include "viewer/links.h"
#include "viewer/query.h"

struct member {
    uint32_t comm, number;
    uint32_t row;
    int64_t begin, end;
};

struct arrows {
    const struct query *query;
    bool too_many_messages, too_many_collectives;
    struct links links;
    size_t wanted;
    ARRAY(struct member) members;
};

void arrows_add_block(struct arrows *arrows, const struct lane *lane,
                      const struct excerpt *excerpt);

/* Finds the ends that lie far outside the interval. */
void arrows_complete(struct arrows *arrows);

/* Adds these, each null if there are too many:
 *   messages     [[send row, its time, receive row, its time, bytes, tag, the send's id]]
 *   collectives  [[row, begin, end, row, begin, end...]] */
void arrows_describe(struct arrows *arrows, json_t *answer);

void arrows_free(struct arrows *arrows);

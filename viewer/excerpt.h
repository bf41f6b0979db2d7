/* The events of a block around an interval.
 *
 * Decoding a block takes a third of a millisecond however little of it is wanted, and a close look
 * at thousands of threads wants a little of thousands. So what is near is kept, and the next zoom,
 * pan or chart decodes nothing. */
#pragma once

#include "viewer/model.h"

enum { STACK_LIMIT = 256 };

/* The regions that are open, outermost first. */
struct site_stack {
    uint32_t count;
    uint32_t sites[STACK_LIMIT];
    uint64_t hashes[STACK_LIMIT + 1]; /* of the sites below each */
};

struct excerpt {
    size_t block;
    uint32_t first, count; /* of the block's events; `first` begins a call */
    const struct event *events;
    int64_t after; /* the end of the event before `first`, if there is one */
    uint32_t open_count;
    const uint32_t *open_sites; /* before `first` */
};

/* At least the events from `from` to `to`, and EXCERPT_MARGIN more to either side. `sharers` is how
 * many threads are being looked at. NULL for a damaged block. Holds until the next call, or the
 * next use of the model's cursor or outlines. */
enum { EXCERPT_MARGIN = 48 };
const struct excerpt *excerpt_get(struct model *model, uint32_t stream, size_t block, int64_t from,
                                  int64_t to, size_t sharers);

void excerpts_forget(struct model *model);

/* The first that ends at or after `time`, or `count`. */
uint32_t first_event_from(const struct event *events, uint32_t count, int64_t time);

static inline void site_stack_push(struct site_stack *stack, uint32_t site)
{
    if (stack->count == STACK_LIMIT)
        return;
    stack->hashes[stack->count + 1] = hash_mix(stack->hashes[stack->count], site);
    stack->sites[stack->count++] = site;
}

static inline void site_stack_start(struct site_stack *stack, const struct excerpt *excerpt)
{
    stack->count = stack->hashes[0] = 0;
    for (uint32_t i = 0; i < excerpt->open_count; i++)
        site_stack_push(stack, excerpt->open_sites[i]);
}

ALWAYS_INLINE void site_stack_follow(struct site_stack *stack, const struct event *event)
{
    if (event->kind == EVENT_ENTER)
        site_stack_push(stack, event->site);
    /* After a gap, the site that closes need not be the innermost, or be there at all. */
    for (uint32_t depth = event->flags & EVENT_CLOSES ? stack->count : 0; depth--;) {
        if (stack->sites[depth] == event->site) {
            stack->count = depth;
            return;
        }
    }
}

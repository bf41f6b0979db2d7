/* One stream's next events, with each request's start linked to its completion. A receive learns
 * its sender and number only when it completes, but a late receiver is judged by when it was
 * posted. */
#pragma once

#include "common/map.h"
#include "summarizer/analysis/plan.h"
#include "trace/cursor.h"

/* Beside enum event_flag. */
enum {
    EVENT_LINKED = 1 << 6,  /* its completion is `request` events further on */
    EVENT_CARRIES = 1 << 7, /* a completion whose `bytes` the replay of its start has overwritten */
};

enum { LINK_SLOTS = 64 };

struct lookahead {
    struct event *next, *end;
    struct event *events;
    size_t capacity;
    uint64_t first; /* the position of events[0] in the stream, counted from 1 */
    uint32_t stream;
    bool has_ended;
    struct stream_reader *reader; /* unless the plan has a feeder */
    struct cursor *cursor;
    const struct plan *plan;
    uint64_t slots[LINK_SLOTS]; /* positions of starts that are not yet linked... */
    struct map overflow;        /* ...and of those whose slot was taken */
};

void lookahead_open(struct lookahead *ahead, const struct plan *plan, struct cursor *cursor,
                    uint32_t stream);
void lookahead_close(struct lookahead *ahead);

/* Decodes more, which may move the events. False at the end of the stream. */
bool lookahead_extend(struct lookahead *ahead);

/* NULL at the end of the stream. */
ALWAYS_INLINE struct event *lookahead_peek(struct lookahead *ahead)
{
    return LIKELY(ahead->next < ahead->end) || lookahead_extend(ahead) ? ahead->next : NULL;
}

static inline uint64_t lookahead_passed(const struct lookahead *ahead)
{
    return ahead->first - 1 + (uint64_t)(ahead->next - ahead->events);
}

/* The numbered EVENT_RECV that completes the receive at `next[distance]`, which is posted or early;
 * NULL if there is none within reach. May move the events. */
struct event *lookahead_find_receive(struct lookahead *ahead, size_t distance);

/* The same for the receive that takes the message which the probe at `next` found. */
struct event *lookahead_find_probed(struct lookahead *ahead);

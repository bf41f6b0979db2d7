/* An excerpt's events as other formats want them: enters and leaves, properly nested, cut to the
 * interval, and in order of time over any number of streams. A call that never returned ends when
 * its process was last seen. */
#pragma once

#include "summarizer/convert/excerpt.h"

/* One thing that a call did. */
struct call_part {
    struct event event;
    /* 0 unless the excerpt holds both ends of the message, or all members of the collective. For a
     * message, 1 to the number of messages: the same at both ends. */
    uint64_t pair;
};

enum step_kind { STEP_ENTER, STEP_LEAVE, STEP_COUNTER, STEP_GAP };

struct step {
    enum step_kind kind;
    uint32_t stream, site;
    int64_t time;
    int64_t until;   /* the time of the stream's next step, or `time` for its last */
    int64_t begin;   /* of the call that is left, or of the gap */
    int64_t self_ns; /* of the call that is left: less what was nested inside */
    uint32_t calls;  /* more than 1 for folded polls */
    double value;    /* of a counter */
    /* The parts come with both steps of a call. But if others were nested in it, they come only
     * with its leave. `is_first` marks the step that first has them. */
    struct {
        struct call_part *items;
        size_t count;
    } parts;
    bool is_first;
    bool before_gap; /* nothing is known of the stream from `time` to `until` */
};

struct pairing;

/* Walks all selected streams together. Each stream takes some 200 kB.
 * With no `pairing`, every `pair` is 0. */
struct walk *walk_all(struct excerpt *excerpt, struct pairing *pairing);

/* Walks one process after another, each in order of time, in memory that does not grow. */
struct walk *walk_by_process(struct excerpt *excerpt, struct pairing *pairing);

/* NULL at the end, where the walk frees itself. The step holds until the next call. */
const struct step *walk_next(struct walk *walk);

/* The same, but the end comes at once unless `going_well`. */
const struct step *walk_while(struct walk *walk, bool going_well);

static inline bool event_is_receive(const struct event *event)
{
    return event->kind == EVENT_RECV || event->kind == EVENT_RECV_EARLY;
}

/* What the call sent, received, read or wrote. */
static inline uint64_t step_bytes(const struct step *step)
{
    uint64_t bytes = 0;
    ARRAY_EACH (part, step->parts) {
        const struct event *event = &part->event;
        if (event->kind == EVENT_SEND || event_is_receive(event) ||
            event->kind == EVENT_COLLECTIVE ||
            (event->kind >= EVENT_PUT && event->kind <= EVENT_WRITE))
            bytes += event->bytes;
    }
    return bytes;
}

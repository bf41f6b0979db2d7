/* The messages under way in a replay. */
#pragma once

#include "summarizer/analysis/replay.h"

/* These three return the message held, for the caller to release. */
struct transit *transit_send(struct replay *replay, const struct message_key *key,
                             const struct stamp *stamp, bool may_wait);
/* `post` is NULL if the time of posting is not known. */
struct transit *transit_claim(struct replay *replay, const struct message_key *key,
                              const struct stamp *post);
/* The message that the next claim will take. */
struct transit *transit_peek(struct replay *replay, const struct message_key *key);

void transit_mark_received(struct replay *replay, struct transit *transit, int64_t time);
void transit_take_note(struct replay *replay, const struct note *note);
void transit_recycle(struct replay *replay, struct transit *transit);

ALWAYS_INLINE void transit_release(struct replay *replay, struct transit *transit)
{
    if (!--transit->holders)
        transit_recycle(replay, transit);
}

void transits_init(struct replay *replay);

/* Counts as unmatched, and forgets, what has been open since before `time` and whose other end is
 * in a process that has ended or lacks calls. */
void transits_forget(struct replay *replay, int64_t time);
void transits_free(struct replay *replay);

/* The collective operations under way in a replay. */
#pragma once

#include "summarizer/analysis/replay.h"

ALWAYS_INLINE uint64_t meeting_key(uint32_t comm, uint32_t number)
{
    return (uint64_t)comm << 32 | number;
}

/* Adds a thread's call, numbered `number`. Returns the meeting held, or NULL if this caller waits
 * for nobody. */
struct meeting *meeting_arrive(struct replay *replay, const struct actor *actor,
                               const struct strand *strand, const struct event *event,
                               uint32_t number);
void meeting_release(struct replay *replay, struct meeting *meeting);

bool meeting_is_settled(const struct meeting *meeting);

/* The last of those known to have arrived that a call of `process` ending at `end` depends on, or
 * NULL. Sets `ideal` to when the call could end on the ideal network. */
const struct stamp *meeting_partner(struct replay *replay, struct meeting *meeting,
                                    uint32_t process, int64_t end, int64_t *ideal);
enum wait_kind meeting_wait_kind(const struct meeting *meeting);

void meeting_take_note(struct replay *replay, const struct note *note);

/* Tells the other members of all arrivals so far. */
void meetings_send_unsent(struct replay *replay);

/* NULL if this member knows of no such meeting. */
struct meeting *meetings_find(const struct replay *replay, uint64_t key);

/* Forgets meetings that some member never came to, and whose calls ended before `time`. */
void meetings_forget(struct replay *replay, int64_t time, bool trace_is_lossy);
void meetings_free(struct replay *replay);

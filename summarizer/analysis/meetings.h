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
void meeting_recycle(struct replay *replay, struct meeting *meeting);

ALWAYS_INLINE void meeting_release(struct replay *replay, struct meeting *meeting)
{
    if (!--meeting->holders)
        meeting_recycle(replay, meeting);
}

ALWAYS_INLINE bool meeting_awaits_only_root(const struct meeting *meeting)
{
    return meeting->pattern == PATTERN_ONE_TO_ALL && !meeting->keeps_all;
}

ALWAYS_INLINE bool meeting_is_settled(const struct meeting *meeting)
{
    return !meeting->is_listed ||
           (meeting_awaits_only_root(meeting) && meeting->last.time > -TIME_END);
}

const struct stamp *meeting_find_partner(struct replay *replay, struct meeting *meeting,
                                         uint32_t process, int64_t end, int64_t *ideal);

/* The last of those known to have arrived that a call of `process` ending at `end` depends on, or
 * NULL. Sets `ideal` to when the call could end on the ideal network. */
ALWAYS_INLINE const struct stamp *meeting_partner(struct replay *replay, struct meeting *meeting,
                                                  uint32_t process, int64_t end, int64_t *ideal)
{
    if (meeting->keeps_all)
        return meeting_find_partner(replay, meeting, process, end, ideal);
    *ideal = meeting->ideal;
    return meeting->last.time > -TIME_END ? &meeting->last : NULL;
}

ALWAYS_INLINE enum wait_kind meeting_wait_kind(const struct meeting *meeting)
{
    static const enum wait_kind kinds[] = {
        [PATTERN_BARRIER] = WAIT_BARRIER,           [PATTERN_ALL_TO_ALL] = WAIT_N_TO_N,
        [PATTERN_ONE_TO_ALL] = WAIT_LATE_BROADCAST, [PATTERN_ALL_TO_ONE] = WAIT_EARLY_REDUCE,
        [PATTERN_SCAN] = WAIT_EARLY_SCAN,           [PATTERN_NEIGHBOURS] = WAIT_NEIGHBOURS,
        [PATTERN_MANAGEMENT] = WAIT_MANAGEMENT,
    };
    return kinds[meeting->pattern];
}

void meeting_take_note(struct replay *replay, const struct note *note);

/* Tells the other members of all arrivals so far. */
void meetings_send_unsent(struct replay *replay);

/* NULL if this member knows of no such meeting. */
struct meeting *meetings_find(const struct replay *replay, uint64_t key);

/* Forgets meetings that some member never came to, and whose calls ended before `time`. */
void meetings_forget(struct replay *replay, int64_t time, bool trace_is_lossy);
void meetings_free(struct replay *replay);

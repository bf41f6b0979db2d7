/* The two steps of a thread's call, and the time between calls. */
#pragma once

#include "summarizer/analysis/path.h"

/* call_begin.c. Replays the begin of the next call; false at the end of the stream. */
bool strand_begin_call(struct replay *replay, struct actor *actor, struct strand *strand);
void actor_release(struct replay *replay, struct actor *actor); /* of what its requests hold */

/* Replays the calls of a process's only thread, until it must stop. */
enum actor_state strand_run(struct replay *replay, struct actor *actor);

/* call_end.c. False, with the actor's `awaited` fields set, if a stamp is still lacking. */
bool strand_settle_needs(struct replay *replay, struct actor *actor, struct strand *strand);
void strand_end_rare_call(struct replay *replay, struct strand *strand);
void strand_release_needs(struct replay *replay, struct strand *strand);

/* The meeting's calls that end no later than `until` make do with those who have come. */
void actors_leave_meeting(struct replay *replay, struct meeting *meeting, int64_t until);

ALWAYS_INLINE void strand_pass_plainly(struct replay *replay, struct strand *strand,
                                       struct stretch code, int64_t until)
{
    int64_t begin = strand->now.time;
    if (until - begin >= LEAST_MARK_NS)
        trail_add(&replay->trails, &strand->now.trail,
                  &(struct mark){begin, until, until - begin, code, strand->now.stream, false},
                  strand->last_heard, strand->in_step_since);
    else
        strand->now.unmarked_ns += until - begin;
    strand->now.time = until;
}

/* The thread spends the time up to `until` in `code`, and waits for nobody. */
ALWAYS_INLINE void strand_pass(struct replay *replay, struct strand *strand, struct stretch code,
                               int64_t until)
{
    if (strand->next_sample_time < until)
        path_sample_until(replay->plan, strand, code, until);
    strand_pass_plainly(replay, strand, code, until);
}

/* False as for strand_settle_needs. */
ALWAYS_INLINE bool strand_end_call(struct replay *replay, struct actor *actor,
                                   struct strand *strand)
{
    if ((strand->needs.count | strand->sends.count) && !strand_settle_needs(replay, actor, strand))
        return false;
    strand->is_in_call = false;
    if (UNLIKELY(!strand->is_plain)) {
        strand_end_rare_call(replay, strand);
        return true;
    }
    strand->bin->transfer_ns += strand->call_end - strand->now.time;
    strand_pass_plainly(replay, strand, (struct stretch){STRETCH_INSIDE, strand->now.site},
                        strand->call_end);
    strand->now.after = strand->now.site;
    return true;
}

/* The thread runs the user's code up to `until`, where it makes the call at `site`. */
ALWAYS_INLINE void strand_compute(struct replay *replay, struct strand *strand, uint32_t site,
                                  int64_t until)
{
    strand->now.ideal += span_length(span_clip(strand->span, strand->now.time, until));
    strand_pass(replay, strand, (struct stretch){strand->now.after, site}, until);
}

/* Replays the code after the last call. */
void strand_finish(struct replay *replay, struct strand *strand);

/* Takes a process through its calls, those of all its threads in order of time. */
#include "summarizer/analysis/strands.h"

/* The thread whose step comes first, or NULL. A begin goes before an end at the same time. */
static struct strand *next_to_step(struct replay *replay, struct actor *actor, int64_t *time)
{
    struct strand *first = NULL;
    for (struct strand *strand = actor->strands; strand < actor->strands + actor->strand_count;
         strand++) {
        if (strand->is_done)
            continue;
        const struct event *next = strand->is_in_call ? NULL : lookahead_peek(&strand->ahead);
        if (!strand->is_in_call && !next) {
            strand_finish(replay, strand);
            continue;
        }
        int64_t step = next ? next->begin : strand->call_end;
        if (!first || step < *time || (step == *time && next && first->is_in_call)) {
            first = strand;
            *time = step;
        }
    }
    return first;
}

static enum actor_state run_threads(struct replay *replay, struct actor *actor)
{
    int64_t *frontier = &replay->frontier[actor->process];
    for (struct strand *strand; (strand = next_to_step(replay, actor, frontier));) {
        if (*frontier > replay->horizon)
            return ACTOR_AT_HORIZON;
        if (!strand->is_in_call)
            strand_begin_call(replay, actor, strand);
        else if (!strand_end_call(replay, actor, strand))
            return ACTOR_BLOCKED;
    }
    return ACTOR_DONE;
}

void replay_actor_run(struct replay *replay, struct actor *actor)
{
    actor->state =
        actor->strand_count == 1 ? strand_run(replay, actor) : run_threads(replay, actor);
    if (actor->state == ACTOR_DONE)
        replay->frontier[actor->process] = TIME_END;
}

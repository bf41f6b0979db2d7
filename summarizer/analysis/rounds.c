/* Runs the processes in rounds, carries notes between the members, and decides what happens when
 * all stand still. Every member decides from the same facts, so all decide alike. */
#include "summarizer/analysis/meetings.h"
#include "summarizer/analysis/strands.h"
#include "summarizer/analysis/transits.h"

/* Open ends that can hardly be paired any more are forgotten after this many horizons. */
enum { HORIZONS_KEPT = 8 };

enum { CACHE_LINE = 64 };

/* The deadline is heeded at each horizon, and so often within one that takes long. */
enum { TURNS_BETWEEN_CLOCKS = 16384 };

void replay_post_note(struct replay *replay, unsigned member, const struct note *note)
{
    mail_put(&replay->out[member], note, sizeof *note);
    if (note->stamp.trail)
        mail_put(&replay->out[member], note->stamp.trail, sizeof(struct trail));
    replay->has_mail = true;
}

void replay_exchange(struct replay *replay)
{
    replay->team->exchange(replay->team, replay->out, replay->in);
    for (unsigned member = 0; member < replay->team->size; member++)
        replay->out[member].count = 0;
}

static void take_notes(struct replay *replay, struct mail_reader reader)
{
    struct trail trail;
    for (struct note note; mail_get(&reader, &note, sizeof note);) {
        bool has_trail = note.stamp.trail && mail_get(&reader, &trail, sizeof trail);
        note.stamp.trail = has_trail ? trail_copy(&replay->trails, &trail) : NULL;
        if (note.type == NOTE_ARRIVALS)
            meeting_take_note(replay, &note);
        else
            transit_take_note(replay, &note);
        trail_release(&replay->trails, note.stamp.trail);
    }
}

/* Whether any member had a note for another. Each mail ends with its sender's answer. */
static bool exchange_notes(struct replay *replay)
{
    if (replay->team->size == 1)
        return false;
    for (unsigned member = 0; member < replay->team->size; member++)
        mail_put(&replay->out[member], &replay->has_mail, 1);
    replay->has_mail = false;
    replay_exchange(replay);
    bool any = false;
    for (unsigned member = 0; member < replay->team->size; member++) {
        mail *in = &replay->in[member];
        any |= in->items[--in->count];
        take_notes(replay, mail_read(in));
    }
    return any;
}

static bool is_out_of_time(const struct replay *replay)
{
    int64_t deadline = replay->plan->options->deadline;
    return deadline && clock_ns(CLOCK_MONOTONIC) > deadline;
}

/* With thousands of processes, each turn would begin with a wait for memory. */
ALWAYS_INLINE void prefetch_actor(const struct actor *actor)
{
    for (size_t offset = 0; offset < offsetof(struct strand, ahead.slots); offset += CACHE_LINE)
        __builtin_prefetch((const char *)actor->strands + offset);
}

static void run_to_standstill(struct replay *replay)
{
    do {
        while (replay->ready && !replay->is_cut_short) {
            struct actor *actor = replay->ready;
            replay->ready = actor->next_ready;
            if (replay->ready)
                prefetch_actor(replay->ready);
            replay_actor_run(replay, actor);
            if (UNLIKELY(++replay->turns % TURNS_BETWEEN_CLOCKS == 0))
                replay->is_cut_short = is_out_of_time(replay);
        }
    } while (exchange_notes(replay));
}

/* Of one process, when all stand still. */
struct standing {
    int64_t frontier;
    uint64_t meeting; /* the key of the one that it is blocked in, or 0 */
    uint32_t awaited_process;
    bool awaits_message, awaits_sender;
    bool is_lossy;
    bool has_work; /* that counts */
};

enum haste { HASTE_OUT_OF_TIME = 1 << 0, HASTE_CUT_SHORT = 1 << 1 };

struct standstill {
    ARRAY(struct standing) processes;
    uint8_t haste;
};

static struct standing standing_of(const struct replay *replay, const struct actor *actor)
{
    const struct meeting *meeting = actor->awaited_meeting;
    struct standing standing = {.frontier = replay->frontier[actor->process],
                                .meeting =
                                    meeting ? meeting_key(meeting->comm, meeting->number) : 0,
                                .awaited_process = actor->awaited_process,
                                .awaits_message = actor->awaited_transit,
                                .awaits_sender = actor->patience,
                                .is_lossy = actor->is_lossy};
    for (uint32_t i = 0; i < actor->strand_count; i++)
        standing.has_work |=
            !actor->strands[i].is_done && actor->strands[i].now.time < replay->plan->wanted.end;
    return standing;
}

static void gather_standings(struct replay *replay, struct standstill *all)
{
    all->haste = (is_out_of_time(replay) ? HASTE_OUT_OF_TIME : 0) |
                 (replay->is_cut_short ? HASTE_CUT_SHORT : 0);
    struct standing *own = all->processes.items + replay->first_process;
    for (uint32_t i = 0; i < replay->process_count; i++)
        own[i] = standing_of(replay, &replay->actors[i]);
    if (replay->team->size > 1) {
        meetings_send_unsent(replay);
        exchange_notes(replay);
        for (unsigned member = 0; member < replay->team->size; member++) {
            mail_put(&replay->out[member], own, replay->process_count * sizeof *own);
            mail_put(&replay->out[member], &all->haste, 1);
        }
        replay_exchange(replay);
        char *next = (char *)all->processes.items;
        for (unsigned member = 0; member < replay->team->size; member++) {
            mail *in = &replay->in[member];
            all->haste |= (uint8_t)in->items[--in->count];
            next = mempcpy(next, in->items, in->count);
        }
    }
    for (size_t process = 0; process < all->processes.count; process++) {
        replay->frontier[process] = all->processes.items[process].frontier;
        replay->is_lossy[process] = all->processes.items[process].is_lossy;
    }
}

static bool is_overdue(const struct replay *replay, const struct standing *standing)
{
    return standing->frontier + replay->plan->slack < replay->horizon;
}

/* Releases those whose partner has gone past the end of their call: by more than the clocks' error,
 * or, if nobody is `patient` any longer, at all. */
static bool release_from_messages(struct replay *replay, const struct standstill *all, bool patient)
{
    bool any = false;
    for (uint32_t process = 0; process < all->processes.count; process++) {
        const struct standing *standing = &all->processes.items[process];
        int64_t patience = patient && standing->awaits_sender ? replay->plan->slack : 0;
        if (!standing->awaits_message || (!patient && !is_overdue(replay, standing)) ||
            replay->frontier[standing->awaited_process] < standing->frontier + patience)
            continue;
        any = true;
        struct actor *actor = replay_actor(replay, process);
        if (actor) {
            actor->gives_up = true;
            replay_wake(replay, actor);
        }
    }
    return any;
}

/* The call that ends first cannot have waited for anything that is still to come. Nor can the
 * others in its meeting, up to the time that some process outside the meeting has reached. */
static bool release_from_meeting(struct replay *replay, const struct standstill *all)
{
    const struct standing *first = all->processes.items;
    ARRAY_EACH (standing, all->processes)
        if (standing->frontier < first->frontier)
            first = standing;
    if (!first->meeting || !is_overdue(replay, first))
        return false;
    int64_t until = replay->horizon - replay->plan->slack;
    ARRAY_EACH (standing, all->processes)
        if (standing->meeting != first->meeting)
            until = MIN(until, standing->frontier);
    struct meeting *meeting = meetings_find(replay, first->meeting);
    if (meeting) {
        meeting->is_stalled = true;
        actors_leave_meeting(replay, meeting, until);
    }
    return true;
}

static bool has_work(const struct standstill *all)
{
    ARRAY_EACH (standing, all->processes)
        if (standing->has_work)
            return true;
    return false;
}

static void forget_old_ends(struct replay *replay, int64_t time)
{
    bool is_lossy = false, has_ended = false;
    for (size_t process = 0; process < replay->plan->trace->processes.count; process++) {
        is_lossy |= replay->is_lossy[process];
        has_ended |= replay->frontier[process] == TIME_END;
    }
    if (is_lossy || has_ended)
        transits_forget(replay, time);
    meetings_forget(replay, time, is_lossy || has_ended);
}

static void open_horizon(struct replay *replay, size_t index)
{
    const struct plan *plan = replay->plan;
    if (index >= HORIZONS_KEPT && index % HORIZONS_KEPT == 0)
        forget_old_ends(replay, plan->horizons.items[index - HORIZONS_KEPT] - plan->slack);
    replay->horizon = plan->horizons.items[index];
    replay->turns = 0;
    for (uint32_t i = replay->process_count; i--;)
        if (replay->actors[i].state == ACTOR_AT_HORIZON)
            replay_wake(replay, &replay->actors[i]);
    if (plan->options->progress && !replay->team->member)
        plan->options->progress((double)index / (double)plan->horizons.count,
                                plan->options->context);
}

int64_t replay_rounds(struct replay *replay)
{
    const struct plan *plan = replay->plan;
    struct standstill all = {0};
    (void)ARRAY_AT(all.processes, plan->trace->processes.count - 1);
    int64_t reached = plan->span.end;
    size_t horizon = 0;
    open_horizon(replay, horizon);
    for (;;) {
        run_to_standstill(replay);
        gather_standings(replay, &all);
        if (all.haste & HASTE_CUT_SHORT) {
            ARRAY_EACH (standing, all.processes)
                replay->horizon = MIN(replay->horizon, standing->frontier);
            reached = span_clip(plan->span, plan->span.begin, replay->horizon).end;
            break;
        }
        if (release_from_messages(replay, &all, true) ||
            release_from_messages(replay, &all, false) || release_from_meeting(replay, &all))
            continue;
        if (!has_work(&all) || ++horizon == plan->horizons.count)
            break;
        if (all.haste) {
            reached = span_clip(plan->span, plan->span.begin, replay->horizon).end;
            break;
        }
        open_horizon(replay, horizon);
    }
    transits_forget(replay, replay->horizon);
    ARRAY_FREE(all.processes);
    return reached;
}

/* The end of a call: whom it waited for, for how long, and why. */
#include "summarizer/analysis/meetings.h"
#include "summarizer/analysis/strands.h"
#include "summarizer/analysis/transits.h"

/* A late sender hides a late receiver in the same call, unless that cost this many times more. */
enum { TOKEN_WAIT_SHARE = 10 };

static uint32_t comm_as_source(uint32_t comm)
{
    return ~comm;
}

ALWAYS_INLINE int64_t last_word(const struct strand *strand, uint32_t from)
{
    const struct word *word = &strand->words[from % WORD_SLOTS];
    return word->from == from ? word->time : TIME_NEVER;
}

ALWAYS_INLINE void note_word(struct strand *strand, uint32_t from, int64_t time)
{
    strand->words[from % WORD_SLOTS] = (struct word){from, MAX(time, last_word(strand, from))};
}

ALWAYS_INLINE void consider(struct replay *replay, struct strand *strand, const struct stamp *stamp,
                            enum wait_kind kind, uint32_t comm)
{
    struct partner *partner = &strand->partner;
    if (stamp->time <= strand->now.time ||
        (partner->is_known && stamp->time <= partner->stamp.time))
        return;
    if (partner->is_known)
        trail_release(&replay->trails, partner->stamp.trail);
    stamp_copy(&partner->stamp, stamp);
    partner->kind = kind;
    partner->comm = comm;
    partner->is_known = true;
}

/* False if the stamp, which `process` has not yet given, could still matter. */
ALWAYS_INLINE bool do_without(struct replay *replay, struct actor *actor, struct strand *strand,
                              struct transit *transit, uint32_t process, int64_t patience)
{
    if (replay->frontier[process] >= strand->call_end + patience || actor->gives_up) {
        actor->gives_up = false;
        return true;
    }
    actor->awaited_transit = transit;
    actor->awaited_process = process;
    actor->patience = patience;
    return false;
}

ALWAYS_INLINE bool meet_sender(struct replay *replay, struct actor *actor, struct strand *strand,
                               struct need *need)
{
    struct transit *transit = need->transit;
    int64_t slack = replay->plan->slack;
    if (!(transit->flags & TRANSIT_SENT) || UNLIKELY(actor->gives_up))
        return do_without(replay, actor, strand, transit, transit->key.sender, slack);
    if (LIKELY(transit->send.time < strand->call_end + slack)) {
        need->heard = transit->send.time;
        strand->ideal_floor = MAX(strand->ideal_floor, transit->send.ideal);
        consider(replay, strand, &transit->send, WAIT_LATE_SENDER, 0);
    }
    return true;
}

static void consider_members(struct replay *replay, const struct actor *actor,
                             struct strand *strand, struct need *need)
{
    struct meeting *meeting = need->meeting;
    int64_t ideal;
    const struct stamp *last =
        meeting_partner(replay, meeting, actor->process, strand->call_end, &ideal);
    if (last && last->time < strand->call_end + replay->plan->slack) {
        need->heard = last->time;
        strand->ideal_floor = MAX(strand->ideal_floor, ideal);
        consider(replay, strand, last, meeting_wait_kind(meeting), meeting->comm);
    }
}

static bool meet_members(struct replay *replay, struct actor *actor, struct strand *strand,
                         struct need *need)
{
    if (meeting_is_settled(need->meeting)) {
        consider_members(replay, actor, strand, need);
        return true;
    }
    actor->awaited_meeting = need->meeting;
    actor->strand_in_meeting = strand;
    actor->next_waiting = need->meeting->waiting;
    need->meeting->waiting = actor;
    return false;
}

void actors_leave_meeting(struct replay *replay, struct meeting *meeting, int64_t until)
{
    for (struct actor **link = &meeting->waiting, *actor; (actor = *link);) {
        struct strand *strand = actor->strand_in_meeting;
        if (strand->call_end > until) {
            link = &actor->next_waiting;
            continue;
        }
        *link = actor->next_waiting;
        consider_members(replay, actor, strand, &strand->needs.items[strand->met++]);
        replay_wake(replay, actor);
    }
}

ALWAYS_INLINE bool meet_receivers(struct replay *replay, struct actor *actor, struct strand *strand)
{
    const struct partner *partner = &strand->partner;
    int64_t begin = strand->now.time, earliest = begin;
    if (partner->is_known && partner->kind != WAIT_LATE_RECEIVER)
        earliest += TOKEN_WAIT_SHARE * (partner->stamp.time - begin);
    if (strand->call_end - earliest < LEAST_MARK_NS)
        return true;
    for (; strand->sends_met < strand->sends.count; strand->sends_met++) {
        struct transit *transit = strand->sends.items[strand->sends_met];
        if (!(transit->flags & TRANSIT_CLAIMED) || UNLIKELY(actor->gives_up)) {
            if (!do_without(replay, actor, strand, transit, transit->key.receiver, 0))
                return false;
        } else if ((transit->flags & TRANSIT_POSTED) && transit->post.time > earliest &&
                   transit->post.time < strand->call_end) {
            strand->ideal_floor = MAX(strand->ideal_floor, transit->post.ideal);
            consider(replay, strand, &transit->post, WAIT_LATE_RECEIVER, 0);
        }
    }
    return true;
}

static void book_wait(struct replay *replay, const struct strand *strand, struct time_span span,
                      struct mark *blamed, size_t count)
{
    const struct partner *partner = &strand->partner;
    struct wait_site wait = {
        .kind = partner->kind,
        .site = strand->now.site,
        .late_site = partner->stamp.site,
        .worst = {span.begin, span.end, strand->now.stream, partner->stamp.stream}};
    for (size_t i = 0; i < count; i++)
        wait.ns += blamed[i].ns;
    ledger_add_activity(&replay->ledger, ACTIVITY_WAIT, span, strand->waiting_share);
    ledger_add_wait(&replay->ledger, &wait, blamed, count);
    const struct analysis_options *options = replay->plan->options;
    if (UNLIKELY(options->on_wait))
        options->on_wait(partner->kind, wait.site, strand->now.stream, wait.ns, options->context);
}

static size_t blame(const struct replay *replay, const struct strand *strand, int64_t length,
                    struct mark *blamed)
{
    const struct partner *partner = &strand->partner;
    uint32_t late_process = replay->plan->trace->streams.items[partner->stamp.stream].process;
    int64_t agreed = MAX(strand->in_step_since, last_word(strand, late_process));
    if (partner->comm)
        agreed = MAX(agreed, last_word(strand, comm_as_source(partner->comm)));
    if (UNLIKELY(strand->waiting_share < 1))
        length = (int64_t)((double)length * strand->waiting_share);
    return trail_blame(&partner->stamp, &strand->now, agreed, length, blamed);
}

/* Books the wait, and leaves marks of it for those whom this thread keeps waiting in turn. */
static void wait_for_partner(struct replay *replay, struct strand *strand)
{
    const struct stamp *late = &strand->partner.stamp;
    int64_t begin = strand->now.time, until = MIN(late->time, strand->call_end);
    struct time_span span = span_clip(strand->span, begin, until);
    struct mark blamed[TRAIL_MARKS + 1];
    size_t count = blame(replay, strand, span_length(span) ?: until - begin, blamed);
    if (span_length(span)) {
        if (strand->is_counted)
            book_wait(replay, strand, span, blamed, count);
        path_join_partner(replay->plan, strand, late, until);
    }
    for (const struct mark *mark = blamed; mark < blamed + count; mark++)
        if (mark->ns >= LEAST_MARK_NS)
            trail_add(&replay->trails, &strand->now.trail,
                      &(struct mark){begin, until, mark->ns, mark->code, mark->stream, true},
                      strand->last_heard, strand->in_step_since);
    trail_release(&replay->trails, late->trail);
    strand->now.unmarked_ns = late->unmarked_ns;
    strand->now.time = until;
    strand->partner.is_known = false;
}

static void note_meeting(struct replay *replay, struct strand *strand, const struct need *need)
{
    const struct meeting *meeting = need->meeting;
    if (meeting->keeps_all)
        return;
    if (meeting->pattern == PATTERN_ONE_TO_ALL)
        note_word(strand, replay->plan->trace->streams.items[meeting->last.stream].process,
                  need->heard);
    else if (replay->comms[meeting->comm].is_everyone)
        strand->in_step_since = MAX(strand->in_step_since, need->heard);
    else
        note_word(strand, comm_as_source(meeting->comm), need->heard);
}

ALWAYS_INLINE void release_needs(struct replay *replay, struct strand *strand)
{
    for (size_t i = 0; i < strand->needs.count; i++) {
        const struct need *need = &strand->needs.items[i];
        if (need->transit) {
            if (need->heard != TIME_NEVER)
                note_word(strand, need->transit->key.sender, need->heard);
            transit_release(replay, need->transit);
        } else {
            if (need->heard != TIME_NEVER)
                note_meeting(replay, strand, need);
            meeting_release(replay, need->meeting);
        }
    }
    for (size_t i = 0; i < strand->sends.count; i++)
        transit_release(replay, strand->sends.items[i]);
    strand->needs.count = strand->sends.count = strand->met = strand->sends_met = 0;
}

void strand_release_needs(struct replay *replay, struct strand *strand)
{
    release_needs(replay, strand);
    if (strand->partner.is_known)
        trail_release(&replay->trails, strand->partner.stamp.trail);
}

ALWAYS_INLINE bool settle_needs(struct replay *replay, struct actor *actor, struct strand *strand)
{
    for (; strand->met < strand->needs.count; strand->met++) {
        struct need *need = &strand->needs.items[strand->met];
        if (!(need->transit ? meet_sender(replay, actor, strand, need)
                            : meet_members(replay, actor, strand, need)))
            return false;
    }
    if (strand->sends.count && !meet_receivers(replay, actor, strand))
        return false;
    if (strand->ideal_floor > strand->now.ideal && strand->now.time < strand->span.end &&
        strand->call_end > strand->span.begin) {
        if (strand->is_counted)
            replay->ledger.counts.imbalance_ns += strand->ideal_floor - strand->now.ideal;
        strand->now.ideal = strand->ideal_floor;
    }
    strand->ideal_floor = TIME_NEVER;
    if (strand->needs.count || strand->partner.is_known)
        strand->last_heard = strand->now.time;
    if (strand->partner.is_known)
        wait_for_partner(replay, strand);
    release_needs(replay, strand);
    return true;
}

bool strand_end_call(struct replay *replay, struct actor *actor, struct strand *strand)
{
    if ((strand->needs.count | strand->sends.count) && !settle_needs(replay, actor, strand))
        return false;
    strand->is_in_call = false;
    if (UNLIKELY(strand->polling.site))
        return true;
    uint32_t site = strand->now.site;
    struct time_span rest = span_clip(strand->span, strand->now.time, strand->call_end);
    if (LIKELY(strand->facts.role == ROLE_MPI)) {
        if (strand->is_counted)
            ledger_add_activity(&replay->ledger, ACTIVITY_TRANSFER, rest, strand->waiting_share);
    } else {
        strand->now.ideal += span_length(rest);
        if (strand->facts.role == ROLE_IO && strand->is_counted)
            ledger_add_activity(&replay->ledger, ACTIVITY_IO, rest, 1);
    }
    strand_pass(replay, strand, (struct stretch){STRETCH_INSIDE, site}, strand->call_end);
    strand->now.after = site;
    return true;
}

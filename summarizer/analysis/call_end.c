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

ALWAYS_INLINE void consider(struct strand *strand, const struct stamp *stamp, enum wait_kind kind,
                            uint32_t comm)
{
    const struct stamp *latest = strand->partner.stamp ?: &strand->now;
    if (stamp->time > latest->time)
        strand->partner = (struct partner){stamp, kind, comm};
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
        consider(strand, &transit->send, WAIT_LATE_SENDER, 0);
    }
    return true;
}

ALWAYS_INLINE void consider_members(struct replay *replay, const struct actor *actor,
                                    struct strand *strand, struct need *need)
{
    struct meeting *meeting = need->meeting;
    int64_t ideal;
    const struct stamp *last =
        meeting_partner(replay, meeting, actor->process, strand->call_end, &ideal);
    if (last && last->time < strand->call_end + replay->plan->slack) {
        need->heard = last->time;
        strand->ideal_floor = MAX(strand->ideal_floor, ideal);
        consider(strand, last, meeting_wait_kind(meeting), meeting->comm);
    }
}

ALWAYS_INLINE bool meet_members(struct replay *replay, struct actor *actor, struct strand *strand,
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
        if (strand->partner.stamp) {
            struct trail *replaced = strand->kept.trail;
            stamp_copy(&strand->kept, strand->partner.stamp);
            trail_release(&replay->trails, replaced);
            strand->partner.stamp = &strand->kept;
        }
        replay_wake(replay, actor);
    }
}

ALWAYS_INLINE bool meet_receivers(struct replay *replay, struct actor *actor, struct strand *strand)
{
    const struct partner *partner = &strand->partner;
    int64_t begin = strand->now.time, earliest = begin;
    if (partner->stamp && partner->kind != WAIT_LATE_RECEIVER)
        earliest += TOKEN_WAIT_SHARE * (partner->stamp->time - begin);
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
            consider(strand, &transit->post, WAIT_LATE_RECEIVER, 0);
        }
    }
    return true;
}

/* Books the part of a wait that `mark` is to blame for. */
ALWAYS_INLINE void charge_mark(struct replay *replay, const struct actor *actor,
                               struct strand *strand, struct time_span span,
                               const struct mark *mark, bool is_first)
{
    struct ledger *ledger = &replay->ledger;
    const struct stamp *late = strand->partner.stamp;
    uint32_t kind = strand->partner.kind, site = strand->now.site;
    struct tab *tab =
        &strand->tabs[(site + late->site + mark->code.after + mark->stream) % TAB_SLOTS];
    if (UNLIKELY(!tab->charge || tab->kind != kind || tab->site != site ||
                 tab->late_site != late->site || tab->culprit != mark->stream ||
                 !stretch_equal(tab->code, mark->code)))
        ledger_open_tab(ledger, tab, actor->process,
                        (struct tab){kind, site, late->site, mark->stream, mark->code, 0, 0});
    struct charge *charge = &ledger->charges.items[tab->charge - 1];
    tab->ns += mark->ns;
    charge->waits.count += is_first;
    charge->waits.ns += mark->ns;
    charge->direct_ns += mark->is_wait ? 0 : mark->ns;
    if (UNLIKELY(mark->ns >= charge->worst_ns))
        charge_keep_worst(
            charge, mark->ns,
            (struct wait_case){span.begin, span.end, strand->now.stream, late->stream});
    if (mark->ns >= LEAST_MARK_NS && !mark->is_wait)
        ledger_add_sample(ledger, charge->code,
                          (struct late_stretch){mark->begin, mark->end, mark->stream});
}

/* Books the wait, and leaves marks of it for those whom this thread keeps waiting in turn. */
static void account_for_wait(struct replay *replay, const struct actor *actor,
                             struct strand *strand, int64_t until)
{
    const struct partner *partner = &strand->partner;
    const struct plan *plan = replay->plan;
    int64_t begin = strand->now.time;
    struct time_span span = span_clip(strand->span, begin, until);
    int64_t ns = span_length(span) ?: until - begin;
    if (UNLIKELY(strand->waiting_share < 1))
        ns = (int64_t)((double)ns * strand->waiting_share);
    uint32_t late_process = plan->trace->streams.items[partner->stamp->stream].process;
    int64_t agreed = MAX(strand->in_step_since, last_word(strand, late_process));
    if (partner->comm)
        agreed = MAX(agreed, last_word(strand, comm_as_source(partner->comm)));
    struct mark blamed[TRAIL_MARKS + 1];
    size_t count = trail_blame(partner->stamp, &strand->now, agreed, ns, blamed);

    bool counts = span_length(span) && strand->is_counted;
    for (const struct mark *mark = blamed; mark < blamed + count; mark++) {
        if (counts)
            charge_mark(replay, actor, strand, span, mark, mark == blamed);
        if (mark->ns >= LEAST_MARK_NS)
            trail_add(&replay->trails, &strand->now.trail,
                      &(struct mark){begin, until, mark->ns, mark->code, mark->stream, true},
                      strand->last_heard, strand->in_step_since);
    }
    if (counts)
        ledger_add_activity(&replay->ledger, ACTIVITY_WAIT, span, strand->waiting_share);
    if (UNLIKELY(plan->options->on_wait) && counts)
        plan->options->on_wait(partner->kind, strand->now.site, strand->now.stream, ns,
                               plan->options->context);
}

ALWAYS_INLINE void wait_for_partner(struct replay *replay, const struct actor *actor,
                                    struct strand *strand)
{
    const struct stamp *late = strand->partner.stamp;
    int64_t begin = strand->now.time, until = MIN(late->time, strand->call_end);
    if (strand->is_plain && until - begin < LEAST_MARK_NS && until > begin &&
        !replay->plan->options->on_wait) {
        struct mark mark = {
            .ns = until - begin, .code = {late->after, late->site}, .stream = late->stream};
        charge_mark(replay, actor, strand, (struct time_span){begin, until}, &mark, true);
        strand->bin->wait_ns += mark.ns;
    } else {
        account_for_wait(replay, actor, strand, until);
    }
    if (strand->is_plain || span_length(span_clip(strand->span, begin, until)))
        path_join_partner(replay->plan, strand, late, until);
    strand->now.unmarked_ns = late->unmarked_ns;
    strand->now.time = until;
    strand->partner.stamp = NULL;
}

ALWAYS_INLINE void note_meeting(struct replay *replay, struct strand *strand,
                                const struct need *need)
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
    trail_release(&replay->trails, strand->kept.trail);
}

bool strand_settle_needs(struct replay *replay, struct actor *actor, struct strand *strand)
{
    for (; strand->met < strand->needs.count; strand->met++) {
        struct need *need = &strand->needs.items[strand->met];
        if (!(need->transit ? meet_sender(replay, actor, strand, need)
                            : meet_members(replay, actor, strand, need)))
            return false;
    }
    if (strand->sends.count && !meet_receivers(replay, actor, strand))
        return false;
    int64_t ideal_wait = MAX(strand->ideal_floor, strand->now.ideal) - strand->now.ideal;
    if (strand->is_plain ||
        (strand->now.time < strand->span.end && strand->call_end > strand->span.begin)) {
        replay->ledger.counts.imbalance_ns += strand->is_counted ? ideal_wait : 0;
        strand->now.ideal += ideal_wait;
    }
    strand->ideal_floor = TIME_NEVER;
    if (strand->needs.count || strand->partner.stamp)
        strand->last_heard = strand->now.time;
    if (strand->partner.stamp)
        wait_for_partner(replay, actor, strand);
    release_needs(replay, strand);
    return true;
}

void strand_end_rare_call(struct replay *replay, struct strand *strand)
{
    const struct plan *plan = replay->plan;
    strand->plain_until = TIME_NEVER;
    if (strand->polling.site)
        return;
    struct time_span rest = span_clip(strand->span, strand->now.time, strand->call_end);
    if (strand->facts.role != ROLE_MPI)
        strand->now.ideal += span_length(rest);
    if (strand->is_counted && strand->facts.role == ROLE_MPI)
        ledger_add_activity(&replay->ledger, ACTIVITY_TRANSFER, rest, strand->waiting_share);
    else if (strand->is_counted && strand->facts.role == ROLE_IO)
        ledger_add_activity(&replay->ledger, ACTIVITY_IO, rest, 1);
    strand_pass(replay, strand, (struct stretch){STRETCH_INSIDE, strand->now.site},
                strand->call_end);
    strand->now.after = strand->now.site;
    strand->waiting_share = 1;
    if (!strand->is_counted || !strand->calls_mpi || !span_holds(strand->span, strand->now.time))
        return;
    int64_t bin = (strand->now.time - plan->span.begin) >> plan->bin_shift;
    int64_t bin_end = plan->span.begin + ((bin + 1) << plan->bin_shift);
    strand->bin = &replay->ledger.activity.items[bin];
    strand->plain_until = MIN(MIN(bin_end, strand->span.end), strand->next_sample_time);
}

#include "summarizer/analysis/meetings.h"

static struct meeting *meeting_in(uint64_t map_value)
{
    return (struct meeting *)(uintptr_t)map_value; // NOLINT(performance-no-int-to-ptr)
}

static void learn_comm(struct replay *replay, uint32_t comm)
{
    const struct trace *trace = replay->plan->trace;
    const struct trace_comm *of = &trace->comms.items[comm];
    struct comm_state *state = &replay->comms[comm];
    bool *has_members = allocate(replay->team->size, sizeof(bool));
    for (uint32_t i = 0; i < of->size + of->remote_size; i++) {
        if (!process_has_events(trace, of->members[i]))
            continue;
        unsigned owner = replay_owner(replay, (uint32_t)of->members[i]);
        state->members++;
        if (owner == replay->team->member)
            state->members_here++;
        else if (!has_members[owner])
            *ARRAY_ADD(state->elsewhere) = owner;
        has_members[owner] = true;
    }
    free(has_members);
    state->is_everyone = state->members == trace->processes.count;
    state->is_known = true;
}

ALWAYS_INLINE struct comm_state *comm_state(struct replay *replay, uint32_t comm)
{
    if (UNLIKELY(!replay->comms[comm].is_known))
        learn_comm(replay, comm);
    return &replay->comms[comm];
}

static uint32_t rank_in(struct replay *replay, uint32_t comm, uint32_t process)
{
    struct map *ranks = &replay->comms[comm].ranks;
    const struct trace_comm *of = &replay->plan->trace->comms.items[comm];
    if (!ranks->count)
        for (uint32_t rank = 0; rank < of->size; rank++)
            map_put(ranks, (uint32_t)of->members[rank], rank + 1);
    return (uint32_t)map_get(ranks, process) - 1;
}

static struct meeting *find_meeting(struct replay *replay, uint32_t comm, uint32_t number,
                                    uint8_t pattern, bool keeps_all)
{
    struct comm_state *state = comm_state(replay, comm);
    if (state->latest && state->latest->number == number)
        return state->latest;
    struct meeting *meeting = meetings_find(replay, meeting_key(comm, number));
    if (!meeting) {
        meeting = replay->spare_meetings;
        if (meeting)
            replay->spare_meetings = meeting->next_spare;
        else
            meeting = allocate(1, sizeof *meeting);
        meeting->comm = comm;
        meeting->number = number;
        meeting->pattern = pattern;
        meeting->keeps_all = keeps_all;
        meeting->is_listed = true;
        meeting->is_stalled = false;
        meeting->holders = 1;
        meeting->arrived = meeting->arrived_here = meeting->unsent_count = 0;
        meeting->latest_end = meeting->ideal = meeting->last.time = -TIME_END;
        meeting->last.trail = NULL;
        map_put(&replay->meetings, meeting_key(comm, number), (uintptr_t)meeting);
    }
    return state->latest = meeting;
}

void meeting_recycle(struct replay *replay, struct meeting *meeting)
{
    trail_release(&replay->trails, meeting->last.trail);
    ARRAY_EACH (arrival, meeting->arrivals)
        trail_release(&replay->trails, arrival->stamp.trail);
    meeting->arrivals.count = meeting->unsent.count = 0;
    meeting->next_spare = replay->spare_meetings;
    replay->spare_meetings = meeting;
}

static void wake_all(struct replay *replay, struct meeting *meeting)
{
    for (struct actor *actor = meeting->waiting; actor; actor = actor->next_waiting)
        replay_wake(replay, actor);
    meeting->waiting = NULL;
}

static void unlist(struct replay *replay, struct meeting *meeting)
{
    map_take(&replay->meetings, meeting_key(meeting->comm, meeting->number));
    if (replay->comms[meeting->comm].latest == meeting)
        replay->comms[meeting->comm].latest = NULL;
    meeting->is_listed = false;
    wake_all(replay, meeting);
    meeting_release(replay, meeting);
}

static bool is_later(const struct stamp *a, const struct stamp *b)
{
    return a->time != b->time ? a->time > b->time : a->stream > b->stream;
}

ALWAYS_INLINE void add_stamp(struct replay *replay, struct meeting *meeting,
                             const struct stamp *stamp, int64_t ideal)
{
    if (meeting->keeps_all) {
        struct arrival *arrival = ARRAY_ADD(meeting->arrivals);
        stamp_copy(&arrival->stamp, stamp);
        if (meeting->pattern == PATTERN_SCAN)
            arrival->rank = rank_in(replay, meeting->comm,
                                    replay->plan->trace->streams.items[stamp->stream].process);
        meeting->is_ordered = false;
        return;
    }
    meeting->ideal = MAX(meeting->ideal, ideal);
    if (is_later(stamp, &meeting->last)) {
        trail_release(&replay->trails, meeting->last.trail);
        stamp_copy(&meeting->last, stamp);
    }
}

ALWAYS_INLINE void count_arrivals(struct replay *replay, struct meeting *meeting, uint32_t count)
{
    meeting->arrived += count;
    if (meeting->arrived >= replay->comms[meeting->comm].members)
        unlist(replay, meeting);
    else if (meeting->waiting && meeting_is_settled(meeting))
        wake_all(replay, meeting);
}

static void send_unsent(struct replay *replay, struct meeting *meeting)
{
    struct note note = {.type = NOTE_ARRIVALS,
                        .key = {.comm = meeting->comm, .number = meeting->number},
                        .stamp = meeting->last,
                        .pattern = meeting->pattern,
                        .keeps_all = meeting->keeps_all,
                        .count = meeting->keeps_all ? 1 : meeting->unsent_count,
                        .latest_end = meeting->latest_end,
                        .ideal = meeting->ideal};
    ARRAY_EACH (member, replay->comms[meeting->comm].elsewhere) {
        if (!meeting->keeps_all && note.count)
            replay_post_note(replay, *member, &note);
        ARRAY_EACH (stamp, meeting->unsent) {
            note.stamp = *stamp;
            replay_post_note(replay, *member, &note);
        }
    }
    meeting->unsent.count = meeting->unsent_count = 0;
}

/* Arrivals go to the other members together, once the last one here has come. */
static void share_arrival(struct replay *replay, struct meeting *meeting, const struct stamp *stamp,
                          bool is_urgent)
{
    meeting->unsent_count++;
    if (meeting->keeps_all)
        *ARRAY_ADD(meeting->unsent) = *stamp;
    if (++meeting->arrived_here >= replay->comms[meeting->comm].members_here || is_urgent) {
        send_unsent(replay, meeting);
    } else if (!meeting->is_unsent) {
        meeting->is_unsent = true;
        meeting->holders++;
        *ARRAY_ADD(replay->unsent_meetings) = meeting;
    }
}

void meetings_send_unsent(struct replay *replay)
{
    ARRAY_EACH (meeting, replay->unsent_meetings) {
        send_unsent(replay, *meeting);
        (*meeting)->is_unsent = false;
        meeting_release(replay, *meeting);
    }
    replay->unsent_meetings.count = 0;
}

struct meeting *meeting_arrive(struct replay *replay, const struct actor *actor,
                               const struct strand *strand, const struct event *event,
                               uint32_t number)
{
    const struct trace_comm *comm = &replay->plan->trace->comms.items[event->comm];
    struct comm_state *state = comm_state(replay, event->comm);
    if (state->members < 2)
        return NULL;
    struct site_facts facts = strand->facts;
    if (UNLIKELY(comm->kind == COMM_PERSISTENT))
        facts = site_facts_of(function_find(comm->name));
    if (facts.pattern < PATTERN_BARRIER)
        facts.pattern = PATTERN_MANAGEMENT;
    bool keeps_all = facts.is_sparse || facts.pattern >= PATTERN_SCAN || comm->remote_size;
    struct meeting *meeting = find_meeting(replay, event->comm, number, facts.pattern, keeps_all);

    bool is_root = event->peer == (int32_t)actor->process;
    bool waits = facts.pattern == PATTERN_ONE_TO_ALL   ? !is_root && event->peer != PEER_NONE
                 : facts.pattern == PATTERN_ALL_TO_ONE ? is_root
                                                       : true;
    meeting->holders += waits;
    meeting->latest_end = MAX(meeting->latest_end, event->request ? TIME_END : event->end);
    if (is_root || !meeting_awaits_only_root(meeting))
        add_stamp(replay, meeting, &strand->now, strand->now.ideal);
    if (state->elsewhere.count)
        share_arrival(replay, meeting, &strand->now, is_root && meeting_awaits_only_root(meeting));
    count_arrivals(replay, meeting, 1);
    return waits ? meeting : NULL;
}

void meeting_take_note(struct replay *replay, const struct note *note)
{
    struct meeting *meeting =
        find_meeting(replay, note->key.comm, note->key.number, note->pattern, note->keeps_all);
    meeting->latest_end = MAX(meeting->latest_end, note->latest_end);
    if (note->stamp.time > -TIME_END)
        add_stamp(replay, meeting, &note->stamp, note->ideal);
    count_arrivals(replay, meeting, note->count);
}

static int by_rank_then_time(const void *a, const void *b)
{
    const struct arrival *first = a, *second = b;
    if (first->rank != second->rank)
        return COMPARE(first->rank, second->rank);
    return is_later(&first->stamp, &second->stamp) - is_later(&second->stamp, &first->stamp);
}

static void order_arrivals(struct meeting *meeting)
{
    ARRAY_SORT(meeting->arrivals, by_rank_then_time);
    struct arrival *arrivals = meeting->arrivals.items;
    uint32_t latest = 0;
    int64_t ideal = -TIME_END;
    for (uint32_t i = 0; i < meeting->arrivals.count; i++) {
        if (is_later(&arrivals[i].stamp, &arrivals[latest].stamp))
            latest = i;
        ideal = MAX(ideal, arrivals[i].stamp.ideal);
        arrivals[i].latest = latest;
        arrivals[i].ideal = ideal;
    }
    meeting->is_ordered = true;
}

const struct stamp *meeting_find_partner(struct replay *replay, struct meeting *meeting,
                                         uint32_t process, int64_t end, int64_t *ideal)
{
    if (!meeting->is_ordered)
        order_arrivals(meeting);
    /* A scan waits for the ranks below. Who else needs whom is not in the trace, so the partner is
     * taken to be the last who came before the call ended. */
    bool is_scan = meeting->pattern == PATTERN_SCAN;
    uint32_t rank = is_scan ? rank_in(replay, meeting->comm, process) : 0;
    const struct arrival *arrivals = meeting->arrivals.items;
    size_t low = 0, high = meeting->arrivals.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (is_scan ? arrivals[middle].rank < rank : arrivals[middle].stamp.time <= end)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    const struct stamp *partner = &arrivals[arrivals[low - 1].latest].stamp;
    *ideal = meeting->pattern == PATTERN_NEIGHBOURS ? partner->ideal : arrivals[low - 1].ideal;
    return partner;
}

struct meeting *meetings_find(const struct replay *replay, uint64_t key)
{
    return meeting_in(map_get(&replay->meetings, key));
}

void meetings_forget(struct replay *replay, int64_t time, bool trace_is_lossy)
{
    ARRAY(struct meeting *) forgotten = {0};
    for (size_t i = 0; i < replay->meetings.capacity; i++) {
        struct meeting *meeting = meeting_in(replay->meetings.entries[i].value);
        if (meeting && meeting->latest_end < time && (meeting->is_stalled || trace_is_lossy))
            *ARRAY_ADD(forgotten) = meeting;
    }
    ARRAY_EACH (meeting, forgotten)
        unlist(replay, *meeting);
    ARRAY_FREE(forgotten);
}

void meetings_free(struct replay *replay)
{
    ARRAY_EACH (meeting, replay->unsent_meetings)
        meeting_release(replay, *meeting);
    ARRAY_FREE(replay->unsent_meetings);
    meetings_forget(replay, INT64_MAX, true);
    map_free(&replay->meetings);
    for (struct meeting *meeting = replay->spare_meetings, *next; meeting; meeting = next) {
        next = meeting->next_spare;
        ARRAY_FREE(meeting->arrivals);
        ARRAY_FREE(meeting->unsent);
        free(meeting);
    }
    for (size_t comm = 0; comm < replay->plan->trace->comms.count; comm++) {
        ARRAY_FREE(replay->comms[comm].elsewhere);
        map_free(&replay->comms[comm].ranks);
    }
    free(replay->comms);
}

/* The begin of a call: what it sends, posts and joins, and what its end will need. */
#include "summarizer/analysis/meetings.h"
#include "summarizer/analysis/strands.h"
#include "summarizer/analysis/transits.h"

enum {
    SPIN_GAP_NS = 1000, /* with less between them, polls are a loop that does nothing else */
    PREFETCHED_EVENTS = 12,
    HELD_MEETING = 1, /* in the low bit of a held pointer */
};

/* From its start to its completion, a request holds a transit or a meeting. */
static struct need unpack_held(uint64_t held)
{
    void *pointer = (void *)(uintptr_t)(held & ~(uint64_t)HELD_MEETING); // NOLINT(*-int-to-ptr)
    return held & HELD_MEETING ? (struct need){.meeting = pointer}
                               : (struct need){.transit = pointer};
}

static void release_held(struct replay *replay, uint64_t held)
{
    struct need need = unpack_held(held);
    if (need.meeting)
        meeting_release(replay, need.meeting);
    else if (need.transit)
        transit_release(replay, need.transit);
}

static void forget_requests(struct replay *replay, struct actor *actor)
{
    for (size_t i = 0; i < actor->requests.capacity; i++)
        release_held(replay, actor->requests.entries[i].value);
    map_free(&actor->requests);
}

void actor_release(struct replay *replay, struct actor *actor)
{
    forget_requests(replay, actor);
    map_free(&actor->early_receives);
    map_free(&actor->channels);
    for (struct strand *strand = actor->strands; strand < actor->strands + actor->strand_count;
         strand++)
        for (struct event *event = strand->ahead.next; event < strand->ahead.end; event++)
            if (event->flags & EVENT_CARRIES)
                release_held(replay, event->bytes);
}

ALWAYS_INLINE void hold_until_done(struct replay *replay, struct actor *actor, struct event *start,
                                   uint64_t held)
{
    if (LIKELY(start->flags & EVENT_LINKED)) {
        start[start->request].flags |= EVENT_CARRIES;
        start[start->request].bytes = held;
        return;
    }
    release_held(replay, map_take(&actor->requests, start->request));
    map_put(&actor->requests, start->request, held);
}

ALWAYS_INLINE void add_need(struct strand *strand, struct need need)
{
    ARRAY_RESERVE(strand->needs, strand->needs.count + 1);
    strand->needs.items[strand->needs.count++] = need;
}

ALWAYS_INLINE void add_send(struct strand *strand, struct transit *transit)
{
    ARRAY_RESERVE(strand->sends, strand->sends.count + 1);
    strand->sends.items[strand->sends.count++] = transit;
}

/* Past the limit, new channels are taken never to repeat, as is so when tags count upwards. */
static uint32_t number_by_order(struct replay *replay, struct actor *actor, uint64_t channel,
                                bool only_peek)
{
    if (actor->is_lossy)
        return UNNUMBERED;
    uint64_t before = map_get(&actor->channels, channel);
    if (!only_peek && (before || actor->channels.count < replay->plan->channel_limit))
        map_put(&actor->channels, channel, before + 1);
    return (uint32_t)before + 1;
}

enum key_use { KEY_SEND, KEY_RECEIVE, KEY_PEEK };

/* False if the event is no message, or one that cannot be paired. */
ALWAYS_INLINE bool make_key(struct replay *replay, struct actor *actor, const struct event *event,
                            enum key_use use, struct message_key *key)
{
    uint32_t peer = (uint32_t)event->peer;
    *key = (struct message_key){event->comm, use == KEY_SEND ? actor->process : peer,
                                use == KEY_SEND ? peer : actor->process, event->tag, event->number};
    if (UNLIKELY(event->peer < 0))
        return false;
    if (UNLIKELY(key->number == UNNUMBERED))
        key->number = number_by_order(replay, actor, message_key_hash(key) + (use == KEY_SEND),
                                      use == KEY_PEEK);
    return key->number != UNNUMBERED;
}

static void count_unpaired(struct replay *replay, const struct actor *actor,
                           const struct event *event)
{
    if (event->peer != PEER_NONE && actor->is_counted &&
        span_holds(replay->plan->wanted, event->begin))
        replay->ledger.counts.unmatched++;
}

ALWAYS_INLINE void begin_send(struct replay *replay, struct actor *actor, struct strand *strand,
                              struct event *event)
{
    struct message_key key;
    if (!make_key(replay, actor, event, KEY_SEND, &key)) {
        count_unpaired(replay, actor, event);
        return;
    }
    const struct event *done = event->flags & EVENT_LINKED ? event + event->request : event;
    bool is_brief = (done != event || !event->request) && done->end - done->begin < LEAST_MARK_NS &&
                    replay->plan->sites[done->site].pattern != PATTERN_TEST &&
                    done->kind != EVENT_CANCELLED;
    bool may_wait = !is_brief && strand->facts.pattern != PATTERN_BUFFERED_SEND;
    struct transit *transit = transit_send(replay, &key, &strand->now, may_wait);
    if (!may_wait)
        transit_release(replay, transit);
    else if (event->request)
        hold_until_done(replay, actor, event, (uintptr_t)transit);
    else
        add_send(strand, transit);
}

ALWAYS_INLINE void begin_post(struct replay *replay, struct actor *actor, struct strand *strand)
{
    struct event *post = strand->ahead.next;
    struct event *receive = post->flags & EVENT_LINKED ? post + post->request : post;
    if (UNLIKELY(receive->kind != EVENT_RECV))
        receive = lookahead_find_receive(&strand->ahead, 0);
    struct message_key key;
    if (receive && make_key(replay, actor, receive, KEY_RECEIVE, &key)) {
        receive->flags |= EVENT_CARRIES;
        receive->bytes = (uintptr_t)transit_claim(replay, &key, &strand->now);
    }
}

ALWAYS_INLINE void begin_receive(struct replay *replay, struct actor *actor, struct strand *strand,
                                 const struct event *event)
{
    struct transit *transit;
    struct message_key key;
    if (event->flags & EVENT_CARRIES) {
        transit = unpack_held(event->bytes).transit;
    } else if (make_key(replay, actor, event, KEY_RECEIVE, &key)) {
        transit = transit_claim(replay, &key, event->request ? NULL : &strand->now);
    } else {
        count_unpaired(replay, actor, event);
        return;
    }
    transit_mark_received(replay, transit, event->end);
    add_need(strand, (struct need){.transit = transit, .heard = TIME_NEVER});
}

static void begin_early_receive(struct replay *replay, struct actor *actor, struct strand *strand)
{
    const struct event *numbered = lookahead_find_receive(&strand->ahead, 0);
    const struct event *early = strand->ahead.next;
    if (numbered)
        begin_receive(replay, actor, strand, numbered);
    else
        map_put(&actor->early_receives, early->request, (uint64_t)(early->end + TIME_END));
}

/* The number came too late for the wait to be judged, but the message still counts. */
static void number_early_receive(struct replay *replay, struct actor *actor,
                                 const struct event *event)
{
    uint64_t received = map_take(&actor->early_receives, event->request);
    struct message_key key;
    if (!make_key(replay, actor, event, KEY_RECEIVE, &key)) {
        count_unpaired(replay, actor, event);
        return;
    }
    struct transit *transit = transit_claim(replay, &key, NULL);
    transit_mark_received(replay, transit, received ? (int64_t)received - TIME_END : event->end);
    transit_release(replay, transit);
}

static void begin_probe(struct replay *replay, struct actor *actor, struct strand *strand)
{
    const struct event *receive = lookahead_find_probed(&strand->ahead);
    struct message_key key;
    if (receive && make_key(replay, actor, receive, KEY_PEEK, &key))
        add_need(strand, (struct need){.transit = transit_peek(replay, &key), .heard = TIME_NEVER});
}

static void begin_collective(struct replay *replay, struct actor *actor, struct strand *strand,
                             struct event *event)
{
    uint32_t number = event->number;
    if (UNLIKELY(number == UNNUMBERED))
        number = number_by_order(replay, actor, event->comm, false);
    struct meeting *meeting = number ? meeting_arrive(replay, actor, strand, event, number) : NULL;
    if (!meeting)
        return;
    if (event->request)
        hold_until_done(replay, actor, event, (uintptr_t)meeting | HELD_MEETING);
    else
        add_need(strand, (struct need){.meeting = meeting, .heard = TIME_NEVER});
}

ALWAYS_INLINE void begin_completion(struct replay *replay, struct actor *actor,
                                    struct strand *strand, const struct event *event)
{
    uint64_t held = event->flags & EVENT_CARRIES ? event->bytes
                    : actor->requests.count      ? map_take(&actor->requests, event->request)
                                                 : 0;
    struct need need = unpack_held(held);
    if (UNLIKELY(event->kind == EVENT_CANCELLED)) {
        replay->ledger.counts.cancelled +=
            need.transit && actor->is_counted && span_holds(replay->plan->wanted, event->begin);
        release_held(replay, held);
    } else if (need.transit) {
        add_send(strand, need.transit);
    } else if (need.meeting) {
        add_need(strand, (struct need){.meeting = need.meeting, .heard = TIME_NEVER});
    }
}

ALWAYS_INLINE void begin_event(struct replay *replay, struct actor *actor, struct strand *strand,
                               struct event *event)
{
    switch (event->kind) {
    case EVENT_SEND:
        begin_send(replay, actor, strand, event);
        break;
    case EVENT_RECV_POST:
        begin_post(replay, actor, strand);
        break;
    case EVENT_RECV:
        begin_receive(replay, actor, strand, event);
        break;
    case EVENT_RECV_EARLY:
        begin_early_receive(replay, actor, strand);
        break;
    case EVENT_RECV_NUMBER:
        number_early_receive(replay, actor, event);
        break;
    case EVENT_PROBE:
        begin_probe(replay, actor, strand);
        break;
    case EVENT_COLLECTIVE:
        begin_collective(replay, actor, strand, event);
        break;
    case EVENT_DONE:
    case EVENT_CANCELLED:
        begin_completion(replay, actor, strand, event);
        break;
    case EVENT_POLLS:
        strand->polling.count += event->number;
        strand->polling.inside_ns += (int64_t)MIN(event->bytes, (uint64_t)TIME_END);
        strand->polling.end = MAX(strand->polling.end, event->end);
        break;
    default:
        break;
    }
}

/* Books the run of polls, which lasted from now to `end`, and returns the share of that time in
 * which the thread had nothing else to do. */
static double settle_polls(struct replay *replay, struct strand *strand, int64_t end)
{
    struct polling polls = strand->polling;
    strand->polling = (struct polling){0};
    int64_t length = end - strand->now.time, between = length - MIN(polls.inside_ns, length);
    if (length <= 0)
        return 1;
    double inside = 1 - (double)between / (double)length;
    bool spins = inside >= 0.5 || (inside >= 0.125 && between < SPIN_GAP_NS * (int64_t)polls.count);
    struct time_span span = span_clip(strand->span, strand->now.time, end);
    /* The totals count the time between polls as useful, so the ideal replay keeps it. */
    int64_t kept = (int64_t)((double)span_length(span) * (1 - inside));
    strand->now.ideal += kept;
    if (spins && strand->is_counted)
        replay->ledger.counts.imbalance_ns += kept;
    return spins ? 1 : inside;
}

static void end_fruitless_polls(struct replay *replay, struct strand *strand)
{
    int64_t end = MAX(strand->polling.end, strand->now.time);
    uint32_t site = strand->polling.site;
    double share = settle_polls(replay, strand, end);
    if (strand->is_counted)
        ledger_add_activity(&replay->ledger, ACTIVITY_TRANSFER,
                            span_clip(strand->span, strand->now.time, end), share);
    strand_pass(replay, strand, (struct stretch){share < 1 ? site : STRETCH_INSIDE, site}, end);
    strand->now.after = site;
}

static void pass_gap(struct replay *replay, struct actor *actor, struct strand *strand,
                     int64_t until)
{
    actor->is_lossy = true;
    forget_requests(replay, actor);
    replay->ledger.counts.gaps +=
        until >= replay->plan->span.begin && strand->now.time < replay->plan->span.end;
    strand->now.after = 0;
    strand_compute(replay, strand, 0, until);
}

/* Ranks leave MPI_Init at different times, and nothing before that is the user's doing. */
static void pass_startup(struct replay *replay, struct strand *strand, const struct event *event)
{
    trail_release(&replay->trails, strand->now.trail);
    strand->now.trail = NULL;
    strand->now.time = MIN(replay->plan->span.begin, event->end);
    strand_pass(replay, strand, (struct stretch){STRETCH_INSIDE, event->site}, event->end);
}

/* Brings the thread up to the begin of a call that is not plain. */
__attribute__((noinline)) static void approach_rare_call(struct replay *replay, struct actor *actor,
                                                         struct strand *strand,
                                                         const struct event *event)
{
    bool is_poll = event->kind == EVENT_POLLS;
    strand->call_end = MAX(MAX(event->begin, event->end), strand->now.time);
    strand->waiting_share = 1;
    strand->calls_mpi |= strand->facts.role != ROLE_USER;
    if (strand->polling.site && is_poll)
        return;
    if (strand->polling.site && strand->facts.pattern == PATTERN_TEST) {
        strand->polling.inside_ns += event->end - event->begin;
        strand->waiting_share = settle_polls(replay, strand, strand->call_end);
        return;
    }
    if (strand->polling.site)
        end_fruitless_polls(replay, strand);
    int64_t begin = MAX(event->begin, strand->now.time);
    const struct trace_process *process = &replay->plan->trace->processes.items[actor->process];
    if (event->kind == EVENT_GAP)
        pass_gap(replay, actor, strand, begin);
    else if (strand->facts.role == ROLE_STARTUP && event->end <= process->init_end + LEAST_MARK_NS)
        pass_startup(replay, strand, event);
    else
        strand_compute(replay, strand, event->site, begin);
    if (event->kind == EVENT_GAP || strand->facts.role == ROLE_STARTUP)
        strand->call_end = strand->now.time;
    if (is_poll)
        strand->polling = (struct polling){.site = event->site, .end = begin};
}

ALWAYS_INLINE bool begin_call(struct replay *replay, struct actor *actor, struct strand *strand)
{
    struct event *event = lookahead_peek(&strand->ahead);
    if (UNLIKELY(!event))
        return false;
    int64_t begin = event->begin, end = event->end, useful = begin - strand->now.time;
    strand->facts = replay->plan->sites[event->site];
    strand->now.site = event->site;
    strand->is_plain = end < strand->plain_until && useful >= 0 && end >= begin &&
                       event->kind < EVENT_POLLS && strand->facts.role == ROLE_MPI;
    if (LIKELY(strand->is_plain)) {
        strand->call_end = end;
        strand->now.ideal += useful;
        strand_pass_plainly(replay, strand, (struct stretch){strand->now.after, event->site},
                            begin);
    } else {
        approach_rare_call(replay, actor, strand, event);
    }
    do {
        begin_event(replay, actor, strand, event);
        strand->ahead.next++;
    } while ((event = lookahead_peek(&strand->ahead)) && (event->flags & EVENT_CONTINUES));
    strand->is_in_call = true;
    return true;
}

bool strand_begin_call(struct replay *replay, struct actor *actor, struct strand *strand)
{
    return begin_call(replay, actor, strand);
}

enum actor_state strand_run(struct replay *replay, struct actor *actor)
{
    struct strand *strand = actor->strands;
    int64_t *frontier = &replay->frontier[actor->process], horizon = replay->horizon;
    for (size_t ahead = 0; ahead < PREFETCHED_EVENTS; ahead++)
        __builtin_prefetch((const char *)strand->ahead.next + ahead * sizeof(struct event));
    while (strand->is_in_call || begin_call(replay, actor, strand)) {
        *frontier = strand->call_end;
        if (UNLIKELY(strand->call_end > horizon))
            return ACTOR_AT_HORIZON;
        if (!strand_end_call(replay, actor, strand))
            return ACTOR_BLOCKED;
    }
    strand_finish(replay, strand);
    return ACTOR_DONE;
}

void strand_finish(struct replay *replay, struct strand *strand)
{
    if (strand->polling.site)
        end_fruitless_polls(replay, strand);
    strand_compute(replay, strand, 0, MAX(strand->span.end, strand->now.time));
    strand->is_done = true;
}

#include "summarizer/analysis/transits.h"

enum { FIRST_BUCKET_BITS = 10 };

static size_t bucket_count(const struct transit_table *table)
{
    return (size_t)1 << (64 - table->shift);
}

/* Cheaper than message_key_hash, since a collision here only costs a comparison. */
ALWAYS_INLINE struct transit **bucket_of(const struct transit_table *table,
                                         const struct message_key *key)
{
    uint64_t hash = key->sender * UINT64_C(0x9e3779b97f4a7c15) +
                    key->receiver * UINT64_C(0xd6e8feb86659fd93) +
                    (uint32_t)key->tag * UINT64_C(0xa0761d6478bd642f) +
                    ((uint64_t)key->comm << 24 ^ key->number) * UINT64_C(0xe7037ed1a0b428db);
    return &table->buckets[hash >> table->shift];
}

ALWAYS_INLINE bool keys_equal(const struct message_key *a, const struct message_key *b)
{
    return a->number == b->number && a->sender == b->sender && a->receiver == b->receiver &&
           a->tag == b->tag && a->comm == b->comm;
}

void transits_init(struct replay *replay)
{
    replay->transits.shift = 64 - FIRST_BUCKET_BITS;
    replay->transits.buckets = allocate(bucket_count(&replay->transits), sizeof(struct transit *));
}

/* Chains keep their order: messages with the same key are paired first with first. */
static void grow(struct transit_table *table)
{
    struct transit_table old = *table;
    table->shift--;
    table->buckets = allocate(bucket_count(table), sizeof(struct transit *));
    for (size_t i = 0; i < bucket_count(&old); i++) {
        for (struct transit *transit = old.buckets[i], *next; transit; transit = next) {
            next = transit->next;
            struct transit **link = bucket_of(table, &transit->key);
            while (*link)
                link = &(*link)->next;
            *link = transit;
            transit->next = NULL;
        }
    }
    free((void *)old.buckets);
}

/* Gives the first message with this key that lacks `side`, or a new one, the side. The table holds
 * a message until it has both. */
ALWAYS_INLINE struct transit *add_side(struct replay *replay, const struct message_key *key,
                                       unsigned side, bool only_peek)
{
    struct transit_table *table = &replay->transits;
    struct transit **link = bucket_of(table, key), *transit;
    while ((transit = *link) && (!keys_equal(&transit->key, key) || (transit->flags & side)))
        link = &transit->next;
    if (!transit) {
        transit = table->spare;
        if (LIKELY(transit))
            table->spare = transit->next;
        else
            transit = allocate(1, sizeof *transit);
        transit->key = *key;
        transit->flags = only_peek ? 0 : (uint16_t)side;
        transit->holders = 2;
        transit->next = NULL;
        *link = transit;
        if (UNLIKELY(++table->count > bucket_count(table) / 2))
            grow(table);
        return transit;
    }
    if (!only_peek)
        transit->flags |= side;
    if ((transit->flags & TRANSIT_SENT) && (transit->flags & TRANSIT_CLAIMED)) {
        *link = transit->next;
        table->count--;
    } else {
        transit->holders++;
    }
    return transit;
}

void transit_recycle(struct replay *replay, struct transit *transit)
{
    if (transit->flags & TRANSIT_SENT)
        trail_release(&replay->trails, transit->send.trail);
    if (transit->flags & TRANSIT_POSTED)
        trail_release(&replay->trails, transit->post.trail);
    transit->next = replay->transits.spare;
    replay->transits.spare = transit;
}

static void count_reversed(struct replay *replay, const struct transit *transit)
{
    replay->ledger.counts.reversed++;
    ledger_add_reversal(&replay->ledger,
                        &(struct passage){transit->send.time, transit->received,
                                          transit->key.sender, transit->key.receiver});
}

ALWAYS_INLINE void count_matched(struct replay *replay, const struct transit *transit)
{
    if (!span_holds(replay->plan->wanted, transit->send.time) ||
        !plan_selects(replay->plan, transit->key.sender))
        return;
    replay->ledger.counts.matched++;
    if (UNLIKELY(transit->received < transit->send.time))
        count_reversed(replay, transit);
}

ALWAYS_INLINE struct transit *add_send(struct replay *replay, const struct message_key *key,
                                       const struct stamp *stamp, struct actor *receiver)
{
    struct transit *transit = add_side(replay, key, TRANSIT_SENT, false);
    stamp_copy(&transit->send, stamp);
    if (transit->flags & TRANSIT_RECEIVED)
        count_matched(replay, transit);
    if (receiver && receiver->awaited_transit == transit)
        replay_wake(replay, receiver);
    return transit;
}

ALWAYS_INLINE struct transit *add_claim(struct replay *replay, const struct message_key *key,
                                        const struct stamp *post, struct actor *sender)
{
    struct transit *transit = add_side(replay, key, TRANSIT_CLAIMED, false);
    if (sender && post && !(transit->flags & TRANSIT_NEVER_WAITS)) {
        stamp_copy(&transit->post, post);
        transit->flags |= TRANSIT_POSTED;
    }
    if (sender && sender->awaited_transit == transit)
        replay_wake(replay, sender);
    return transit;
}

static void tell_other_end(struct replay *replay, uint32_t process, enum note_type type,
                           const struct message_key *key, const struct stamp *stamp)
{
    struct note note = {.type = type, .key = *key};
    if (stamp)
        note.stamp = *stamp;
    replay_post_note(replay, replay_owner(replay, process), &note);
}

struct transit *transit_send(struct replay *replay, const struct message_key *key,
                             const struct stamp *stamp, bool may_wait)
{
    struct actor *receiver = replay_actor(replay, key->receiver);
    if (!receiver)
        tell_other_end(replay, key->receiver, NOTE_SEND, key, stamp);
    struct transit *transit = add_send(replay, key, stamp, receiver);
    if (!may_wait)
        transit->flags |= TRANSIT_NEVER_WAITS;
    return transit;
}

struct transit *transit_claim(struct replay *replay, const struct message_key *key,
                              const struct stamp *post)
{
    struct actor *sender = replay_actor(replay, key->sender);
    if (!sender)
        tell_other_end(replay, key->sender, post ? NOTE_POST : NOTE_CLAIM, key, post);
    return add_claim(replay, key, post, sender);
}

struct transit *transit_peek(struct replay *replay, const struct message_key *key)
{
    return add_side(replay, key, TRANSIT_CLAIMED, true);
}

void transit_mark_received(struct replay *replay, struct transit *transit, int64_t time)
{
    transit->received = time;
    transit->flags |= TRANSIT_RECEIVED;
    if (transit->flags & TRANSIT_SENT)
        count_matched(replay, transit);
}

void transit_take_note(struct replay *replay, const struct note *note)
{
    const struct message_key *key = &note->key;
    if (note->type == NOTE_SEND) {
        transit_release(replay,
                        add_send(replay, key, &note->stamp, replay_actor(replay, key->receiver)));
        return;
    }
    const struct stamp *post = note->type == NOTE_POST ? &note->stamp : NULL;
    transit_release(replay, add_claim(replay, key, post, replay_actor(replay, key->sender)));
}

static bool is_hopeless(const struct replay *replay, const struct transit *transit, int64_t time)
{
    bool is_sent = transit->flags & TRANSIT_SENT;
    uint32_t other = is_sent ? transit->key.receiver : transit->key.sender;
    if (!replay->is_lossy[other] && replay->frontier[other] < TIME_END)
        return false;
    if (is_sent)
        return transit->send.time < time;
    if (transit->flags & TRANSIT_RECEIVED)
        return transit->received < time;
    /* The sender's copy of a receive, which is of no use to a later send. */
    bool is_copy = transit->key.receiver - replay->first_process >= replay->process_count;
    return is_copy && (!(transit->flags & TRANSIT_POSTED) || transit->post.time < time);
}

static void count_unmatched(struct replay *replay, const struct transit *transit)
{
    const struct plan *plan = replay->plan;
    bool is_sent = transit->flags & TRANSIT_SENT;
    if (replay_actor(replay, transit->key.receiver) &&
        span_holds(plan->wanted, is_sent ? transit->send.time : transit->received) &&
        plan_selects(plan, is_sent ? transit->key.sender : transit->key.receiver))
        replay->ledger.counts.unmatched++;
}

void transits_forget(struct replay *replay, int64_t time)
{
    struct transit_table *table = &replay->transits;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (struct transit **link = &table->buckets[i], *transit; (transit = *link);) {
            if (!is_hopeless(replay, transit, time)) {
                link = &transit->next;
                continue;
            }
            count_unmatched(replay, transit);
            *link = transit->next;
            table->count--;
            transit_release(replay, transit);
        }
    }
}

void transits_free(struct replay *replay)
{
    struct transit_table *table = &replay->transits;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (struct transit *transit = table->buckets[i], *next; transit; transit = next) {
            next = transit->next;
            transit_release(replay, transit);
        }
    }
    for (struct transit *transit = table->spare, *next; transit; transit = next) {
        next = transit->next;
        free(transit);
    }
    free((void *)table->buckets);
}

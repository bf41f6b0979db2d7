#include "collector/channels.h"

#include <stdatomic.h>
#include <stdlib.h>

/* 1 MiB for all of the process's communicators, and 32,768 channels at most. */
enum { ENTRY_BUDGET = 65536, FIRST_CAPACITY = 8, FIRST_BUCKETS = 4 };

static _Atomic uint32_t entries_in_use;

void channels_free(struct channels *channels)
{
    entries_in_use -= channels->capacity;
    free(channels->table);
    free(channels->doubtful);
}

static struct channel *free_entry(const struct channels *channels, uint64_t key)
{
    uint32_t at = channel_home(channels, key);
    while (channels->table[at].key)
        at = (at + 1) & (channels->capacity - 1);
    return &channels->table[at];
}

/* Every communicator gets a first table, whatever the others have taken. */
static bool grow(struct channels *channels)
{
    struct channels old = *channels;
    uint32_t capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    bool affordable = capacity <= 64 || entries_in_use + old.capacity <= ENTRY_BUDGET;
    struct channel *table = affordable ? calloc(capacity, sizeof *table) : NULL;
    if (!table)
        return false;
    entries_in_use += capacity - old.capacity;
    channels->table = table;
    channels->capacity = capacity;
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.table[i].key)
            *free_entry(channels, old.table[i].key) = old.table[i];
    free(old.table);
    return true;
}

struct channel *channel_add(struct channels *channels, uint64_t key)
{
    if (2 * (channels->count + 1) > channels->capacity && !grow(channels)) {
        channels->closed = true;
        return NULL;
    }
    struct channel *channel = free_entry(channels, key);
    channel->key = key;
    channels->count++;
    return channel;
}

static void unlink_from(struct receive_list *list, struct receive *receive)
{
    *(receive->previous ? &receive->previous->next : &list->first) = receive->next;
    *(receive->next ? &receive->next->previous : &list->last) = receive->previous;
}

static void insert_in_order(struct receive_list *list, struct receive *receive)
{
    struct receive *before = list->first && list->first->order < receive->order ? list->last : NULL;
    while (before && before->order > receive->order)
        before = before->previous;
    receive->previous = before;
    receive->next = before ? before->next : list->first;
    *(before ? &before->next : &list->first) = receive;
    *(receive->next ? &receive->next->previous : &list->last) = receive;
}

static struct receive_list *bucket_of(const struct channels *channels, int32_t peer, int32_t tag)
{
    uint32_t hash = (uint32_t)peer * 0x9e3779b1 + (uint32_t)tag;
    return &channels->doubtful[hash & (channels->doubtful_buckets - 1)];
}

static bool make_room_for_doubt(struct channels *channels)
{
    if (channels->doubtful_count < 2 * channels->doubtful_buckets)
        return true;
    struct channels old = *channels;
    uint32_t buckets = old.doubtful_buckets ? 4 * old.doubtful_buckets : FIRST_BUCKETS;
    struct receive_list *lists = calloc(buckets, sizeof *lists);
    if (!lists)
        return old.doubtful_buckets;
    channels->doubtful = lists;
    channels->doubtful_buckets = buckets;
    for (uint32_t i = 0; i < old.doubtful_buckets; i++) {
        for (struct receive *receive = old.doubtful[i].first, *next; receive; receive = next) {
            next = receive->next;
            insert_in_order(bucket_of(channels, receive->peer, receive->tag), receive);
        }
    }
    free(old.doubtful);
    return true;
}

static void make_doubtful(struct channels *channels, struct receive *receive)
{
    receive->number = UNNUMBERED;
    receive->state = RECEIVE_NUMBERED;
    if (!make_room_for_doubt(channels))
        return;
    receive->state = RECEIVE_DOUBTFUL;
    channels->doubtful_count++;
    insert_in_order(bucket_of(channels, receive->peer, receive->tag), receive);
}

static void make_waiting(struct channels *channels, struct receive *receive)
{
    receive->number = UNNUMBERED;
    receive->state = RECEIVE_WAITING;
    insert_in_order(&channels->waiting, receive);
}

static bool has_earlier(const struct channels *channels, int32_t peer, int32_t tag, uint64_t order)
{
    for (const struct receive *other = bucket_of(channels, peer, tag)->first;
         other && other->order < order; other = other->next)
        if (other->peer == peer && other->tag == tag)
            return true;
    return false;
}

static bool is_blocked(const struct channels *channels, int32_t peer, int32_t tag, uint64_t order)
{
    return channels->doubtful_count && (has_earlier(channels, PEER_ANY, tag, order) ||
                                        has_earlier(channels, peer, TAG_ANY, order) ||
                                        has_earlier(channels, PEER_ANY, TAG_ANY, order) ||
                                        has_earlier(channels, peer, tag, order));
}

bool channel_is_blocked(const struct channels *channels, int32_t peer, int32_t tag)
{
    return is_blocked(channels, peer, tag, UINT64_MAX);
}

static void number(struct channels *channels, struct receive *receive)
{
    receive->number = channel_number_receive(channels, receive->peer, receive->tag);
    receive->state = RECEIVE_NUMBERED;
}

void receive_post_slowly(struct channels *channels, struct receive *receive)
{
    if (receive->peer < 0 || receive->tag < 0)
        make_doubtful(channels, receive);
    else if (is_blocked(channels, receive->peer, receive->tag, receive->order))
        make_waiting(channels, receive);
    else
        number(channels, receive);
}

static void number_unblocked(struct channels *channels, receive_listener *listener, void *context)
{
    for (struct receive *receive = channels->waiting.first, *next; receive; receive = next) {
        next = receive->next;
        if (is_blocked(channels, receive->peer, receive->tag, receive->order))
            continue;
        unlink_from(&channels->waiting, receive);
        number(channels, receive);
        listener(receive, context);
    }
}

/* Returns whether that can unblock anything: not if an earlier one asks for just the same. */
static bool end_doubt(struct channels *channels, struct receive *receive)
{
    unlink_from(bucket_of(channels, receive->peer, receive->tag), receive);
    channels->doubtful_count--;
    return !has_earlier(channels, receive->peer, receive->tag, receive->order);
}

void receive_resolve(struct channels *channels, struct receive *receive, int32_t peer, int32_t tag,
                     receive_listener *listener, void *context)
{
    bool unblocks = end_doubt(channels, receive);
    receive->peer = peer;
    receive->tag = tag;
    make_waiting(channels, receive);
    if (unblocks)
        number_unblocked(channels, listener, context);
}

void receive_withdraw(struct channels *channels, struct receive *receive,
                      receive_listener *listener, void *context)
{
    if (receive->state == RECEIVE_WAITING)
        unlink_from(&channels->waiting, receive);
    else if (end_doubt(channels, receive))
        number_unblocked(channels, listener, context);
    receive->state = RECEIVE_NUMBERED;
}

void receive_doubt(struct channels *channels, struct receive *receive, struct receive **later,
                   size_t later_count)
{
    if (receive->state == RECEIVE_WAITING)
        unlink_from(&channels->waiting, receive);
    else if (receive->number != UNNUMBERED)
        channel_find(channels, receive->peer, receive->tag)->received = receive->number - 1;
    make_doubtful(channels, receive);
    for (size_t i = 0; i < later_count; i++)
        make_waiting(channels, later[i]);
}

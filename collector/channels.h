/* Numbers one communicator's messages, as trace/event.h describes. The caller holds its lock.
 *
 * A receive from a known peer with a known tag gets its number when it is posted. One with a
 * wildcard, or one being cancelled, is doubtful: until it completes, later receives that it could
 * have been matched ahead of must wait for their numbers. */
#pragma once

#include "trace/event.h"

struct channel {
    uint64_t key; /* 0 for a free entry */
    uint32_t sent, received;
};

enum receive_state { RECEIVE_NUMBERED, RECEIVE_DOUBTFUL, RECEIVE_WAITING };

struct receive {
    int32_t peer, tag;
    uint32_t number;
    uint8_t state;
    uint64_t order; /* of posting */
    struct receive *previous, *next;
};

struct receive_list {
    struct receive *first, *last;
};

/* All zero is a communicator that has had no messages. */
struct channels {
    struct channel *table;
    uint32_t capacity, count;
    bool closed; /* no more channels are taken in, so that none is numbered from midway */
    uint32_t doubtful_count;
    uint64_t posts;
    struct receive_list *doubtful; /* hashed by peer and tag, each in order of posting */
    uint32_t doubtful_buckets;
    struct receive_list waiting; /* in order of posting */
};

void channels_free(struct channels *channels);

/* NULL if the channel is unnumbered. */
struct channel *channel_add(struct channels *channels, uint64_t key);

ALWAYS_INLINE uint32_t channel_home(const struct channels *channels, uint64_t key)
{
    return (uint32_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 40) & (channels->capacity - 1);
}

ALWAYS_INLINE struct channel *channel_find(struct channels *channels, int32_t peer, int32_t tag)
{
    uint64_t key = ((uint64_t)(uint32_t)peer << 32 | (uint32_t)tag) + 1;
    if (LIKELY(channels->capacity)) {
        for (uint32_t at = channel_home(channels, key); channels->table[at].key;
             at = (at + 1) & (channels->capacity - 1))
            if (LIKELY(channels->table[at].key == key))
                return &channels->table[at];
    }
    return channels->closed ? NULL : channel_add(channels, key);
}

ALWAYS_INLINE uint32_t channel_number_send(struct channels *channels, int32_t peer, int32_t tag)
{
    struct channel *channel = channel_find(channels, peer, tag);
    return channel ? ++channel->sent : UNNUMBERED;
}

/* For a receive that nothing doubtful is ahead of. */
ALWAYS_INLINE uint32_t channel_number_receive(struct channels *channels, int32_t peer, int32_t tag)
{
    struct channel *channel = channel_find(channels, peer, tag);
    return channel ? ++channel->received : UNNUMBERED;
}

/* Whether a receive posted now would have to wait for its number. */
bool channel_is_blocked(const struct channels *channels, int32_t peer, int32_t tag);

void receive_post_slowly(struct channels *channels, struct receive *receive);

/* `receive` has its peer and tag, and must stay where it is until it is numbered or removed. */
ALWAYS_INLINE void receive_post(struct channels *channels, struct receive *receive)
{
    receive->order = ++channels->posts;
    if (UNLIKELY(channels->doubtful_count || receive->peer < 0 || receive->tag < 0)) {
        receive_post_slowly(channels, receive);
        return;
    }
    receive->number = channel_number_receive(channels, receive->peer, receive->tag);
    receive->state = RECEIVE_NUMBERED;
}

/* Hears of each waiting receive that gets its number. */
typedef void receive_listener(struct receive *receive, void *context);

/* A doubtful receive took a message from `peer` with `tag`. */
void receive_resolve(struct channels *channels, struct receive *receive, int32_t peer, int32_t tag,
                     receive_listener *listener, void *context);

/* A receive took no message. It must not be numbered. */
void receive_withdraw(struct channels *channels, struct receive *receive,
                      receive_listener *listener, void *context);

/* Makes a receive doubtful. If it is numbered, so must be all `later` receives on its channel,
 * which are given in order and lose their numbers too. */
void receive_doubt(struct channels *channels, struct receive *receive, struct receive **later,
                   size_t later_count);

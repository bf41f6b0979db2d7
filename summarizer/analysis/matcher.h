/* Pairs sends with receives by their channel and number. Events may come in any order and from any
 * part of the trace: a message whose other end never comes stays unpaired, and none is mispaired.
 * Memory is set by the unpaired ends. */
#pragma once

#include "trace/reader.h"

struct message_end {
    int64_t begin, end; /* of the call that began the send, or that completed the receive */
    uint32_t stream, site;
};

struct message {
    struct message_end send, receive;
    uint32_t comm;
    int32_t tag;
    uint64_t bytes;
};

/* What both ends of a message agree on. Sender and receiver are processes. */
struct message_key {
    uint32_t comm, sender, receiver;
    int32_t tag;
    uint32_t number;
};

ALWAYS_INLINE uint64_t message_key_hash(const struct message_key *key)
{
    uint64_t ends = (uint64_t)key->sender << 32 | key->receiver;
    uint64_t label = (uint64_t)key->comm << 32 | (uint32_t)key->tag;
    return hash_mix(hash_mix(ends, label), key->number);
}

/* Set `from_start` if each stream's events will come in order from its first. UNNUMBERED messages
 * can then be paired too, until a process has a gap. */
struct matcher *matcher_create(const struct trace *trace, bool from_start);
void matcher_free(struct matcher *matcher);

/* Takes any event. True, with `message` filled in, if it is the second end of a message. */
bool matcher_add(struct matcher *matcher, uint32_t stream, const struct event *event,
                 struct message *message);

size_t matcher_unpaired(const struct matcher *matcher);

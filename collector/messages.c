#include "collector/messages.h"

#include "collector/attach.h"
#include "collector/process.h"

#include <errno.h>
#include <stdlib.h>

enum { BACKLOG_LIMIT = 16 << 20 };

struct waiting_message {
    struct waiting_message *next;
    size_t size;
    uint8_t data[];
};

static struct channel {
    pthread_mutex_t lock; /* all zero is unlocked */
    struct message_chunk *shared;
    uint64_t head;
    struct waiting_message *first, *last;
    size_t backlog;
} channels[SUBJECT_LIMIT];

static bool put(struct channel *channel, const void *data, size_t size)
{
    struct ring_ends *ends = &channel->shared->ends;
    uint64_t room = ring_room(ends, channel->head, MESSAGE_RING_SIZE);
    if (room < size && !attach_await_room(ends, channel->head, MESSAGE_RING_SIZE, size))
        return false;
    size_t at = channel->head % MESSAGE_RING_SIZE;
    size_t before_wrap = MIN(size, MESSAGE_RING_SIZE - at);
    memcpy(channel->shared->bytes + at, data, before_wrap);
    memcpy(channel->shared->bytes, (const char *)data + before_wrap, size - before_wrap);
    ring_publish(ends, channel->head += size);
    if (room >= MESSAGE_RING_SIZE / 2 && room - size < MESSAGE_RING_SIZE / 2)
        arena_ring_doorbell(process.arena);
    return true;
}

static bool put_backlog(struct channel *channel)
{
    while (channel->first && put(channel, channel->first->data, channel->first->size)) {
        struct waiting_message *sent = channel->first;
        channel->first = sent->next;
        channel->backlog -= sent->size;
        free(sent);
    }
    return !channel->first;
}

static bool hold_back(struct channel *channel, const void *data, size_t size)
{
    struct waiting_message *message =
        channel->backlog + size <= BACKLOG_LIMIT ? malloc(sizeof *message + size) : NULL;
    if (!message)
        return false;
    *message = (struct waiting_message){NULL, size};
    memcpy(message->data, data, size);
    *(channel->first ? &channel->last->next : &channel->first) = message;
    channel->last = message;
    channel->backlog += size;
    return true;
}

static bool open_channel(struct channel *channel, unsigned subject)
{
    uint32_t chunk;
    channel->shared = attach_claim(sizeof *channel->shared, &chunk);
    if (!channel->shared)
        return false;
    channel->shared->header.process = process.chunk;
    channel->shared->header.subject = subject;
    channel->shared->header.type = CHUNK_MESSAGES;
    return true;
}

bool message_send(unsigned subject, const void *data, size_t size)
{
    if (subject >= SUBJECT_LIMIT || size > MESSAGE_LIMIT || process.phase == PHASE_IDLE ||
        process.phase == PHASE_OFF)
        return false;
    int saved_errno = errno;
    struct channel *channel = &channels[subject];
    pthread_mutex_lock(&channel->lock);
    bool kept =
        (channel->shared || open_channel(channel, subject)) &&
        ((put_backlog(channel) && put(channel, data, size)) || hold_back(channel, data, size));
    pthread_mutex_unlock(&channel->lock);
    errno = saved_errno;
    return kept;
}

void messages_flush(void)
{
    for (struct channel *channel = channels; channel < channels + SUBJECT_LIMIT; channel++) {
        pthread_mutex_lock(&channel->lock);
        put_backlog(channel);
        pthread_mutex_unlock(&channel->lock);
    }
}

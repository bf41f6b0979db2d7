/* Pairs each receive with its send, by their order on a channel, and compares the two. */
#include "summarizer/checks/checks.h"

enum { RACE_WINDOW = 8 };

/* The messages from one process to another with one tag on one communicator. */
struct channel {
    ARRAY(struct step *) sends;
    size_t received;
    int receiving_thread; /* plus one */
    bool unordered;       /* threads share an end of it, or an operation's fate is unknown */
};

struct matching {
    struct checks *checks;
    ARRAY(struct channel) channels;
    struct map channels_by_key;
    struct map unsure; /* communicators on which a process may have taken any message */
    bool *blind;       /* by process: it has used a communicator that the trace does not know */
};

static struct channel *channel_of(struct matching *matching, uint32_t comm, int32_t sender,
                                  int32_t receiver, int32_t tag)
{
    uint64_t key =
        hash_mix(hash_mix(comm, (uint64_t)sender << 32 | (uint32_t)receiver), (uint64_t)tag);
    uint64_t index = map_get(&matching->channels_by_key, key);
    if (index)
        return &matching->channels.items[index - 1];
    map_put(&matching->channels_by_key, key, matching->channels.count + 1);
    return ARRAY_ADD(matching->channels);
}

static uint64_t inbox_key(uint32_t comm, int32_t receiver)
{
    return (uint64_t)comm << 32 | (uint32_t)receiver;
}

static void add_send(struct matching *matching, struct step *send)
{
    const struct log_record *record = &send->record;
    if (record->peer < 0)
        matching->blind[send->process] = true;
    if (record->peer < 0 || step_has(send->done, LOG_WITHDRAWN))
        return;
    struct channel *channel =
        channel_of(matching, record->comm, send->process, record->peer, record->tag);
    channel->unordered |=
        step_has(send->done, LOG_UNSURE) ||
        (channel->sends.count && channel->sends.items[0]->record.thread != record->thread);
    *ARRAY_ADD(channel->sends) = send;
}

/* NULL if it took no message, or nobody knows which. */
static struct channel *channel_of_receive(struct matching *matching, const struct step *receive)
{
    const struct log_record *record = &receive->record;
    if (record->kind != LOG_RECEIVE || record->ref || step_has(receive->done, LOG_WITHDRAWN))
        return NULL;
    const struct log_record *known =
        receive->done && !step_has(receive->done, LOG_UNSURE) ? &receive->done->record : record;
    matching->blind[receive->process] |= !record->comm || known->peer == PEER_UNKNOWN;
    if (known->peer >= 0 && known->tag >= 0)
        return channel_of(matching, record->comm, known->peer, receive->process, known->tag);
    uint64_t key = inbox_key(record->comm, receive->process);
    if (!map_get(&matching->unsure, key))
        map_put(&matching->unsure, key, record->serial);
    return NULL;
}

static void survey_receive(struct matching *matching, const struct step *receive)
{
    struct channel *channel = channel_of_receive(matching, receive);
    if (!channel)
        return;
    int thread = receive->record.thread + 1;
    channel->unordered |= step_has(receive->done, LOG_UNSURE) ||
                          (channel->receiving_thread && channel->receiving_thread != thread);
    channel->receiving_thread = thread;
}

static void compare(struct checks *checks, const struct step *send, const struct step *receive)
{
    uint64_t sent, room;
    if (!step_bytes(checks, send, &sent) || !step_bytes(checks, receive, &room))
        return;
    char *difference = types_difference(checks, send, receive, MIN(sent, room));
    if (difference)
        ERROR_BETWEEN(checks, CHECK_MESSAGE_TYPE, SEVERITY_ERROR, send, receive, "%s", difference);
    else if (sent > room)
        ERROR_BETWEEN(checks, CHECK_MESSAGE_TYPE, SEVERITY_ERROR, send, receive,
                      "The message has %llu bytes, but the receive has room for %llu.",
                      (unsigned long long)sent, (unsigned long long)room);
    else if (step_has(send, LOG_HASHED) && step_has(receive->done, LOG_HASHED) &&
             send->record.hash != receive->done->record.hash)
        ERROR_BETWEEN(checks, CHECK_MESSAGE_CORRUPTED, SEVERITY_ERROR, send, receive,
                      "The data that arrived is not what was sent: a buffer was changed while MPI "
                      "owned it, or the network is at fault.");
    free(difference);
}

static void match_receive(struct matching *matching, struct step *receive)
{
    const struct step *probe =
        receive->record.kind == LOG_RECEIVE
            ? step_at(matching->checks, receive->process, receive->record.ref)
            : NULL;
    if (probe && probe->record.kind == LOG_RECEIVE && probe->partner)
        compare(matching->checks, probe->partner, receive);
    struct channel *channel = channel_of_receive(matching, receive);
    if (!channel)
        return;
    size_t number = channel->received++;
    uint64_t unsure_from =
        map_get(&matching->unsure, inbox_key(receive->record.comm, receive->process));
    if (number >= channel->sends.count || channel->unordered ||
        (unsure_from && unsure_from < receive->record.serial))
        return;
    struct step *send = channel->sends.items[number];
    if (matching->blind[send->process] || matching->blind[receive->process])
        return;
    send->partner = receive;
    receive->partner = send;
    compare(matching->checks, send, receive);
}

static void check_unreceived(struct matching *matching, const struct channel *channel)
{
    for (size_t i = channel->received; !channel->unordered && i < channel->sends.count; i++) {
        const struct step *send = channel->sends.items[i];
        int32_t receiver = send->record.peer;
        const struct log *log = &matching->checks->logs[receiver];
        if (log->whole && !log->cut && !matching->blind[receiver] &&
            !map_get(&matching->unsure, inbox_key(send->record.comm, receiver)))
            error_add(matching->checks, CHECK_MESSAGE_PENDING, SEVERITY_WARNING, &send, 1,
                      "The message was never received by rank %s.",
                      rank_name(matching->checks->trace, receiver).text);
    }
}

/* A receive from any source races if a message that a later receive took was on its way too. */
static void check_races(struct checks *checks, const struct log *log)
{
    const struct step *recent[RACE_WINDOW] = {0};
    size_t next = 0;
    ARRAY_EACH (step, log->steps) {
        if (step->record.kind != LOG_RECEIVE || !step->partner)
            continue;
        const struct step *rival = step->partner;
        for (size_t i = 0; next && i < RACE_WINDOW; i++) {
            const struct step *open = recent[i];
            if (!open || open->record.comm != rival->record.comm ||
                open->partner->process == rival->process ||
                (open->record.tag != TAG_ANY && open->record.tag != rival->record.tag) ||
                step_time(checks, rival) >= step_time(checks, open->done))
                continue;
            error_add(checks, CHECK_MESSAGE_RACE, SEVERITY_NOTE,
                      (const struct step *[]){open, open->partner, rival}, 3,
                      "The receive could have taken either of two messages, so runs may differ.");
            recent[i] = NULL;
        }
        if (step->record.peer == PEER_ANY && step->done)
            recent[next++ % RACE_WINDOW] = step;
    }
}

void check_messages(struct checks *checks)
{
    size_t count = checks->trace->processes.count;
    struct matching matching = {.checks = checks, .blind = allocate(count, sizeof(bool))};
    for (const struct log *log = checks->logs; log < checks->logs + count; log++) {
        ARRAY_EACH (step, log->steps) {
            if (step->record.kind == LOG_SEND)
                add_send(&matching, step);
            else
                survey_receive(&matching, step);
        }
    }
    for (const struct log *log = checks->logs; log < checks->logs + count; log++) {
        ARRAY_EACH (step, log->steps)
            match_receive(&matching, step);
        check_races(checks, log);
    }
    ARRAY_EACH (channel, matching.channels) {
        check_unreceived(&matching, channel);
        ARRAY_FREE(channel->sends);
    }
    ARRAY_FREE(matching.channels);
    map_free(&matching.channels_by_key);
    map_free(&matching.unsure);
    free(matching.blind);
}

#include "summarizer/hangs/progress.h"

#include "trace/cursor.h"

/* The latest events are enough: a message that was sent long ago has arrived, and holds nobody. */
enum { EVENTS_TO_SCAN = 2 * BLOCK_EVENTS, PROCESSES_TO_SCAN = 2048 };

static uint64_t end_key(bool sending, int32_t process, uint32_t comm, int32_t peer, int32_t tag)
{
    return hash_mix(
        hash_mix((uint64_t)process << 1 | sending, (uint64_t)comm << 32 | (uint32_t)peer),
        (uint32_t)tag);
}

static void scan_block(struct progress *progress, int32_t process, uint32_t stream, size_t block)
{
    const struct event *events = cursor_events(progress->cursor, stream, block);
    uint32_t count = events ? progress->trace->streams.items[stream].blocks.items[block].events : 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        if (event->kind != EVENT_SEND && event->kind != EVENT_RECV &&
            event->kind != EVENT_RECV_NUMBER)
            continue;
        uint64_t key =
            end_key(event->kind == EVENT_SEND, process, event->comm, event->peer, event->tag);
        if (event->number > map_get(&progress->counts, key))
            map_put(&progress->counts, key, event->number);
    }
}

static uint64_t highest(struct progress *progress, bool sending, int32_t process, uint32_t comm,
                        int32_t peer, int32_t tag)
{
    const struct trace *trace = progress->trace;
    const struct trace_process *owner = &trace->processes.items[process];
    if (!map_get(&progress->scanned, (uint64_t)process) &&
        progress->scanned.count < PROCESSES_TO_SCAN) {
        map_put(&progress->scanned, (uint64_t)process, 1);
        progress->cursor = progress->cursor ?: cursor_create(trace);
        for (uint32_t stream = owner->first_stream;
             stream < owner->first_stream + owner->stream_count; stream++) {
            size_t events = 0;
            for (size_t block = trace->streams.items[stream].blocks.count;
                 block-- && events < EVENTS_TO_SCAN;) {
                scan_block(progress, process, stream, block);
                events += trace->streams.items[stream].blocks.items[block].events;
            }
        }
    }
    return map_get(&progress->counts, end_key(sending, process, comm, peer, tag));
}

static bool are_two_ends(const struct awaited *send, int32_t sender, const struct awaited *receive,
                         int32_t receiver)
{
    return send->kind == EVENT_SEND && receive->kind == EVENT_RECV_POST &&
           send->comm == receive->comm && send->peer == receiver &&
           (receive->peer == sender || receive->peer == PEER_ANY) &&
           (receive->tag == send->tag || receive->tag == TAG_ANY) &&
           (!send->number || !receive->number || send->number == receive->number);
}

static bool peer_awaits_it(const struct trace *trace, int32_t process, const struct awaited *own)
{
    const struct trace_process *peer = &trace->processes.items[own->peer];
    for (uint32_t thread = 0; thread < peer->stream_count; thread++)
        ARRAY_EACH (other, trace->streams.items[peer->first_stream + thread].awaited)
            if (are_two_ends(own, process, other, own->peer) ||
                are_two_ends(other, own->peer, own, process))
                return true;
    return false;
}

bool progress_is_matched(struct progress *progress, int32_t process, const struct awaited *awaited)
{
    int32_t peer = awaited->peer;
    if (peer < 0)
        return false;
    if (peer_awaits_it(progress->trace, process, awaited))
        return true;
    /* A receive with no number yet is all that its call waits for, or has a wildcard before it. */
    bool sends = awaited->kind == EVENT_SEND;
    uint32_t number = awaited->number;
    return number &&
           highest(progress, !sends, peer, awaited->comm, process, awaited->tag) >= number;
}

void progress_free(struct progress *progress)
{
    cursor_free(progress->cursor);
    map_free(&progress->counts);
    map_free(&progress->scanned);
}

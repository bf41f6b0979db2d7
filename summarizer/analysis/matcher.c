#include "summarizer/analysis/matcher.h"

#include "common/map.h"

/* Ends that wait for their partners, in a pool whose free items are listed. */
struct matcher {
    const struct trace *trace;
    ARRAY(struct message_end) ends;
    ARRAY(size_t) free_ends;
    struct map open[2];  /* receives and sends, by the hash of their key, to index + 1 */
    struct map early;    /* receives that await their number, by process and request */
    struct map channels; /* how many unnumbered ends each has had, by direction */
    bool *is_whole;      /* by process: all of its events have been seen so far */
};

struct matcher *matcher_create(const struct trace *trace, bool from_start)
{
    struct matcher *matcher = allocate(1, sizeof *matcher);
    matcher->trace = trace;
    matcher->is_whole = allocate(trace->processes.count + 1, sizeof(bool));
    for (size_t i = 0; i < trace->processes.count; i++)
        matcher->is_whole[i] = from_start && trace->processes.items[i].stream_count == 1 &&
                               !(trace->processes.items[i].flags & PROCESS_FILTERED);
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    if (!matcher)
        return;
    ARRAY_FREE(matcher->ends);
    ARRAY_FREE(matcher->free_ends);
    map_free(&matcher->open[0]);
    map_free(&matcher->open[1]);
    map_free(&matcher->early);
    map_free(&matcher->channels);
    free(matcher->is_whole);
    free(matcher);
}

size_t matcher_unpaired(const struct matcher *matcher)
{
    return matcher->ends.count - matcher->free_ends.count;
}

static void keep_end(struct matcher *matcher, struct map *map, uint64_t key, struct message_end end)
{
    uint64_t index = map_get(map, key);
    if (!index && matcher->free_ends.count)
        index = matcher->free_ends.items[--matcher->free_ends.count] + 1;
    if (!index)
        index = matcher->ends.count + 1;
    *ARRAY_AT(matcher->ends, index - 1) = end;
    map_put(map, key, index);
}

static bool take_end(struct matcher *matcher, struct map *map, uint64_t key,
                     struct message_end *end)
{
    uint64_t index = map_take(map, key);
    if (index) {
        *end = matcher->ends.items[index - 1];
        *ARRAY_ADD(matcher->free_ends) = index - 1;
    }
    return index;
}

bool matcher_add(struct matcher *matcher, uint32_t stream, const struct event *event,
                 struct message *message)
{
    uint32_t process = matcher->trace->streams.items[stream].process;
    struct message_end end = {event->begin, event->end, stream, event->site}, other;
    uint64_t request = (uint64_t)process << 32 | event->request;
    bool is_send = event->kind == EVENT_SEND;
    if (event->kind == EVENT_GAP)
        matcher->is_whole[process] = false;
    if (event->peer < 0)
        return false;
    if (event->kind == EVENT_RECV_EARLY)
        keep_end(matcher, &matcher->early, request, end);
    if (!is_send && event->kind != EVENT_RECV &&
        (event->kind != EVENT_RECV_NUMBER || !take_end(matcher, &matcher->early, request, &end)))
        return false;

    uint32_t peer = (uint32_t)event->peer;
    struct message_key key = {event->comm, is_send ? process : peer, is_send ? peer : process,
                              event->tag, event->number};
    if (key.number == UNNUMBERED) {
        if (!matcher->is_whole[process])
            return false;
        uint64_t channel = message_key_hash(&key) + is_send;
        key.number = (uint32_t)map_get(&matcher->channels, channel) + 1;
        map_put(&matcher->channels, channel, key.number);
    }
    uint64_t hash = message_key_hash(&key);
    if (!take_end(matcher, &matcher->open[!is_send], hash, &other)) {
        keep_end(matcher, &matcher->open[is_send], hash, end);
        return false;
    }
    *message = (struct message){is_send ? end : other, is_send ? other : end, event->comm,
                                event->tag, event->bytes};
    return true;
}

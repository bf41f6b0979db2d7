#include "viewer/links.h"

/* How far after a receive its number is looked for, if it was not known at once. */
enum { NUMBER_REACH = 4096 };

static uint32_t late_number(const struct event *events, uint32_t index, uint32_t count)
{
    for (uint32_t at = index + 1; at < MIN(count, index + NUMBER_REACH); at++)
        if (events[at].kind == EVENT_RECV_NUMBER && events[at].request == events[index].request)
            return events[at].number;
    return UNNUMBERED;
}

static struct link *note(struct links *links, const struct model *model, uint32_t stream,
                         const struct excerpt *excerpt, uint32_t at, bool may_add)
{
    const struct event *event = &excerpt->events[at];
    bool sends = event->kind == EVENT_SEND;
    if ((!sends && event->kind != EVENT_RECV && event->kind != EVENT_RECV_EARLY) || event->peer < 0)
        return NULL;
    const struct trace_stream *owner = model_stream(model, stream);
    struct message_key key = {
        .comm = event->comm,
        .sender = sends ? owner->process : (uint32_t)event->peer,
        .receiver = sends ? (uint32_t)event->peer : owner->process,
        .tag = event->tag,
        .number = event->kind == EVENT_RECV_EARLY ? late_number(excerpt->events, at, excerpt->count)
                                                  : event->number,
    };
    uint64_t hash = message_key_hash(&key);
    uint64_t known = map_get(&links->by_key, hash);
    if (key.number == UNNUMBERED || (!known && !may_add))
        return NULL;
    if (!known) {
        *ARRAY_ADD(links->all) = (struct link){.key = key, .bytes = event->bytes};
        map_put(&links->by_key, hash, known = links->all.count);
    }
    struct link *link = &links->all.items[known - 1];
    link->ends[sends ? SENDING : RECEIVING] = (struct link_end){
        true,         stream,    (uint32_t)excerpt->block, excerpt->first + at, event->site,
        event->begin, event->end};
    return link;
}

struct link *links_add(struct links *links, const struct model *model, uint32_t stream,
                       const struct excerpt *excerpt, uint32_t at)
{
    return note(links, model, stream, excerpt, at, true);
}

struct search {
    struct links *links;
    struct model *model;
    struct map searched;
    size_t blocks_left;
};

static void search_block(struct search *search, uint32_t stream, size_t block)
{
    const struct trace_stream *owner = model_stream(search->model, stream);
    uint64_t key = (uint64_t)stream << 32 | (uint32_t)block;
    if (block >= owner->blocks.count || !search->blocks_left || map_get(&search->searched, key))
        return;
    map_put(&search->searched, key, 1);
    search->blocks_left--;
    const struct excerpt *whole =
        excerpt_get(search->model, stream, block, INT64_MIN, INT64_MAX, 1);
    for (uint32_t i = 0; whole && i < whole->count; i++)
        note(search->links, search->model, stream, whole, i, false);
}

static void search_partner(struct search *search, const struct link *link, size_t distance)
{
    bool lacks_send = !link->ends[SENDING].found;
    const struct trace_process *partner =
        &search->model->trace->processes.items[lacks_send ? link->key.sender : link->key.receiver];
    int64_t time = lacks_send ? link->ends[RECEIVING].end : link->ends[SENDING].begin;
    for (uint32_t thread = 0; thread < partner->stream_count; thread++) {
        uint32_t stream = partner->first_stream + thread;
        size_t block = stream_block_at(model_stream(search->model, stream), time);
        search_block(search, stream, lacks_send ? block - distance : block + distance);
        /* A send may end after its receive, and clocks may be a little off. */
        if (distance == 1 && !link->ends[lacks_send ? SENDING : RECEIVING].found)
            search_block(search, stream, lacks_send ? block + 1 : block - 1);
    }
}

void links_complete(struct links *links, struct model *model, size_t reach, size_t most_blocks)
{
    struct search search = {.links = links, .model = model, .blocks_left = most_blocks};
    for (size_t distance = 0; distance <= reach && search.blocks_left; distance++)
        ARRAY_EACH (link, links->all)
            if (link->wanted && !(link->ends[SENDING].found && link->ends[RECEIVING].found))
                search_partner(&search, link, distance);
    map_free(&search.searched);
}

void links_free(struct links *links)
{
    ARRAY_FREE(links->all);
    map_free(&links->by_key);
}

#include "summarizer/analysis/lookahead.h"

#include "summarizer/analysis/feeder.h"

enum { PROBE_REACH = 64, CALL_ROOM = 16 };

void lookahead_open(struct lookahead *ahead, const struct plan *plan, struct cursor *cursor,
                    uint32_t stream)
{
    *ahead = (struct lookahead){.first = 1, .stream = stream, .cursor = cursor, .plan = plan};
    ahead->reader = plan->feeder ? NULL : stream_reader_create(stream, 0);
    ahead->next = ahead->end = ahead->events = allocate(1, sizeof(struct event));
}

void lookahead_close(struct lookahead *ahead)
{
    stream_reader_free(ahead->reader);
    free(ahead->events);
    map_free(&ahead->overflow);
    *ahead = (struct lookahead){0};
}

/* MPI_Isendrecv starts a send and a receive under one request. */
static uint64_t link_key(uint32_t request, bool is_receive)
{
    return 2 * (uint64_t)request + is_receive;
}

static uint64_t start_key(const struct event *start)
{
    return link_key(start->request,
                    start->kind == EVENT_RECV_POST || start->kind == EVENT_RECV_EARLY);
}

/* NULL once the event has been replayed. */
ALWAYS_INLINE struct event *pending_at(struct lookahead *ahead, uint64_t position)
{
    uint64_t next = ahead->first + (uint64_t)(ahead->next - ahead->events);
    return position >= next ? ahead->events + (position - ahead->first) : NULL;
}

ALWAYS_INLINE void add_start(struct lookahead *ahead, const struct event *start)
{
    uint64_t *slot = &ahead->slots[start->request % LINK_SLOTS];
    uint64_t position = ahead->first + (uint64_t)(start - ahead->events);
    const struct event *holder = pending_at(ahead, *slot);
    if (holder && start_key(holder) != start_key(start))
        map_put(&ahead->overflow, start_key(start), position);
    else
        *slot = position;
}

ALWAYS_INLINE struct event *take_start(struct lookahead *ahead, uint32_t request, bool is_receive)
{
    uint64_t *slot = &ahead->slots[request % LINK_SLOTS];
    struct event *start = pending_at(ahead, *slot);
    if (start && start_key(start) == link_key(request, is_receive)) {
        *slot = 0;
        return start;
    }
    if (!ahead->overflow.count)
        return NULL;
    return pending_at(ahead, map_take(&ahead->overflow, link_key(request, is_receive)));
}

ALWAYS_INLINE bool link_completion(struct lookahead *ahead, struct event *end, bool is_receive)
{
    struct event *start = take_start(ahead, end->request, is_receive);
    if (!start || start->kind == EVENT_RECV_EARLY)
        return false;
    start->flags |= EVENT_LINKED;
    start->request = (uint32_t)(end - start);
    return true;
}

static void number_early_receive(struct lookahead *ahead, struct event *numbered)
{
    struct event *early = take_start(ahead, numbered->request, true);
    if (!early || early->kind != EVENT_RECV_EARLY)
        return;
    early->kind = EVENT_RECV;
    early->number = numbered->number;
    numbered->kind = EVENT_CALL;
}

ALWAYS_INLINE void link_event(struct lookahead *ahead, struct event *event)
{
    switch (event->kind) {
    case EVENT_SEND:
    case EVENT_RECV_POST:
    case EVENT_COLLECTIVE:
        add_start(ahead, event);
        break;
    case EVENT_RECV:
        link_completion(ahead, event, true);
        break;
    case EVENT_RECV_EARLY:
        link_completion(ahead, event, true);
        add_start(ahead, event);
        break;
    case EVENT_RECV_NUMBER:
        number_early_receive(ahead, event);
        break;
    case EVENT_DONE:
    case EVENT_CANCELLED:
        if (!link_completion(ahead, event, false))
            link_completion(ahead, event, true);
        break;
    default:
        break;
    }
}

static void make_room(struct lookahead *ahead)
{
    size_t done = (size_t)(ahead->next - ahead->events), left = (size_t)(ahead->end - ahead->next);
    if (done >= left) {
        memmove(ahead->events, ahead->next, left * sizeof(struct event));
        ahead->first += done;
        done = 0;
    }
    if (done + left + ahead->plan->chunk > ahead->capacity) {
        ahead->capacity = MAX(2 * ahead->capacity, ahead->plan->chunk + CALL_ROOM);
        ahead->events = reallocate(ahead->events, ahead->capacity, sizeof(struct event));
    }
    ahead->next = ahead->events + done;
    ahead->end = ahead->next + left;
    if (!left)
        map_free(&ahead->overflow);
}

bool lookahead_extend(struct lookahead *ahead)
{
    if (ahead->has_ended)
        return false;
    make_room(ahead);
    struct event *fresh = ahead->end;
    const struct plan *plan = ahead->plan;
    ahead->end += plan->feeder
                      ? feeder_next(plan->feeder, ahead->stream, ahead->cursor, fresh, plan->chunk)
                      : stream_reader_next(ahead->reader, ahead->cursor, fresh, plan->chunk);
    ahead->has_ended = ahead->end == fresh;
    for (struct event *event = fresh; event < ahead->end; event++) {
        event->flags &= EVENT_CONTINUES | EVENT_CLOSES;
        if (event->request) {
            link_event(ahead, event);
        } else if (UNLIKELY(event->kind == EVENT_GAP)) {
            memset(ahead->slots, 0, sizeof ahead->slots);
            map_free(&ahead->overflow);
        }
    }
    return !ahead->has_ended;
}

struct event *lookahead_find_receive(struct lookahead *ahead, size_t distance)
{
    do {
        struct event *event = ahead->next + distance;
        if (event->flags & EVENT_LINKED)
            event += event->request;
        if (event->kind == EVENT_RECV)
            return event;
        if (event->kind != EVENT_RECV_POST && event->kind != EVENT_RECV_EARLY)
            return NULL;
    } while (ahead->end - ahead->next < ahead->plan->lookahead && lookahead_extend(ahead));
    return NULL;
}

struct event *lookahead_find_probed(struct lookahead *ahead)
{
    for (size_t distance = 1; distance < PROBE_REACH; distance++) {
        if (ahead->next + distance == ahead->end && !lookahead_extend(ahead))
            break;
        const struct event *event = ahead->next + distance;
        if (event->kind == EVENT_GAP)
            break;
        if (event->kind != EVENT_RECV_POST && (event->kind != EVENT_RECV || event->request))
            continue;
        struct event *receive = lookahead_find_receive(ahead, distance);
        const struct event *probe = ahead->next;
        if (receive && receive->comm == probe->comm && receive->peer == probe->peer &&
            receive->tag == probe->tag)
            return receive;
    }
    return NULL;
}

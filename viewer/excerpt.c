#include "viewer/excerpt.h"

enum {
    KEPT_EVENTS = (128 << 20) / sizeof(struct event),
    MOST_EVENTS_EACH = BLOCK_EVENTS / 4,
    SLOTS = 2, /* for each stream, since an interval may lie across two blocks */
};

uint32_t first_event_from(const struct event *events, uint32_t count, int64_t time)
{
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (events[middle].end < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void excerpts_forget(struct model *model)
{
    for (size_t slot = 0; model->excerpts && slot < model->trace->streams.count * SLOTS; slot++)
        free(model->excerpts[slot]);
    free(model->excerpts);
    model->excerpts = NULL;
    model->excerpt_events = 0;
}

static bool covers(const struct excerpt *excerpt, uint32_t block_events, int64_t from, int64_t to)
{
    uint32_t before = first_event_from(excerpt->events, excerpt->count, from);
    uint32_t after = excerpt->count - first_event_from(excerpt->events, excerpt->count, to);
    return (!excerpt->first || before >= EXCERPT_MARGIN) &&
           (excerpt->first + excerpt->count == block_events || after > EXCERPT_MARGIN);
}

static struct excerpt *cut(const struct excerpt *whole, uint32_t first, uint32_t end)
{
    while (first && whole->events[first].flags & EVENT_CONTINUES)
        first--;
    while (end < whole->count && whole->events[end].flags & EVENT_CONTINUES)
        end++;
    struct site_stack stack;
    site_stack_start(&stack, whole);
    for (uint32_t i = 0; i < first; i++)
        site_stack_follow(&stack, &whole->events[i]);
    size_t event_bytes = (end - first) * sizeof *whole->events;
    size_t site_bytes = stack.count * sizeof *stack.sites;
    struct excerpt *part = reallocate(NULL, 1, sizeof *part + event_bytes + site_bytes);
    char *room = (char *)(part + 1);
    *part = (struct excerpt){.block = whole->block,
                             .first = first,
                             .count = end - first,
                             .events = memcpy(room, whole->events + first, event_bytes),
                             .after = first ? whole->events[first - 1].end : 0,
                             .open_count = stack.count,
                             .open_sites = memcpy(room + event_bytes, stack.sites, site_bytes)};
    return part;
}

static struct excerpt **slot_of(struct model *model, uint32_t stream, size_t block)
{
    if (model->excerpt_events > KEPT_EVENTS + KEPT_EVENTS / 4)
        excerpts_forget(model);
    if (!model->excerpts)
        model->excerpts = allocate(model->trace->streams.count * SLOTS, sizeof(struct excerpt *));
    return &model->excerpts[(size_t)stream * SLOTS + block % SLOTS];
}

static void replace(struct model *model, struct excerpt **slot, struct excerpt *excerpt)
{
    model->excerpt_events += (size_t)(excerpt ? excerpt->count : 0) - (*slot ? (*slot)->count : 0);
    free(*slot);
    *slot = excerpt;
}

const struct excerpt *excerpt_get(struct model *model, uint32_t stream, size_t block, int64_t from,
                                  int64_t to, size_t sharers)
{
    uint32_t count = model_stream(model, stream)->blocks.items[block].events;
    struct excerpt **slot = slot_of(model, stream, block);
    if (*slot && (*slot)->block == block && covers(*slot, count, from, to))
        return *slot;

    static struct excerpt whole;
    const struct outline *outline = model_outline(model, stream, block);
    whole = (struct excerpt){.block = block,
                             .count = count,
                             .events = cursor_events(model->cursor, stream, block),
                             .open_count = outline->open_count,
                             .open_sites = outline->open_sites};
    if (!whole.events)
        return NULL;
    uint32_t first = first_event_from(whole.events, count, from);
    uint32_t end = first_event_from(whole.events, count, to);
    uint32_t room = (uint32_t)MIN(KEPT_EVENTS / MAX(sharers, 1), MOST_EVENTS_EACH);
    if (end - first + 2 * (EXCERPT_MARGIN + 1) > room || end - first == count)
        return &whole;
    uint32_t margin = (room - (end - first)) / 2;
    struct excerpt **other = &model->excerpts[(size_t)stream * SLOTS + (block + 1) % SLOTS];
    if (*other && first >= margin && end + margin <= count)
        replace(model, other, NULL);
    replace(model, slot, cut(&whole, first - MIN(first, margin), MIN(count, end + margin)));
    return *slot;
}

#include "viewer/charts/arrows.h"

enum {
    MOST_MESSAGES = 1500,
    MOST_MEMBERS = 3000,
    MOST_SEARCHED_BLOCKS = 32,
};

static bool peer_is_shown(const struct query *query, int32_t peer)
{
    if (peer < 0)
        return false;
    const struct trace_process *process = &query->model->trace->processes.items[peer];
    for (uint32_t thread = 0; thread < process->stream_count; thread++)
        if (query->row_of_stream[process->first_stream + thread] != NO_ROW)
            return true;
    return false;
}

void arrows_add_block(struct arrows *arrows, const struct lane *lane, const struct excerpt *excerpt)
{
    const struct query *query = arrows->query;
    const struct event *events = excerpt->events;
    uint32_t count = excerpt->count;
    /* Most other ends lie just outside the interval. */
    uint32_t first = first_event_from(events, count, query->from);
    uint32_t end = MIN(count, first_event_from(events, count, query->to) + EXCERPT_MARGIN);
    for (uint32_t i = first - MIN(first, EXCERPT_MARGIN); i < end; i++) {
        if (arrows->too_many_messages && arrows->too_many_collectives)
            return;
        const struct event *event = &events[i];
        if (query->filters_events && !query_admits_event(query, event))
            continue;
        bool shown = i >= first && event->begin < query->to &&
                     query->site_activity[event->site] != ACTIVITY_FILTERED;
        if (event->kind == EVENT_COLLECTIVE) {
            if (shown && event->number != UNNUMBERED && !arrows->too_many_collectives)
                *ARRAY_ADD(arrows->members) = (struct member){event->comm, event->number, lane->row,
                                                              event->begin, event->end};
            arrows->too_many_collectives |= arrows->members.count > MOST_MEMBERS;
        } else if (!arrows->too_many_messages && peer_is_shown(query, event->peer)) {
            struct link *link = links_add(&arrows->links, query->model, lane->stream, excerpt, i);
            if (link && shown && !link->wanted) {
                link->wanted = true;
                arrows->too_many_messages = ++arrows->wanted > MOST_MESSAGES;
            }
        }
    }
}

void arrows_complete(struct arrows *arrows)
{
    if (!arrows->too_many_messages)
        links_complete(&arrows->links, arrows->query->model, 4, MOST_SEARCHED_BLOCKS);
}

static json_t *describe_messages(const struct arrows *arrows)
{
    const struct query *query = arrows->query;
    json_t *messages = json_array();
    ARRAY_EACH (link, arrows->links.all) {
        const struct link_end *send = &link->ends[SENDING], *receive = &link->ends[RECEIVING];
        if (!send->found || !receive->found || send->begin >= query->to ||
            receive->end < query->from ||
            (query->site_activity[send->site] == ACTIVITY_FILTERED &&
             query->site_activity[receive->site] == ACTIVITY_FILTERED))
            continue;
        int32_t from_row = query->row_of_stream[send->stream];
        int32_t to_row = query->row_of_stream[receive->stream];
        if (from_row != NO_ROW && to_row != NO_ROW && from_row != to_row)
            json_array_append_new(
                messages,
                json_pack("[iIiIIio]", from_row, (json_int_t)send->begin, to_row,
                          (json_int_t)receive->end, (json_int_t)link->bytes, link->key.tag,
                          json_sprintf("%u.%u.%u", send->stream, send->block, send->index)));
    }
    return messages;
}

static int by_operation(const void *a, const void *b)
{
    const struct member *left = a, *right = b;
    return COMPARE(left->comm, right->comm)
               ?: COMPARE(left->number, right->number) ?: COMPARE(left->row, right->row);
}

static json_t *describe_collectives(struct arrows *arrows)
{
    json_t *operations = json_array();
    json_t *members = NULL;
    ARRAY_SORT(arrows->members, by_operation);
    ARRAY_EACH (member, arrows->members) {
        if (!members || member->comm != member[-1].comm || member->number != member[-1].number)
            json_array_append_new(operations, members = json_array());
        json_array_append_new(members, json_integer(member->row));
        json_array_append_new(members, json_integer(member->begin));
        json_array_append_new(members, json_integer(member->end));
    }
    return operations;
}

void arrows_describe(struct arrows *arrows, json_t *answer)
{
    json_object_set_new(answer, "messages",
                        arrows->too_many_messages ? json_null() : describe_messages(arrows));
    json_object_set_new(answer, "collectives",
                        arrows->too_many_collectives ? json_null() : describe_collectives(arrows));
}

void arrows_free(struct arrows *arrows)
{
    links_free(&arrows->links);
    ARRAY_FREE(arrows->members);
}

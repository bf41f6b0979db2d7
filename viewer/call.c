#include "viewer/call.h"

#include "summarizer/report/report.h"
#include "viewer/links.h"
#include "viewer/pieces.h"

enum { LISTED_EVENTS = 64, SOURCE_REACH = 40, PARTNER_REACH = 64, PARTNER_BLOCKS = 256 };

/* Picks the piece with the least cost. */
struct choice {
    int64_t time, slack;
    bool by_index, wants_code;
    int64_t index, step;

    int64_t cost;
    struct piece piece;
    uint32_t outer[STACK_LIMIT];
};

static int64_t cost_of(const struct choice *choice, const struct piece *piece)
{
    bool is_call = piece->kind == PIECE_CALL;
    if (piece->kind == PIECE_ABSENT || (!is_call && piece->share < 1))
        return INT64_MAX;
    if (!choice->by_index) {
        int64_t distance = MAX(MAX(piece->begin - choice->time, choice->time - piece->end), 0);
        if (is_call)
            return distance <= choice->slack ? distance : INT64_MAX;
        return distance ? INT64_MAX : choice->slack + 1;
    }
    int64_t ahead = (int64_t)piece->index - choice->index;
    if (!choice->step)
        return is_call != choice->wants_code && ahead <= 0 && -ahead < MAX(piece->event_count, 1)
                   ? 0
                   : INT64_MAX;
    /* Code has the index of the call after it. */
    ahead = ahead * choice->step + (choice->wants_code && choice->step > 0);
    return is_call && ahead > 0 ? ahead : INT64_MAX;
}

static void consider(const struct piece *piece, void *context)
{
    struct choice *choice = context;
    int64_t cost = cost_of(choice, piece);
    if (cost >= choice->cost)
        return;
    choice->cost = cost;
    choice->piece = *piece;
    for (uint32_t i = 0; i < piece->depth; i++)
        choice->outer[i] = piece->outer[i];
}

static json_t *describe_peer(const struct model *model, int32_t peer)
{
    if (peer >= 0)
        return json_string(rank_name(model->trace, peer).text);
    return peer == PEER_NONE ? json_null() : json_string(peer == PEER_ANY ? "any" : "not traced");
}

static json_t *describe_arguments(const struct model *model, const struct event *event)
{
    static const char *const kinds[EVENT_KINDS] = {
        [EVENT_SEND] = "send",    [EVENT_RECV_POST] = "post",
        [EVENT_RECV] = "receive", [EVENT_RECV_EARLY] = "receive",
        [EVENT_PROBE] = "probe",  [EVENT_COLLECTIVE] = "collective",
        [EVENT_DONE] = "done",    [EVENT_CANCELLED] = "cancelled",
        [EVENT_PUT] = "put",      [EVENT_GET] = "get",
        [EVENT_READ] = "read",    [EVENT_WRITE] = "write",
    };
    if (!kinds[event->kind])
        return NULL;
    return json_pack("{sssososisIsI}", "kind", kinds[event->kind], "comm",
                     event->comm ? model_describe_comm(model, event->comm) : json_null(), "peer",
                     describe_peer(model, event->peer), "tag", event->tag, "bytes",
                     (json_int_t)event->bytes, "request", (json_int_t)event->request);
}

static json_t *describe_partner(struct model *model, const struct link_end *end)
{
    return json_pack("{sosisosIsIso}", "id",
                     json_sprintf("%u.%u.%u", end->stream, end->block, end->index), "stream",
                     end->stream, "thread", model_stream_label(model, end->stream), "begin",
                     (json_int_t)end->begin, "end", (json_int_t)end->end, "site",
                     model_describe_site(model, end->site));
}

/* Afterwards the piece's events are gone, since looking for partners decodes other blocks. */
static json_t *describe_events(struct model *model, uint32_t stream, size_t block,
                               const struct piece *piece)
{
    json_t *list = json_array();
    struct links links = {0};
    const struct excerpt rest = {.block = block,
                                 .first = piece->index,
                                 .events = piece->events,
                                 .count = model_stream(model, stream)->blocks.items[block].events -
                                          piece->index};
    struct {
        json_t *arguments;
        size_t link;
        int other_end;
    } messages[LISTED_EVENTS];
    size_t count = 0;
    for (uint32_t i = 0; i < MIN(piece->event_count, LISTED_EVENTS); i++) {
        const struct event *event = &piece->events[i];
        json_t *arguments = describe_arguments(model, event);
        if (!arguments)
            continue;
        json_array_append_new(list, arguments);
        struct link *link = links_add(&links, model, stream, &rest, i);
        if (!link)
            continue;
        link->wanted = true;
        messages[count].arguments = arguments;
        messages[count].link = (size_t)(link - links.all.items);
        messages[count++].other_end = event->kind == EVENT_SEND ? RECEIVING : SENDING;
    }
    links_complete(&links, model, PARTNER_REACH, PARTNER_BLOCKS);
    for (size_t i = 0; i < count; i++) {
        const struct link_end *end = &links.all.items[messages[i].link].ends[messages[i].other_end];
        if (end->found)
            json_object_set_new(messages[i].arguments, "partner", describe_partner(model, end));
    }
    links_free(&links);
    return list;
}

/* What an unfinished call is waiting for. */
static json_t *describe_awaited(const struct model *model, uint32_t stream)
{
    json_t *list = json_array();
    ARRAY_EACH (awaited, model_stream(model, stream)->awaited) {
        struct event event = {.kind = (uint8_t)awaited->kind,
                              .comm = awaited->comm,
                              .peer = awaited->peer,
                              .tag = awaited->tag};
        json_t *arguments = event.kind < EVENT_KINDS ? describe_arguments(model, &event) : NULL;
        json_object_del(arguments, "bytes");
        json_array_append_new(list, arguments);
    }
    return list;
}

static json_t *describe_source(struct model *model, uint32_t site)
{
    json_t *description = model_describe_site(model, site);
    json_object_set_new(
        description, "source",
        describe_location(model->symbols, symbols_site(model->symbols, site), SOURCE_REACH));
    return description;
}

/* The calls to either side of a stretch of code. */
static void add_neighbours(struct model *model, uint32_t stream, size_t block,
                           const struct piece *piece, json_t *answer)
{
    const struct event *events = piece->events ? piece->events - piece->index : NULL;
    uint32_t before = piece->index;
    if (events && events[before].kind != EVENT_COUNTER)
        json_object_set_new(answer, "before", describe_source(model, events[before].site));
    if (!before && block) {
        events = cursor_events(model->cursor, stream, block - 1);
        before = model_stream(model, stream)->blocks.items[block - 1].events;
    }
    while (events && before && events[before - 1].kind == EVENT_COUNTER)
        before--;
    if (events && before && events[before - 1].site)
        json_object_set_new(answer, "after", describe_source(model, events[before - 1].site));
}

static json_t *describe_choice(struct model *model, uint32_t stream, size_t block,
                               const struct choice *choice)
{
    const struct piece *piece = &choice->piece;
    const struct trace *trace = model->trace;
    uint32_t node = trace->processes.items[model_stream(model, stream)->process].node;
    bool is_call = piece->kind == PIECE_CALL;
    json_t *regions = json_array();
    for (uint32_t i = 0; i < piece->depth; i++)
        json_array_append_new(regions,
                              summary_text(model->names.items[model->site_name[choice->outer[i]]]));
    const char *kind = piece->kind == PIECE_MISSING ? "missing"
                       : !is_call                   ? "code"
                       : piece->events              ? "call"
                                                    : "unfinished";
    json_t *answer = json_pack(
        "{sosssisososIsIsIsfsososi}", "id",
        json_sprintf("%u.%zu.%u%s", stream, block, piece->index, is_call ? "" : "c"), "kind", kind,
        "stream", stream, "thread", model_stream_label(model, stream), "host",
        summary_text(trace->nodes.items[node].host), "begin", (json_int_t)piece->begin, "end",
        (json_int_t)piece->end, "calls", (json_int_t)piece->calls, "share", piece->share, "site",
        describe_source(model, piece->site), "regions", regions, "unlisted",
        piece->event_count - MIN(piece->event_count, LISTED_EVENTS));
    if (piece->kind == PIECE_CODE)
        add_neighbours(model, stream, block, piece, answer);
    json_object_set_new(answer, "events",
                        !is_call        ? json_array()
                        : piece->events ? describe_events(model, stream, block, piece)
                                        : describe_awaited(model, stream));
    return answer;
}

/* "STREAM.BLOCK.INDEX", with a "c" after it for the code before that event. */
static bool read_id(const char *id, uint64_t numbers[3], bool *is_code)
{
    char *end = NULL;
    for (int i = 0; i < 3; i++, id = end + 1) {
        numbers[i] = strtoull(id, &end, 10);
        if (end == id || numbers[i] > UINT32_MAX || (i < 2 && *end != '.'))
            return false;
    }
    *is_code = *end == 'c';
    return true;
}

json_t *call_answer(struct model *model, const json_t *parameters, struct failure *why)
{
    struct choice choice = {
        .time = parameter_number(parameters, "time", 0, model->begin - 1, model->end + 1),
        .slack = parameter_number(parameters, "slack", 0, 0, model->end - model->begin),
        .step = parameter_number(parameters, "step", 0, -1, 1),
        .cost = INT64_MAX,
    };
    uint64_t id[3] = {0};
    choice.by_index = read_id(parameter(parameters, "id"), id, &choice.wants_code);
    choice.index = (int64_t)id[2];
    uint32_t stream = (uint32_t)(choice.by_index ? (int64_t)id[0]
                                                 : parameter_number(parameters, "stream",
                                                                    UINT32_MAX, 0, UINT32_MAX));
    if (stream >= model->trace->streams.count) {
        fail(why, "The trace has no such thread");
        return NULL;
    }
    const struct query everything = {
        .model = model, .from = INT64_MIN, .to = INT64_MAX, .site_activity = model->site_activity};
    const struct trace_stream *owner = model_stream(model, stream);
    for (size_t block = choice.by_index ? id[1] : stream_block_at(owner, choice.time);
         block <= owner->blocks.count; block += (size_t)choice.step) {
        visit_pieces(&everything, stream, block, consider, &choice);
        if (choice.cost < INT64_MAX)
            return describe_choice(model, stream, block, &choice);
        if (!choice.step || !choice.by_index)
            break;
        choice.index = choice.step > 0 ? -1 : BLOCK_EVENTS;
    }
    fail(why, "There is no call there");
    return NULL;
}

json_t *source_answer(struct model *model, const json_t *parameters, struct failure *why)
{
    int64_t site = parameter_number(parameters, "site", -1, -1, UINT32_MAX);
    if (site >= 0 && (size_t)site < model->trace->sites.count)
        return describe_source(model, (uint32_t)site);
    fail(why, "The trace has no such call site");
    return NULL;
}

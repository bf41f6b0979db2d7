/* The message matrix, message sizes and the collective profile. A message counts where it is sent.
 * A call's time is cut to the interval, and shared evenly by the messages that it handled. */
#include "viewer/pieces.h"
#include "viewer/scan.h"

#include <math.h>

struct tally {
    uint64_t count, bytes;
    double ns;         /* in the sending call, or in the collective */
    double receive_ns; /* in the call that completed the receive */
};

struct traffic {
    const struct query *query;
    uint32_t row;         /* of the thread in hand */
    struct tally *matrix; /* [sender's row][receiver's row] */
    struct size_total sizes[SIZE_CLASSES];
    struct tally *collectives[FUNCTION_COUNT]; /* each by row */
};

static struct tally *tally_of(struct traffic *traffic, const struct event *event)
{
    const struct query *query = traffic->query;
    const struct trace *trace = query->model->trace;
    if (event->kind == EVENT_COLLECTIVE) {
        struct tally **rows = &traffic->collectives[trace->sites.items[event->site].function];
        if (!*rows)
            *rows = allocate(query->rows.count, sizeof **rows);
        return *rows + traffic->row;
    }
    bool sends = event->kind == EVENT_SEND;
    if ((!sends && event->kind != EVENT_RECV && event->kind != EVENT_RECV_EARLY) ||
        event->peer < 0 || !trace->processes.items[event->peer].stream_count)
        return NULL;
    int32_t peer = query->row_of_stream[trace->processes.items[event->peer].first_stream];
    if (peer == NO_ROW)
        return NULL;
    return &traffic->matrix[sends ? traffic->row * query->rows.count + (size_t)peer
                                  : (size_t)peer * query->rows.count + traffic->row];
}

ALWAYS_INLINE void add_piece(const struct piece *piece, void *context)
{
    struct traffic *traffic = context;
    const struct query *query = traffic->query;
    if (piece->kind != PIECE_CALL || piece->activity == ACTIVITY_FILTERED || !piece->event_count)
        return;
    const struct event *first = piece->events;
    const struct event *end = first + piece->event_count;
    unsigned sharers = 0;
    for (const struct event *event = first; event < end; event++)
        sharers += event->kind == EVENT_SEND || event->kind == EVENT_RECV ||
                   event->kind == EVENT_RECV_EARLY || event->kind == EVENT_COLLECTIVE;
    if (!sharers)
        return;
    double ns = (double)query_overlap(query, piece->begin, piece->end) / sharers;
    for (const struct event *event = first; event < end; event++) {
        if (query->filters_events && !query_admits_event(query, event))
            continue;
        struct tally *tally = tally_of(traffic, event);
        if (!tally)
            continue;
        bool receives = event->kind != EVENT_SEND && event->kind != EVENT_COLLECTIVE;
        *(receives ? &tally->receive_ns : &tally->ns) += ns;
        if (receives || !query_holds(query, event->begin))
            continue;
        tally->count++;
        tally->bytes += event->bytes;
        if (event->kind == EVENT_SEND) {
            traffic->sizes[size_class(event->bytes)].messages++;
            traffic->sizes[size_class(event->bytes)].bytes += event->bytes;
        }
    }
}

static void visit_block(void *state, const struct lane *lane, size_t block)
{
    struct traffic *traffic = state;
    traffic->row = lane->row;
    visit_pieces(traffic->query, lane->stream, block, add_piece, traffic);
}

static void *create(const struct query *query, const json_t *parameters, uint64_t events)
{
    (void)parameters, (void)events;
    struct traffic *traffic = allocate(1, sizeof *traffic);
    traffic->query = query;
    traffic->matrix = allocate(query->rows.count * query->rows.count, sizeof *traffic->matrix);
    return traffic;
}

/* [[index, count, bytes, ns, receive ns]] of those that are not empty. */
static json_t *describe_tallies(const struct tally *tallies, size_t count)
{
    json_t *list = json_array();
    for (const struct tally *tally = tallies; tally < tallies + count; tally++)
        if (tally->count || tally->ns >= 1 || tally->receive_ns >= 1)
            json_array_append_new(list,
                                  json_pack("[IIIII]", (json_int_t)(tally - tallies),
                                            (json_int_t)tally->count, (json_int_t)tally->bytes,
                                            llround(tally->ns), llround(tally->receive_ns)));
    return list;
}

static void describe(void *state, json_t *answer)
{
    const struct traffic *traffic = state;
    size_t side = traffic->query->rows.count;
    json_t *sizes = json_array();
    for (const struct size_total *size = traffic->sizes; size < traffic->sizes + SIZE_CLASSES;
         size++)
        json_array_append_new(
            sizes, json_pack("[II]", (json_int_t)size->messages, (json_int_t)size->bytes));
    json_t *collectives = json_array();
    for (size_t function = 0; function < FUNCTION_COUNT; function++)
        if (traffic->collectives[function])
            json_array_append_new(
                collectives, json_pack("{ssso}", "name", function_table[function].name, "rows",
                                       describe_tallies(traffic->collectives[function], side)));
    json_object_update_new(answer, json_pack("{sososo}", "matrix",
                                             describe_tallies(traffic->matrix, side * side),
                                             "sizes", sizes, "collectives", collectives));
}

static void destroy(void *state)
{
    struct traffic *traffic = state;
    for (size_t function = 0; function < FUNCTION_COUNT; function++)
        free(traffic->collectives[function]);
    free(traffic->matrix);
    free(traffic);
}

const struct chart traffic_chart = {.name = "traffic",
                                    .rows_first = true,
                                    .whole_ranks = true,
                                    .create = create,
                                    .visit = visit_block,
                                    .answer = describe,
                                    .destroy = destroy};

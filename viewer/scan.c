#include "viewer/scan.h"

/* Each chart has its own share, so that zooming one never loses a long scan for another. */
enum { KEPT_FOR_A_CHART = 6, KEPT_SCANS = 4 * KEPT_FOR_A_CHART };

struct scan {
    const struct chart *chart;
    json_t *parameters;
    struct query query;
    void *state;
    ARRAY(uint32_t) order; /* of lanes */
    size_t position, block_offset;
    uint64_t blocks, visited;
    bool finished;
};

/* The latest used comes first. */
static struct scan *scans[KEPT_SCANS];

static void scan_free(struct scan *scan)
{
    if (!scan)
        return;
    if (scan->state)
        scan->chart->destroy(scan->state);
    query_free(&scan->query);
    json_decref(scan->parameters);
    ARRAY_FREE(scan->order);
    free(scan);
}

void scans_forget(const struct model *model)
{
    for (size_t i = 0; i < KEPT_SCANS; i++) {
        if (scans[i] && scans[i]->query.model == model) {
            scan_free(scans[i]);
            scans[i] = NULL;
        }
    }
}

struct block_range {
    size_t first, last;
};

static struct block_range touched_blocks(const struct scan *scan, const struct lane *lane)
{
    const struct trace_stream *stream = model_stream(scan->query.model, lane->stream);
    return (struct block_range){stream_block_at(stream, scan->query.from),
                                stream_block_at(stream, scan->query.to)};
}

static void order_lanes(struct scan *scan)
{
    const struct query *query = &scan->query;
    for (uint32_t turn = 0; scan->order.count < query->lanes.count; turn++) {
        if (!scan->chart->rows_first) {
            *ARRAY_ADD(scan->order) = turn;
            continue;
        }
        ARRAY_EACH (row, query->rows)
            if (turn < row->lane_count)
                *ARRAY_ADD(scan->order) = row->first_lane + turn;
    }
}

static struct scan *scan_create(const struct chart *chart, struct model *model,
                                const json_t *parameters, struct failure *why)
{
    struct scan *scan = allocate(1, sizeof *scan);
    scan->chart = chart;
    scan->parameters = json_deep_copy(parameters);
    json_t *meant = json_deep_copy(parameters);
    if (chart->whole_ranks && strcmp(parameter(parameters, "by"), "node") != 0)
        json_object_set_new(meant, "by", json_string("rank"));
    bool sound = query_read(&scan->query, model, meant, why);
    json_decref(meant);
    if (!sound) {
        scan_free(scan);
        return NULL;
    }
    order_lanes(scan);
    uint64_t events = 0;
    ARRAY_EACH (lane, scan->query.lanes) {
        const struct trace_stream *stream = model_stream(model, lane->stream);
        struct block_range range = touched_blocks(scan, lane);
        scan->blocks += range.last - range.first + 1;
        for (size_t block = range.first; block <= range.last && block < stream->blocks.count;
             block++)
            events += stream->blocks.items[block].events;
    }
    scan->state = chart->create(&scan->query, parameters, events);
    return scan;
}

static size_t place_for(const struct chart *chart)
{
    size_t place = KEPT_SCANS - 1;
    for (size_t at = 0, alike = 0; at < KEPT_SCANS; at++) {
        if (!scans[at])
            place = at;
        else if (scans[at]->chart == chart && ++alike == KEPT_FOR_A_CHART)
            return at;
    }
    return place;
}

static struct scan *scan_find(const struct chart *chart, struct model *model,
                              const json_t *parameters, struct failure *why)
{
    size_t at = 0;
    while (at < KEPT_SCANS &&
           !(scans[at] && scans[at]->chart == chart && scans[at]->query.model == model &&
             json_equal(scans[at]->parameters, parameters)))
        at++;
    struct scan *scan = at < KEPT_SCANS ? scans[at] : scan_create(chart, model, parameters, why);
    if (!scan)
        return NULL;
    if (at == KEPT_SCANS)
        scan_free(scans[at = place_for(chart)]);
    memmove(scans + 1, scans, at * sizeof *scans);
    return scans[0] = scan;
}

static void scan_step(struct scan *scan)
{
    const struct lane *lane = &scan->query.lanes.items[scan->order.items[scan->position]];
    struct block_range range = touched_blocks(scan, lane);
    size_t block = range.first + scan->block_offset++;
    scan->chart->visit(scan->state, lane, block);
    scan->visited++;
    if (block < range.last)
        return;
    scan->block_offset = 0;
    if (++scan->position < scan->order.count)
        return;
    if (scan->chart->finish)
        scan->chart->finish(scan->state);
    scan->finished = true;
}

json_t *scan_answer(const struct chart *chart, struct model *model, const json_t *parameters,
                    int64_t budget_ns, bool brief, struct failure *why)
{
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + budget_ns;
    struct scan *scan = scan_find(chart, model, parameters, why);
    if (!scan)
        return NULL;
    while (!scan->finished) {
        scan_step(scan);
        if (clock_ns(CLOCK_MONOTONIC) >= deadline)
            break;
    }
    json_t *answer = json_pack(
        "{sfsIsI}", "done", scan->finished ? 1 : (double)scan->visited / (double)scan->blocks,
        "from", (json_int_t)scan->query.from, "to", (json_int_t)scan->query.to);
    if (brief && !scan->finished)
        return answer;
    query_describe_rows(&scan->query, answer);
    chart->answer(scan->state, answer);
    return answer;
}

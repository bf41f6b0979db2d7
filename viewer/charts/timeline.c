/* The event timeline, and how many threads do what.
 *
 * Each row is first sketched from a few overviews of one thread. The scan then paints every block:
 * from its overview where that is as fine as the screen, and else from its events. With `strip`,
 * only the counts are wanted, and overviews always do. */
#include "summarizer/report/report.h"
#include "viewer/charts/arrows.h"
#include "viewer/charts/raster.h"
#include "viewer/pieces.h"
#include "viewer/scan.h"

enum {
    IN_FULL_EVENTS = 16000000, /* so few are decoded even where the overviews would do */
    HUGE_EVENTS = 100000000,
    WIDEST_SLICE_COLUMNS = 3,
    WIDEST_HUGE_SLICE_COLUMNS = 12,
    SKETCHED_BLOCKS = 1024,
    MOST_LABELLED_ROWS = 64,
    NARROWEST_LABELLED_COLUMNS = 12,
    MOST_LANES_WITH_ARROWS = 256,
};

struct label {
    uint32_t row, site;
    int64_t begin, end;
};

struct timeline {
    const struct query *query;
    struct raster rough, fine;
    bool strip, in_full, finished;
    int64_t widest_slice_ns;
    struct arrows arrows;
    ARRAY(struct label) labels;
};

struct brush {
    struct timeline *timeline;
    const struct raster *raster;
    uint32_t row;
    double narrowest_labelled;
};

ALWAYS_INLINE void paint_piece(const struct piece *piece, void *context)
{
    const struct brush *brush = context;
    double left = query_column(brush->raster->query, piece->begin);
    double right = query_column(brush->raster->query, piece->end);
    line_paint(raster_line(brush->raster, brush->row, piece->activity), left, right, piece->share);
    if (UNLIKELY(right - left >= brush->narrowest_labelled) && piece->activity < ACTIVITY_MISSING &&
        (piece->kind == PIECE_CALL || piece->share == 1))
        *ARRAY_ADD(brush->timeline->labels) =
            (struct label){brush->row, piece->site, piece->begin, piece->end};
}

static bool outline_suffices(const struct timeline *timeline, uint32_t stream, size_t block)
{
    const struct query *query = timeline->query;
    if (timeline->in_full || block_is_tail(query->model, stream, block))
        return false;
    const struct outline *outline = model_outline(query->model, stream, block);
    if (outline->has_gap || outline->damaged || outline->only_counts ||
        (outline->has_regions && query->filters_functions))
        return false;
    int64_t begin = block_start(query->model, stream, block);
    for (uint32_t i = 0; !timeline->strip && i < outline->slice_count;
         begin = outline->slices[i++].end)
        if (outline->slices[i].end - begin > timeline->widest_slice_ns &&
            query_overlap(query, begin, outline->slices[i].end))
            return false;
    return true;
}

static void paint_outline(const struct raster *raster, const struct lane *lane, size_t block)
{
    struct model *model = raster->query->model;
    int64_t begin = block_start(model, lane->stream, block);
    if (!block)
        raster_paint(raster, lane->row, ACTIVITY_ABSENT, INT64_MIN, begin, 1);
    raster_paint_outline(raster, lane->row, model_outline(model, lane->stream, block), begin);
}

/* Of many blocks, a few stand for their neighbours too. */
static void sketch_row(struct timeline *timeline, const struct row *row)
{
    const struct query *query = timeline->query;
    const struct lane *lane = &query->lanes.items[row->first_lane];
    const struct trace_stream *stream = model_stream(query->model, lane->stream);
    size_t first = stream_block_at(stream, query->from);
    size_t end = MIN(stream_block_at(stream, query->to) + 1, stream->blocks.count);
    size_t stride = 1 + (end - first) / MAX(SKETCHED_BLOCKS / query->rows.count, 16);
    for (size_t block = first; block < end; block += stride) {
        const struct trace_block *sampled = &stream->blocks.items[block];
        if (sampled->gap_before)
            continue;
        paint_outline(&timeline->rough, lane, block);
        raster_extend(&timeline->rough, lane->row, sampled->end,
                      stream->blocks.items[MIN(block + stride, end) - 1].end);
    }
}

static void visit_block(void *state, const struct lane *lane, size_t block)
{
    struct timeline *timeline = state;
    const struct query *query = timeline->query;
    if (outline_suffices(timeline, lane->stream, block)) {
        timeline->arrows.too_many_messages = timeline->arrows.too_many_collectives = true;
        paint_outline(&timeline->fine, lane, block);
        return;
    }
    bool labelled = !timeline->strip && query->rows.count <= MOST_LABELLED_ROWS &&
                    query->rows.items[lane->row].lane_count == 1;
    struct brush brush = {timeline, &timeline->fine, lane->row,
                          labelled ? NARROWEST_LABELLED_COLUMNS : INFINITY};
    const struct excerpt *excerpt = visit_pieces(query, lane->stream, block, paint_piece, &brush);
    if (excerpt)
        arrows_add_block(&timeline->arrows, lane, excerpt);
}

static void finish(void *state)
{
    struct timeline *timeline = state;
    arrows_complete(&timeline->arrows);
    timeline->finished = true;
}

static void *create(const struct query *query, const json_t *parameters, uint64_t events)
{
    struct timeline *timeline = allocate(1, sizeof *timeline);
    timeline->query = timeline->arrows.query = query;
    timeline->rough = raster_create(query);
    timeline->fine = raster_create(query);
    timeline->strip = *parameter(parameters, "strip");
    timeline->in_full = events <= IN_FULL_EVENTS || query->filters_events;
    timeline->widest_slice_ns =
        (int64_t)((events > HUGE_EVENTS ? WIDEST_HUGE_SLICE_COLUMNS : WIDEST_SLICE_COLUMNS) /
                  query->columns_per_ns);
    for (size_t row = 0; row < query->rows.count && !query->filters_events; row++)
        sketch_row(timeline, &query->rows.items[row]);
    timeline->arrows.too_many_messages = timeline->arrows.too_many_collectives =
        timeline->strip || query->lanes.count > MOST_LANES_WITH_ARROWS;
    return timeline;
}

/* labels: [[row, begin, end, name, activity]], with the names in a list of their own. */
static void describe_labels(const struct timeline *timeline, json_t *answer)
{
    const struct model *model = timeline->query->model;
    json_t *labels = json_array();
    json_t *names = json_array();
    uint32_t *listed = allocate(model->names.count, sizeof *listed);
    ARRAY_EACH (label, timeline->labels) {
        uint32_t name = model->site_name[label->site];
        if (!listed[name]) {
            json_array_append_new(names, summary_text(model->names.items[name]));
            listed[name] = (uint32_t)json_array_size(names);
        }
        json_array_append_new(labels, json_pack("[iIIii]", label->row, (json_int_t)label->begin,
                                                (json_int_t)label->end, listed[name] - 1,
                                                model->site_activity[label->site]));
    }
    free(listed);
    json_object_set_new(answer, "labels", labels);
    json_object_set_new(answer, "names", names);
}

/* path: [[row, begin, end]], a column or more apart; the row is NO_ROW where it is out of sight. */
static json_t *describe_path(const struct query *query)
{
    json_t *path = json_array();
    double next_column = 0;
    ARRAY_EACH (segment, query->model->path) {
        double right = query_column(query, segment->end);
        if (!query_overlap(query, segment->begin, segment->end) || right < next_column ||
            segment->stream >= query->model->trace->streams.count)
            continue;
        next_column = right + 1;
        json_array_append_new(path,
                              json_pack("[iII]", query->row_of_stream[segment->stream],
                                        (json_int_t)segment->begin, (json_int_t)segment->end));
    }
    return path;
}

static void describe(void *state, json_t *answer)
{
    struct timeline *timeline = state;
    raster_describe(&timeline->fine, &timeline->rough, !timeline->strip, answer);
    describe_labels(timeline, answer);
    if (!timeline->strip)
        json_object_set_new(answer, "path", describe_path(timeline->query));
    if (timeline->finished)
        arrows_describe(&timeline->arrows, answer);
}

static void destroy(void *state)
{
    struct timeline *timeline = state;
    raster_free(&timeline->rough);
    raster_free(&timeline->fine);
    arrows_free(&timeline->arrows);
    ARRAY_FREE(timeline->labels);
    free(timeline);
}

const struct chart timeline_chart = {.name = "timeline",
                                     .rows_first = true,
                                     .create = create,
                                     .visit = visit_block,
                                     .finish = finish,
                                     .answer = describe,
                                     .destroy = destroy};

/* The event timeline, and how many threads do what.
 *
 * A first pass paints a rough picture from the blocks' overviews. Where those are coarser than the
 * screen, a second decodes the events. With `strip`, only the counts are wanted, and roughly. */
#include "summarizer/report/report.h"
#include "viewer/charts/arrows.h"
#include "viewer/charts/raster.h"
#include "viewer/pieces.h"
#include "viewer/scan.h"

enum {
    AT_ONCE_EVENTS = 1000000,  /* so few are decoded sooner than anyone could see a rough picture */
    IN_FULL_EVENTS = 16000000, /* so few are decoded even where the overviews would do */
    WIDEST_SLICE_COLUMNS = 3,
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
    bool strip, in_full, refining, needs_refining, finished;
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

static bool outline_suffices(const struct query *query, const struct outline *outline,
                             int64_t begin)
{
    if (query->filters_events || outline->has_gap || outline->damaged ||
        (outline->has_regions && query->filters_functions))
        return false;
    int64_t widest = (int64_t)(WIDEST_SLICE_COLUMNS / query->columns_per_ns);
    for (uint32_t i = 0; i < outline->slice_count; begin = outline->slices[i++].end)
        if (outline->slices[i].end - begin > widest &&
            query_overlap(query, begin, outline->slices[i].end))
            return false;
    return true;
}

static void paint_outline(const struct raster *raster, const struct lane *lane, size_t block)
{
    const struct query *query = raster->query;
    const struct trace_block *place =
        &model_stream(query->model, lane->stream)->blocks.items[block];
    int64_t begin = block_start(query->model, lane->stream, block);
    if (!block)
        raster_paint(raster, lane->row, ACTIVITY_ABSENT, INT64_MIN, begin, 1);
    if (place->gap_before && place->begin > begin) {
        raster_paint(raster, lane->row, ACTIVITY_MISSING, begin, place->begin, 1);
        begin = place->begin;
    }
    raster_paint_outline(raster, lane->row, model_outline(query->model, lane->stream, block),
                         begin);
}

static void visit_block(void *state, const struct lane *lane, size_t block)
{
    struct timeline *timeline = state;
    const struct query *query = timeline->query;
    const struct raster *raster = timeline->refining ? &timeline->fine : &timeline->rough;
    bool labelled = !timeline->strip && query->rows.count <= MOST_LABELLED_ROWS &&
                    query->rows.items[lane->row].lane_count == 1 && timeline->refining;
    struct brush brush = {timeline, raster, lane->row,
                          labelled ? NARROWEST_LABELLED_COLUMNS : INFINITY};
    if (!block_is_tail(query->model, lane->stream, block)) {
        const struct outline *outline = model_outline(query->model, lane->stream, block);
        bool suffices =
            !timeline->in_full &&
            (timeline->strip ? !outline->has_gap
                             : outline_suffices(query, outline,
                                                block_start(query->model, lane->stream, block)));
        timeline->needs_refining |= !suffices;
        if (suffices)
            timeline->arrows.too_many_messages = timeline->arrows.too_many_collectives = true;
        if (suffices || !timeline->refining) {
            if (!query->filters_events)
                paint_outline(raster, lane, block);
            return;
        }
    }
    const struct event *events = visit_pieces(query, lane->stream, block, paint_piece, &brush);
    if (events)
        arrows_add_block(&timeline->arrows, lane, block, events);
}

static bool end_pass(void *state)
{
    struct timeline *timeline = state;
    if (!timeline->refining && timeline->needs_refining)
        return timeline->refining = true;
    arrows_complete(&timeline->arrows);
    timeline->finished = true;
    return false;
}

static void *create(const struct query *query, const json_t *parameters, uint64_t events)
{
    struct timeline *timeline = allocate(1, sizeof *timeline);
    timeline->query = timeline->arrows.query = query;
    timeline->rough = raster_create(query);
    timeline->fine = raster_create(query);
    timeline->strip = *parameter(parameters, "strip");
    timeline->in_full = events <= IN_FULL_EVENTS;
    timeline->refining = events <= AT_ONCE_EVENTS || query->filters_events;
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
                                     .end_pass = end_pass,
                                     .answer = describe,
                                     .destroy = destroy};

/* Counters over time: the program's own, whose samples hold until the thread's next, and those of
 * readings.h. Each column gets the least, greatest and mean value over its time and the lanes. */
#include "common/map.h"
#include "summarizer/report/report.h"
#include "viewer/pieces.h"
#include "viewer/readings.h"
#include "viewer/scan.h"

enum { MOST_COUNTERS = 64 };

struct bin {
    double least, most, sum, weight;
};

struct counter {
    const char *name;
    struct bin *bins;
    bool held; /* by the thread in hand: `value`, since `since` */
    double value;
    int64_t since;
};

struct counters {
    const struct query *query;
    ARRAY(struct counter) all;
    bool more;
    const struct lane *lane;
    struct map owners_seen;
};

static void hold_until(const struct query *query, struct counter *counter, int64_t time)
{
    if (!counter->held || time < query->from || counter->since >= query->to)
        return;
    double left = query_column(query, counter->since);
    double right = query_column(query, time);
    for (uint32_t column = (uint32_t)left; column <= right && column < query->columns; column++) {
        struct bin *bin = &counter->bins[column];
        /* A value that is replaced at once still counts among the extremes. */
        double weight = MAX(MIN(right, column + 1) - MAX(left, column), 1e-9);
        bin->least = bin->weight ? MIN(bin->least, counter->value) : counter->value;
        bin->most = bin->weight ? MAX(bin->most, counter->value) : counter->value;
        bin->sum += counter->value * weight;
        bin->weight += weight;
    }
}

static void end_lane(struct counters *counters)
{
    if (!counters->lane)
        return;
    const struct model *model = counters->query->model;
    uint32_t stream = counters->lane->stream;
    int64_t end = block_start(model, stream, model_stream(model, stream)->blocks.count);
    ARRAY_EACH (counter, counters->all) {
        hold_until(counters->query, counter, end);
        counter->held = false;
    }
}

static struct counter *counter_at(struct counters *counters, const char *name)
{
    ARRAY_EACH (counter, counters->all)
        if (counter->name == name)
            return counter;
    counters->more |= counters->all.count == MOST_COUNTERS;
    if (counters->more)
        return NULL;
    struct counter *counter = ARRAY_ADD(counters->all);
    counter->name = name;
    counter->bins = allocate(counters->query->columns, sizeof *counter->bins);
    return counter;
}

static void read_samples(struct counters *counters, uint32_t stream, size_t block)
{
    struct model *model = counters->query->model;
    const struct event *events = cursor_events(model->cursor, stream, block);
    for (uint32_t i = 0; events && i < model_stream(model, stream)->blocks.items[block].events;
         i++) {
        if (events[i].kind != EVENT_COUNTER)
            continue;
        struct counter *counter =
            counter_at(counters, model->names.items[model->site_name[events[i].site]]);
        if (!counter)
            continue;
        hold_until(counters->query, counter, events[i].begin);
        memcpy(&counter->value, &events[i].bytes, sizeof counter->value);
        counter->since = events[i].begin;
        counter->held = isfinite(counter->value);
    }
}

/* The values at the start of a block are in the latest earlier blocks that have samples. */
static void read_earlier_samples(struct counters *counters, uint32_t stream, size_t block)
{
    struct model *model = counters->query->model;
    struct map seen = {0};
    ARRAY(size_t) needed = {0};
    while (block--) {
        const struct outline *outline = model_outline(model, stream, block);
        size_t known = seen.count;
        for (uint32_t i = 0; outline->has_counters && i < outline->site_count; i++)
            if (model->trace->sites.items[outline->sites[i].site].function == FUNCTION_COUNTER)
                map_put(&seen, model->site_name[outline->sites[i].site], 1);
        if (seen.count > known)
            *ARRAY_ADD(needed) = block;
    }
    while (needed.count)
        read_samples(counters, stream, needed.items[--needed.count]);
    ARRAY_FREE(needed);
    map_free(&seen);
}

static void add_readings(struct counters *counters, size_t owner)
{
    const struct readings *readings = counters->query->model->readings;
    if (map_get(&counters->owners_seen, owner))
        return;
    map_put(&counters->owners_seen, owner, 1);
    ARRAY_EACH (reading, readings->by_owner[owner]) {
        const struct counter *counter = counter_at(counters, readings->names.items[reading->name]);
        if (counter)
            hold_until(counters->query,
                       &(struct counter){NULL, counter->bins, true, reading->value, reading->begin},
                       reading->end);
    }
}

static void visit_block(void *state, const struct lane *lane, size_t block)
{
    struct counters *counters = state;
    struct model *model = counters->query->model;
    if (lane != counters->lane) {
        end_lane(counters);
        counters->lane = lane;
        read_earlier_samples(counters, lane->stream, block);
        uint32_t process = model_stream(model, lane->stream)->process;
        add_readings(counters, process);
        add_readings(counters,
                     model->trace->processes.count + model->trace->processes.items[process].node);
    }
    if (!block_is_tail(model, lane->stream, block) &&
        model_outline(model, lane->stream, block)->has_counters)
        read_samples(counters, lane->stream, block);
}

static void finish(void *state)
{
    end_lane(state);
}

static void *create(const struct query *query, const json_t *parameters, uint64_t events)
{
    (void)parameters, (void)events;
    struct counters *counters = allocate(1, sizeof *counters);
    counters->query = query;
    struct model *model = query->model;
    if (!model->readings)
        model->readings = readings_load(model->trace, model->end - model->begin);
    return counters;
}

/* counters: [{name, values: [[least, mean, most] or null, by column]}] */
static void describe(void *state, json_t *answer)
{
    const struct counters *counters = state;
    const struct query *query = counters->query;
    json_t *list = json_array();
    ARRAY_EACH (counter, counters->all) {
        json_t *values = json_array();
        for (const struct bin *bin = counter->bins; bin < counter->bins + query->columns; bin++)
            json_array_append_new(
                values, bin->weight ? json_pack("[fof]", bin->least,
                                                summary_number(bin->sum / bin->weight), bin->most)
                                    : json_null());
        json_array_append_new(
            list, json_pack("{soso}", "name", summary_text(counter->name), "values", values));
    }
    json_object_set_new(answer, "counters", list);
    json_object_set_new(answer, "more", json_boolean(counters->more));
}

static void destroy(void *state)
{
    struct counters *counters = state;
    ARRAY_EACH (counter, counters->all)
        free(counter->bins);
    ARRAY_FREE(counters->all);
    map_free(&counters->owners_seen);
    free(counters);
}

const struct chart counters_chart = {.name = "counters",
                                     .create = create,
                                     .visit = visit_block,
                                     .finish = finish,
                                     .answer = describe,
                                     .destroy = destroy};

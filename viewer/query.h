/* What a chart is asked to show: an interval, a filter, and threads gathered into rows. */
#pragma once

#include "viewer/model.h"

/* A request's parameters are a JSON object of strings. An absent one is "". */
const char *parameter(const json_t *parameters, const char *name);

/* The nearest allowed value, or `fallback` for what is no whole number. */
int64_t parameter_number(const json_t *parameters, const char *name, int64_t fallback,
                         int64_t least, int64_t most);

/* What users count as one. */
enum unit_kind { UNIT_THREAD, UNIT_RANK, UNIT_NODE };

struct lane {
    uint32_t stream;
    uint32_t unit, row;
};

struct row {
    uint32_t first_lane, lane_count, unit_count;
};

struct value_range {
    uint64_t least, most;
};

enum { NO_ROW = -1, MOST_ROWS = 512, MOST_COLUMNS = 4096, MOST_CELLS = 1 << 18 };

struct query {
    struct model *model;
    int64_t from, to;
    uint32_t columns;
    double columns_per_ns;

    enum unit_kind unit_kind;
    uint32_t all_units; /* that pass the filter; the rows hold those from `first_unit` on */
    uint32_t first_unit, units_per_row;
    ARRAY(struct lane) lanes; /* by unit */
    ARRAY(struct row) rows;
    int32_t *row_of_stream;

    uint8_t *site_activity; /* ACTIVITY_FILTERED for what the filter leaves out */
    bool filters_functions;
    bool filters_events; /* by the next three, of which overviews know nothing */
    uint32_t comm;
    bool by_tag, by_size;
    struct value_range tags, sizes;
};

/* Reads from, to (ns), columns; by (thread, rank or node), first, count (of units), rows (the most
 * wanted); and the filters ranks, functions, comm, tag and size. False for a wrong filter. Free the
 * query either way. */
bool query_read(struct query *query, struct model *model, const json_t *parameters,
                struct failure *why);
void query_free(struct query *query);

/* Whether the event has the communicator, tag and size asked for. */
bool query_admits_event(const struct query *query, const struct event *event);

/* Adds rows: [{labels: [first, last], stream (the first), ranks, threads, units}]; and units,
 * firstUnit and unitsPerRow. */
void query_describe_rows(const struct query *query, json_t *answer);

json_t *query_unit_label(const struct query *query, uint32_t stream);

static inline bool query_holds(const struct query *query, int64_t time)
{
    return time >= query->from && time < query->to;
}

static inline int64_t query_overlap(const struct query *query, int64_t begin, int64_t end)
{
    begin = MAX(begin, query->from);
    end = MIN(end, query->to);
    return end > begin ? end - begin : 0;
}

/* Times outside the interval count as its ends. */
static inline double query_column(const struct query *query, int64_t time)
{
    return (double)(MIN(MAX(time, query->from), query->to) - query->from) * query->columns_per_ns;
}

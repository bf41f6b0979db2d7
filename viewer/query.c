#include "viewer/query.h"

#include "config/filter.h"
#include "config/pattern.h"
#include "config/settings.h"
#include "config/values.h"
#include "summarizer/report/report.h"

#include <strings.h>

#define TIME_LIMIT (INT64_C(1) << 60)

const char *parameter(const json_t *parameters, const char *name)
{
    return json_string_value(json_object_get(parameters, name)) ?: "";
}

int64_t parameter_number(const json_t *parameters, const char *name, int64_t fallback,
                         int64_t least, int64_t most)
{
    const char *text = parameter(parameters, name);
    char *end;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end)
        value = fallback;
    return MAX(least, MIN(value, most));
}

/* "5", "5-9", "5-" or "-9". */
static bool read_range(const char *text, bool (*parse)(const char *, uint64_t *, struct failure *),
                       struct value_range *range)
{
    *range = (struct value_range){0, UINT64_MAX};
    const char *dash = strchr(text, '-');
    if (!dash)
        return parse(text, &range->least, NULL) && parse(text, &range->most, NULL);
    char *least = format_text("%.*s", (int)(dash - text), text);
    bool sound = (!least[strspn(least, " ")] || parse(least, &range->least, NULL)) &&
                 (!dash[1 + strspn(dash + 1, " ")] || parse(dash + 1, &range->most, NULL));
    free(least);
    return sound && range->least <= range->most;
}

static bool read_event_filter(struct query *query, const json_t *parameters, struct failure *why)
{
    const char *tag = parameter(parameters, "tag");
    const char *size = parameter(parameters, "size");
    query->comm = (uint32_t)parameter_number(parameters, "comm", 0, 0, UINT32_MAX);
    query->by_tag = *tag;
    query->by_size = *size;
    query->filters_events = query->comm || *tag || *size;
    if (*tag && !read_range(tag, parse_count, &query->tags))
        return fail(why, "Tag: expected a number or a range, such as 7 or 100-199");
    if (*size && !read_range(size, parse_size, &query->sizes))
        return fail(why, "Size: expected a size or a range, such as 8, 1k-64k or 1M-");
    return true;
}

bool query_admits_event(const struct query *query, const struct event *event)
{
    bool message = event->kind >= EVENT_SEND && event->kind <= EVENT_PROBE;
    bool sized = (message && event->kind != EVENT_RECV_POST) || event->kind == EVENT_COLLECTIVE ||
                 (event->kind >= EVENT_PUT && event->kind <= EVENT_WRITE);
    uint64_t tag = (uint64_t)event->tag;
    if (query->comm && event->comm != query->comm)
        return false;
    if (query->by_tag &&
        (!message || event->tag < 0 || tag < query->tags.least || tag > query->tags.most))
        return false;
    return !query->by_size ||
           (sized && event->bytes >= query->sizes.least && event->bytes <= query->sizes.most);
}

/* Later patterns win. A list that starts by switching something off starts from everything. */
static bool name_is_wanted(const char *patterns, const char *name, const char *group)
{
    bool wanted = true;
    char item[LONGEST_MATCHED_NAME];
    for (bool first = true; list_next(&patterns, ",", item, sizeof item); first = false) {
        bool off = item[0] == '-';
        if (first)
            wanted = off;
        if (strcmp(item + off, name) == 0 || strcasecmp(item + off, group) == 0 ||
            pattern_matches(item + off, MATCH_ANY_TAIL, name) ||
            (strncmp(name, "MPI_", 4) == 0 && pattern_matches(item + off, 0, name + 4)))
            wanted = !off;
    }
    return wanted;
}

static bool read_function_filter(struct query *query, const char *patterns, struct failure *why)
{
    const struct model *model = query->model;
    enum { UNDECIDED, UNWANTED, WANTED };
    uint8_t *verdicts = allocate(model->names.count, sizeof *verdicts);
    bool any = false;
    query->filters_functions = *patterns;
    query->site_activity = allocate(model->trace->sites.count, sizeof *query->site_activity);
    for (size_t site = 0; site < model->trace->sites.count; site++) {
        uint32_t name = model->site_name[site];
        enum function_group group = function_table[model->trace->sites.items[site].function].group;
        if (verdicts[name] == UNDECIDED)
            verdicts[name] =
                name_is_wanted(patterns, model->names.items[name], function_group_names[group])
                    ? WANTED
                    : UNWANTED;
        any |= verdicts[name] == WANTED;
        query->site_activity[site] =
            verdicts[name] == WANTED ? model->site_activity[site] : ACTIVITY_FILTERED;
    }
    free(verdicts);
    return any || fail(why, "Functions: nothing in this trace is called so. Try MPI_*send*");
}

static int by_unit(const void *a, const void *b)
{
    const struct lane *left = a, *right = b;
    return COMPARE(left->unit, right->unit) ?: COMPARE(left->stream, right->stream);
}

static void list_lanes(struct query *query, const struct filter *filter)
{
    const struct trace *trace = query->model->trace;
    uint32_t *unit_of_node = allocate(trace->nodes.count, sizeof *unit_of_node);
    ARRAY_EACH (process, trace->processes) {
        if (!process->stream_count ||
            !filter_keeps_rank(filter, process->rank, (int)process->world_size))
            continue;
        if (query->unit_kind == UNIT_NODE && !unit_of_node[process->node])
            unit_of_node[process->node] = ++query->all_units;
        for (uint32_t thread = 0; thread < process->stream_count; thread++) {
            if (query->unit_kind == UNIT_THREAD || (query->unit_kind == UNIT_RANK && !thread))
                query->all_units++;
            *ARRAY_ADD(query->lanes) =
                (struct lane){.stream = process->first_stream + thread,
                              .unit = (unit_of_node[process->node] ?: query->all_units) - 1};
        }
    }
    free(unit_of_node);
    if (query->unit_kind == UNIT_NODE)
        ARRAY_SORT(query->lanes, by_unit);
}

static bool read_rank_filter(struct query *query, const char *ranks, struct failure *why)
{
    static struct settings settings;
    settings_defaults(&settings);
    snprintf(settings.ranks, sizeof settings.ranks, "%s", ranks);
    struct filter *filter = filter_create(&settings, NULL);
    if (!filter)
        return fail(why, "Ranks: expected a list such as 0-3,8, or 0-:16 for every sixteenth");
    list_lanes(query, filter);
    filter_destroy(filter);
    return query->lanes.count || fail(why, "Ranks: the trace has none of these");
}

static void gather_rows(struct query *query, const json_t *parameters)
{
    uint32_t all = query->all_units;
    uint32_t count = (uint32_t)parameter_number(parameters, "count", all, 1, all);
    uint32_t rows = (uint32_t)parameter_number(parameters, "rows", 1, 1, MOST_ROWS);
    query->first_unit = (uint32_t)parameter_number(parameters, "first", 0, 0, all - count);
    query->units_per_row = 1;
    while ((uint64_t)query->units_per_row * rows < count)
        query->units_per_row *= 2;

    size_t streams = query->model->trace->streams.count;
    query->row_of_stream = allocate(streams, sizeof *query->row_of_stream);
    for (size_t stream = 0; stream < streams; stream++)
        query->row_of_stream[stream] = NO_ROW;
    uint32_t kept = 0;
    ARRAY_EACH (lane, query->lanes) {
        if (lane->unit < query->first_unit || lane->unit >= query->first_unit + count)
            continue;
        lane->row = (lane->unit - query->first_unit) / query->units_per_row;
        struct row *row = ARRAY_AT(query->rows, lane->row);
        if (!row->lane_count++)
            row->first_lane = kept;
        row->unit_count = (lane->unit - query->first_unit) % query->units_per_row + 1;
        query->row_of_stream[lane->stream] = (int32_t)lane->row;
        query->lanes.items[kept++] = *lane;
    }
    query->lanes.count = kept;
}

bool query_read(struct query *query, struct model *model, const json_t *parameters,
                struct failure *why)
{
    const char *by = parameter(parameters, "by");
    *query = (struct query){
        .model = model,
        .from = parameter_number(parameters, "from", model->run_begin, -TIME_LIMIT, TIME_LIMIT),
        .columns = (uint32_t)parameter_number(parameters, "columns", 1, 1, MOST_COLUMNS),
        .unit_kind = strcmp(by, "node") == 0   ? UNIT_NODE
                     : strcmp(by, "rank") == 0 ? UNIT_RANK
                                               : UNIT_THREAD,
    };
    query->to = parameter_number(parameters, "to", model->run_end, query->from + 1, TIME_LIMIT);
    if (!read_event_filter(query, parameters, why) ||
        !read_function_filter(query, parameter(parameters, "functions"), why) ||
        !read_rank_filter(query, parameter(parameters, "ranks"), why))
        return false;
    gather_rows(query, parameters);
    query->columns = (uint32_t)MIN(query->columns, MOST_CELLS / query->rows.count);
    query->columns_per_ns = query->columns / (double)(query->to - query->from);
    return true;
}

void query_free(struct query *query)
{
    ARRAY_FREE(query->lanes);
    ARRAY_FREE(query->rows);
    free(query->row_of_stream);
    free(query->site_activity);
}

static const struct trace_process *process_of(const struct query *query, uint32_t stream)
{
    return &query->model->trace->processes.items[model_stream(query->model, stream)->process];
}

json_t *query_unit_label(const struct query *query, uint32_t stream)
{
    const struct trace_process *process = process_of(query, stream);
    if (query->unit_kind != UNIT_NODE)
        return model_stream_label(query->model,
                                  query->unit_kind == UNIT_RANK ? process->first_stream : stream);
    const struct trace_node *node = &query->model->trace->nodes.items[process->node];
    return summary_text(node->host[0] ? node->host : node->name);
}

/* In the filter's syntax. Too scattered a list gives way to the range that holds it. */
static json_t *list_ranks(const struct query *query, const struct row *row)
{
    const struct lane *lanes = &query->lanes.items[row->first_lane];
    char text[1024] = "";
    size_t length = 0;
    int32_t least = INT32_MAX, most = 0;
    for (uint32_t at = 0; at < row->lane_count;) {
        int32_t first = process_of(query, lanes[at].stream)->rank, last = first;
        for (; at < row->lane_count; at++) {
            int32_t rank = process_of(query, lanes[at].stream)->rank;
            if (rank != last && rank != last + 1)
                break;
            last = rank;
        }
        least = MIN(least, first);
        most = MAX(most, last);
        if (length < sizeof text)
            length +=
                (size_t)(first == last ? snprintf(text + length, sizeof text - length, ",%d", first)
                                       : snprintf(text + length, sizeof text - length, ",%d-%d",
                                                  first, last));
    }
    return length < sizeof text ? json_string(text + 1) : json_sprintf("%d-%d", least, most);
}

void query_describe_rows(const struct query *query, json_t *answer)
{
    json_t *rows = json_array();
    ARRAY_EACH (row, query->rows) {
        uint32_t first = query->lanes.items[row->first_lane].stream;
        uint32_t last = query->lanes.items[row->first_lane + row->lane_count - 1].stream;
        json_array_append_new(rows,
                              json_pack("{s[oo]sisosisi}", "labels", query_unit_label(query, first),
                                        query_unit_label(query, last), "stream", first, "ranks",
                                        list_ranks(query, row), "threads", row->lane_count, "units",
                                        row->unit_count));
    }
    json_object_update_new(answer, json_pack("{sosisisi}", "rows", rows, "units", query->all_units,
                                             "firstUnit", query->first_unit, "unitsPerRow",
                                             query->units_per_row));
}

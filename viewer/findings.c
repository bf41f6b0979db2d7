#include "viewer/findings.h"

#include "common/map.h"
#include "viewer/query.h"

enum { MOST_FINDINGS = 200, SOURCE_REACH = 20, DECODED_BLOCKS = 128 };

struct run {
    const struct trace *trace;
    struct symbols *symbols;
    struct cursor *cursor;
    struct map processes; /* by world and rank */
};

struct moment {
    uint32_t stream;
    int64_t begin, end;
};

struct candidate {
    uint32_t stream, block;
    int64_t ns;
};
typedef ARRAY(struct candidate) candidates;

static int most_time_first(const void *a, const void *b)
{
    return COMPARE(((const struct candidate *)b)->ns, ((const struct candidate *)a)->ns);
}

static bool *sites_at(const struct run *run, const json_t *place)
{
    bool *chosen = allocate(run->trace->sites.count, sizeof *chosen);
    json_t *wanted = json_deep_copy(place);
    json_object_del(wanted, "role");
    for (uint32_t site = 1; site < run->trace->sites.count; site++) {
        enum function_id function = run->trace->sites.items[site].function;
        if (function < FUNCTION_FIRST_MPI || function_table[function].group == GROUP_STARTUP)
            continue;
        json_t *own = summary_location(symbols_site(run->symbols, site));
        chosen[site] = json_equal(own, wanted);
        json_decref(own);
    }
    json_decref(wanted);
    return chosen;
}

static void list_blocks(const struct trace *trace, struct cursor *cursor, uint32_t process,
                        const bool *chosen, candidates *blocks)
{
    const struct trace_process *owner = &trace->processes.items[process];
    for (uint32_t stream = owner->first_stream; stream < owner->first_stream + owner->stream_count;
         stream++) {
        for (uint32_t block = 0; block < trace->streams.items[stream].blocks.count; block++) {
            const struct block_overview *overview = cursor_overview(cursor, stream, block);
            int64_t ns = 0;
            for (size_t i = 0; overview && i < overview->sites.count; i++)
                ns += chosen[overview->sites.items[i].site] ? overview->sites.items[i].ns : 0;
            if (ns)
                *ARRAY_ADD(*blocks) = (struct candidate){stream, block, ns};
        }
    }
}

/* From among the blocks that spent most time at the place. */
static struct moment longest_call(const struct run *run, const json_t *place,
                                  const struct process_list *named)
{
    const struct trace *trace = run->trace;
    bool *chosen = sites_at(run, place);
    candidates blocks = {0};
    for (uint32_t i = 0; i < (named->count ?: trace->processes.count); i++)
        list_blocks(trace, run->cursor, named->count ? (uint32_t)named->items[i] : i, chosen,
                    &blocks);
    ARRAY_SORT(blocks, most_time_first);
    blocks.count = MIN(blocks.count, DECODED_BLOCKS);
    struct moment longest = {0};
    ARRAY_EACH (at, blocks) {
        const struct event *events = cursor_events(run->cursor, at->stream, at->block);
        uint32_t count = trace->streams.items[at->stream].blocks.items[at->block].events;
        for (uint32_t i = 0; events && i < count; i++)
            if (chosen[events[i].site] &&
                events[i].end - events[i].begin > longest.end - longest.begin)
                longest = (struct moment){at->stream, events[i].begin, events[i].end};
    }
    ARRAY_FREE(blocks);
    free(chosen);
    return longest;
}

static uint64_t rank_key(json_int_t world, json_int_t rank)
{
    return (uint64_t)world << 32 | (uint32_t)rank;
}

static json_int_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static int64_t time_at(const json_t *object, const char *key)
{
    return llround(json_number_value(json_object_get(object, key)) * NS_PER_SECOND);
}

static json_t *describe_worst(const struct run *run, const json_t *finding,
                              const struct process_list *named)
{
    const json_t *given = json_object_get(finding, "worst");
    const json_t *place = json_array_get(json_object_get(finding, "locations"), 0);
    uint64_t process = json_is_object(given)
                           ? map_get(&run->processes, rank_key(integer_at(given, "world"),
                                                               integer_at(given, "rank")))
                           : 0;
    struct moment worst = {0};
    if (process)
        worst = (struct moment){run->trace->processes.items[process - 1].first_stream,
                                time_at(given, "begin"), time_at(given, "end")};
    else if (place && !json_is_true(json_object_get(finding, "fatal")))
        worst = longest_call(run, place, named);
    if (!worst.end)
        return json_null();
    return json_pack("{sisIsI}", "stream", worst.stream, "begin", (json_int_t)worst.begin, "end",
                     (json_int_t)worst.end);
}

static json_t *describe_place(const struct run *run, const json_t *place)
{
    struct location location = {.function = parameter(place, "function"),
                                .file = parameter(place, "file"),
                                .line = (uint32_t)integer_at(place, "line"),
                                .module = parameter(place, "module")};
    json_t *described = describe_location(run->symbols, location, SOURCE_REACH);
    json_object_set(described, "role", json_object_get(place, "role"));
    /* The summary has no offsets. */
    if (!*location.function && !location.line && *location.module)
        json_object_set_new(described, "text", summary_text(basename(location.module)));
    return described;
}

static json_t *describe_finding(const struct run *run, json_t *finding)
{
    size_t index;
    json_t *item;
    struct process_list named = {0};
    json_array_foreach (json_object_get(finding, "ranks"), index, item) {
        uint64_t process = map_get(&run->processes, rank_key(0, json_integer_value(item)));
        if (process)
            *ARRAY_ADD(named) = (int32_t)process - 1;
    }
    json_t *places = json_array();
    json_array_foreach (json_object_get(finding, "locations"), index, item)
        json_array_append_new(places, describe_place(run, item));
    json_t *described = json_copy(finding);
    json_object_update_new(
        described,
        json_pack(
            "{sososo}", "ranks",
            summary_text(named.count ? ranks_text(run->trace, named.items, named.count).text : ""),
            "locations", places, "worst", describe_worst(run, finding, &named)));
    ARRAY_FREE(named);
    return described;
}

json_t *findings_describe(const struct trace *trace, struct symbols *symbols, const json_t *summary)
{
    struct run run = {.trace = trace, .symbols = symbols, .cursor = cursor_create(trace)};
    ARRAY_EACH (process, trace->processes)
        map_put(&run.processes, rank_key(process->world, process->rank),
                (uint64_t)(process - trace->processes.items) + 1);
    json_t *findings = json_array();
    size_t index;
    json_t *finding;
    json_array_foreach (json_object_get(summary, "findings"), index, finding)
        if (index < MOST_FINDINGS && json_is_object(finding))
            json_array_append_new(findings, describe_finding(&run, finding));
    map_free(&run.processes);
    cursor_free(run.cursor);
    return findings;
}

#include "viewer/readings.h"

#include "common/map.h"
#include "summarizer/hotspots/sampled.h"

#include <math.h>
#include <stdio.h>

/* For each counter, over all who have it. */
enum { KEPT_READINGS = 400000 };

struct loading {
    const struct trace *trace;
    struct readings *readings;
    int64_t shortest_ns;
    struct map names, latest; /* to an index plus one: by hash, and by owner and name */
};

static uint32_t name_index(struct loading *loading, const char *name, const char *unit)
{
    uint64_t key = hash_text(hash_text(0, name), unit);
    if (!map_get(&loading->names, key)) {
        *ARRAY_ADD(loading->readings->names) = format_text("%s (%s)", name, unit);
        map_put(&loading->names, key, loading->readings->names.count);
    }
    return (uint32_t)map_get(&loading->names, key) - 1;
}

static void add(struct loading *loading, size_t owner, uint32_t name, struct period period,
                double value)
{
    if (owner >= loading->readings->owners || period.end <= period.begin || !isfinite(value))
        return;
    reading_list *list = &loading->readings->by_owner[owner];
    uint64_t key = (uint64_t)owner << 32 | name;
    size_t latest = map_get(&loading->latest, key);
    struct reading *last = latest ? &list->items[latest - 1] : NULL;
    if (last && period.end > last->end && period.end - last->begin < loading->shortest_ns) {
        double share = (double)(period.end - last->end) / (double)(period.end - last->begin);
        last->value += (float)((value - last->value) * share);
        last->end = period.end;
        return;
    }
    *ARRAY_ADD(*list) = (struct reading){period.begin, period.end, (float)value, name};
    map_put(&loading->latest, key, list->count);
}

static void add_counter(const struct counter_reading *reading, void *context)
{
    static const char *const units[UNIT_COUNT] = {[UNIT_EVENTS] = "a second",
                                                  [UNIT_BYTES_MOVED] = "bytes a second",
                                                  [UNIT_BYTES_HELD] = "bytes"};
    struct loading *loading = context;
    bool of_node = reading->process < 0;
    char unit[64];
    snprintf(unit, sizeof unit, "%s, for each %s", units[reading->unit], of_node ? "node" : "rank");
    double seconds = (double)(reading->period.end - reading->period.begin) / NS_PER_SECOND;
    add(loading,
        of_node ? loading->trace->processes.count + reading->node : (size_t)reading->process,
        name_index(loading, reading->name, unit), reading->period,
        reading->unit == UNIT_BYTES_HELD ? reading->value : reading->value / seconds);
}

static void add_usage(const struct usage_block *block, void *context)
{
    uint32_t name = name_index(context, "CPU", "busy cores, for each rank");
    ARRAY_EACH (reading, block->readings)
        add(context, (size_t)block->process, name, reading->period,
            (double)reading->cpu_ns / (double)(reading->period.end - reading->period.begin));
}

struct readings *readings_load(const struct trace *trace, int64_t run_ns)
{
    struct readings *readings = allocate(1, sizeof *readings);
    readings->owners = trace->processes.count + trace->nodes.count;
    readings->by_owner = allocate(readings->owners, sizeof *readings->by_owner);
    struct loading loading = {.trace = trace,
                              .readings = readings,
                              .shortest_ns = run_ns / KEPT_READINGS * (int64_t)readings->owners};
    usage_visit(trace, add_usage, &loading);
    counters_visit(trace, add_counter, &loading);
    map_free(&loading.names);
    map_free(&loading.latest);
    return readings;
}

void readings_free(struct readings *readings)
{
    if (!readings)
        return;
    for (size_t owner = 0; owner < readings->owners; owner++)
        ARRAY_FREE(readings->by_owner[owner]);
    ARRAY_EACH (name, readings->names)
        free(*name);
    ARRAY_FREE(readings->names);
    free(readings->by_owner);
    free(readings);
}

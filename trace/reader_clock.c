/* From each node's ticks to the job's nanoseconds. */
#include "trace/internals.h"

const struct clock_segment *clock_segment_at(const struct node_internals *node, uint64_t ticks)
{
    size_t low = 0;
    for (size_t high = node->clock.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(node->clock.items[middle].ticks <= ticks ? &low : &high) = middle;
    }
    return &node->clock.items[low];
}

int64_t trace_time_of_ticks(const struct trace *trace, uint32_t node, uint64_t ticks)
{
    return segment_time(clock_segment_at(&trace->internals->nodes.items[node], ticks), ticks);
}

static void shift_time(int64_t *time, const struct clock_point *points, size_t count)
{
    if (*time == TIME_NEVER)
        return;
    size_t after = 0;
    for (size_t high = count; after < high;) {
        size_t middle = (after + high) / 2;
        if (points[middle].local <= *time)
            after = middle + 1;
        else
            high = middle;
    }
    if (after == 0 || after == count) {
        *time += points[after ? count - 1 : 0].shift;
        return;
    }
    const struct clock_point *from = &points[after - 1];
    double slope = (double)(from[1].shift - from->shift) / (double)(from[1].local - from->local);
    *time += from->shift + (int64_t)(slope * (double)(*time - from->local));
}

static void shift_node(struct trace *trace, uint32_t node, const struct clock_point *points,
                       size_t count)
{
    shift_time(&trace->nodes.items[node].last_seen, points, count);
    const struct map *processes = &trace->internals->nodes.items[node].processes;
    for (size_t at = 0; at < processes->capacity; at++) {
        if (!processes->entries[at].value)
            continue;
        struct trace_process *process = &trace->processes.items[processes->entries[at].value - 1];
        int64_t *times[] = {&process->init_begin, &process->init_end, &process->finalize_begin,
                            &process->finalize_end, &process->exit_time};
        for (size_t i = 0; i < COUNT_OF(times); i++)
            shift_time(times[i], points, count);
        for (uint32_t thread = 0; thread < process->stream_count; thread++) {
            struct trace_stream *stream = &trace->streams.items[process->first_stream + thread];
            if (stream->last_site) {
                shift_time(&stream->last_begin, points, count);
                shift_time(&stream->last_end, points, count);
            }
            ARRAY_EACH (block, stream->blocks) {
                block->begin = trace_time_of_ticks(trace, node, block->begin_ticks);
                block->end = trace_time_of_ticks(trace, node, block->end_ticks);
            }
        }
    }
}

void trace_start_clocks(struct trace *trace)
{
    int64_t start = trace->processes.count ? INT64_MAX : trace->nodes.items[0].last_seen;
    ARRAY_EACH (process, trace->processes)
        start = MIN(start, process->init_begin);
    trace->start_realtime_ns = start;
    for (uint32_t node = 0; node < trace->nodes.count; node++) {
        shift_node(trace, node, &(struct clock_point){0, -start}, 1);
        struct node_internals *own = &trace->internals->nodes.items[node];
        own->clock.items[0].ns -= start;
        own->uncorrected = own->clock.items[0];
    }
}

static void undo_correction(struct trace *trace, uint32_t node)
{
    __typeof__(trace->nodes.items->correction) *old = &trace->nodes.items[node].correction;
    ARRAY_EACH (point, *old)
        *point = (struct clock_point){point->local + point->shift, -point->shift};
    if (old->count)
        shift_node(trace, node, old->items, old->count);
    old->count = 0;
}

void trace_correct_clock(struct trace *trace, uint32_t node, const struct clock_point *points,
                         size_t count)
{
    if (!count)
        return;
    undo_correction(trace, node);
    struct node_internals *own = &trace->internals->nodes.items[node];
    struct clock_segment plain = own->uncorrected;
    own->clock.count = 0;
    for (size_t i = 0; i < count; i++) {
        *ARRAY_ADD(trace->nodes.items[node].correction) = points[i];
        int64_t ahead = scaled_ns((double)(points[i].local - plain.ns), 1 / plain.ns_per_tick);
        uint64_t ticks = (uint64_t)MAX((int64_t)plain.ticks + ahead, 0);
        struct clock_segment segment = {ticks, segment_time(&plain, ticks), plain.ns_per_tick};
        shift_time(&segment.ns, points, count);
        if (i == 0) /* the level stretch before the first point */
            *ARRAY_ADD(own->clock) = segment;
        struct clock_segment *before = &own->clock.items[own->clock.count - 1];
        if (ticks > before->ticks)
            before->ns_per_tick =
                (double)(segment.ns - before->ns) / (double)(ticks - before->ticks);
        *ARRAY_ADD(own->clock) = segment;
    }
    shift_node(trace, node, points, count);
}

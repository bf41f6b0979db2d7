/* Each stream's totals, decoded one node at a time so that memory does not follow the job's size.
 */
#include "trace/internals.h"

static void fill_usage(const struct trace *trace, const struct node_internals *node,
                       const struct stream_totals *given, struct stream_usage *usage)
{
    const struct stream_internals *own = &trace->internals->streams[usage->stream];
    memcpy(usage->sent, given->state.sent, sizeof usage->sent);
    usage->received = given->state.received;
    usage->sites.count = 0;
    for (uint32_t site = 1; site < MIN(given->sites.count, own->site_count); site++) {
        const struct site_row *row = &given->sites.items[site];
        uint64_t recorded = !node->recounted ? row->recorded
                            : own->recorded  ? own->recorded[site]
                                             : 0;
        /* A node that was lost may have written events after its last totals. */
        uint64_t calls = MAX(row->totals.calls, recorded);
        if (!calls && !row->totals.time && !row->totals.bytes)
            continue;
        *ARRAY_ADD(usage->sites) = (struct site_usage){
            .site = own->sites[site],
            .calls = calls,
            .bytes = row->totals.bytes,
            .ns = scaled_ns((double)row->totals.time, node->ns_per_tick),
            .nested_ns = scaled_ns((double)row->totals.nested_time, node->ns_per_tick),
            .recorded = recorded,
            .filtered = MIN(row->totals.filtered, calls - recorded),
        };
    }
}

void trace_visit_totals(const struct trace *trace,
                        void (*visit)(const struct stream_usage *usage, void *context),
                        void *context)
{
    struct stream_usage usage = {0};
    ARRAY_EACH (node, trace->internals->nodes) {
        struct node_totals totals;
        totals_decode(&totals, node->totals.items, node->totals.count, NULL);
        ARRAY_EACH (process, totals.processes) {
            ARRAY_EACH (stream, process->streams) {
                uint64_t index = map_get(&node->streams, stream->id);
                if (!index)
                    continue;
                usage.stream = (uint32_t)index - 1;
                fill_usage(trace, node, stream, &usage);
                visit(&usage, context);
            }
        }
        totals_free(&totals);
    }
    ARRAY_FREE(usage.sites);
}

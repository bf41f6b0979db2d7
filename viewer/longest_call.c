#include "viewer/longest_call.h"

#include "trace/cursor.h"

enum { DECODED_BLOCKS = 128 };

struct candidate {
    uint32_t stream, block;
    int64_t ns;
};
typedef ARRAY(struct candidate) candidates;

static int most_time_first(const void *a, const void *b)
{
    return COMPARE(((const struct candidate *)b)->ns, ((const struct candidate *)a)->ns);
}

static bool *sites_at(const struct report *report, struct location place)
{
    bool *chosen = allocate(report->trace->sites.count, sizeof *chosen);
    for (uint32_t site = 1; site < report->trace->sites.count; site++) {
        enum function_id function = report->trace->sites.items[site].function;
        if (function < FUNCTION_FIRST_MPI || function_table[function].group == GROUP_STARTUP)
            continue;
        struct location own = symbols_site(report->symbols, site);
        chosen[site] = own.line == place.line && own.offset == place.offset &&
                       strcmp(own.file, place.file) == 0 && strcmp(own.module, place.module) == 0 &&
                       strcmp(own.function, place.function) == 0;
    }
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

bool find_longest_call(const struct report *report, const struct finding *finding,
                       struct moment *longest)
{
    if (!report->has_events || !finding->places.count || finding->fatal)
        return false;
    const struct trace *trace = report->trace;
    struct cursor *cursor = cursor_create(trace);
    bool *chosen = sites_at(report, finding->places.items[0].location);
    candidates blocks = {0};
    const struct process_list *named = &finding->processes;
    for (uint32_t i = 0; i < (named->count ?: trace->processes.count); i++)
        list_blocks(trace, cursor, named->count ? (uint32_t)named->items[i] : i, chosen, &blocks);
    ARRAY_SORT(blocks, most_time_first);
    blocks.count = MIN(blocks.count, DECODED_BLOCKS);
    *longest = (struct moment){0};
    ARRAY_EACH (place, blocks) {
        const struct event *events = cursor_events(cursor, place->stream, place->block);
        uint32_t count = trace->streams.items[place->stream].blocks.items[place->block].events;
        for (uint32_t i = 0; events && i < count; i++)
            if (chosen[events[i].site] &&
                events[i].end - events[i].begin > longest->end - longest->begin)
                *longest = (struct moment){place->stream, events[i].begin, events[i].end};
    }
    ARRAY_FREE(blocks);
    free(chosen);
    cursor_free(cursor);
    return longest->end > longest->begin;
}

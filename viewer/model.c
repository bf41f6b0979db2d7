#include "viewer/model.h"

#include "common/map.h"
#include "summarizer/analysis/clocks.h"
#include "summarizer/report/open.h"
#include "viewer/excerpt.h"
#include "viewer/readings.h"

/* Enough for the overviews of some three billion calls. */
enum { OUTLINE_BYTES_LIMIT = 192 << 20 };

static enum activity activity_of(enum function_id function)
{
    if (function < FUNCTION_FIRST_MPI)
        return ACTIVITY_APPLICATION;
    switch (function_table[function].group) {
    case GROUP_POINT_TO_POINT:
        return ACTIVITY_POINT_TO_POINT;
    case GROUP_COLLECTIVE:
        return ACTIVITY_COLLECTIVE;
    case GROUP_ONE_SIDED:
        return ACTIVITY_ONE_SIDED;
    case GROUP_IO:
        return ACTIVITY_IO;
    default:
        return ACTIVITY_OTHER_MPI;
    }
}

static void name_sites(struct model *model)
{
    size_t count = model->trace->sites.count;
    model->site_activity = allocate(count, sizeof *model->site_activity);
    model->site_name = allocate(count, sizeof *model->site_name);
    *ARRAY_ADD(model->names) = "Application";
    struct map known = {0};
    for (uint32_t site = 1; site < count; site++) {
        enum function_id function = model->trace->sites.items[site].function;
        if (function == FUNCTION_FRAME)
            continue;
        const char *name = symbols_site_name(model->symbols, site);
        uint64_t key = hash_text(function, name);
        if (!map_get(&known, key)) {
            map_put(&known, key, model->names.count);
            *ARRAY_ADD(model->names) = name;
        }
        model->site_name[site] = (uint32_t)map_get(&known, key);
        model->site_activity[site] = activity_of(function);
    }
    map_free(&known);
}

int64_t model_stream_begin(const struct model *model, uint32_t index)
{
    const struct trace_stream *stream = model_stream(model, index);
    const struct trace_process *process = &model->trace->processes.items[stream->process];
    int64_t begin = stream->blocks.count ? stream->blocks.items[0].begin
                    : stream->last_site  ? stream->last_begin
                                         : INT64_MAX;
    if (!stream->thread && process->init_begin != TIME_NEVER)
        begin = MIN(begin, process->init_begin);
    return begin;
}

static void find_time_range(struct model *model)
{
    const struct trace *trace = model->trace;
    model->begin = model->run_begin = INT64_MAX;
    model->end = model->run_end = INT64_MIN;
    for (uint32_t index = 0; index < trace->streams.count; index++) {
        const struct trace_stream *stream = model_stream(model, index);
        model->begin = MIN(model->begin, model_stream_begin(model, index));
        if (stream->blocks.count)
            model->end = MAX(model->end, stream->blocks.items[stream->blocks.count - 1].end);
    }
    ARRAY_EACH (process, trace->processes) {
        int64_t end = process->finalize_begin != TIME_NEVER ? process->finalize_begin
                      : process->exit_time != TIME_NEVER
                          ? process->exit_time
                          : trace->nodes.items[process->node].last_seen;
        if (process->init_end != TIME_NEVER)
            model->run_begin = MIN(model->run_begin, process->init_end);
        model->run_end = MAX(model->run_end, end);
        model->end = MAX(model->end, MAX(end, process->finalize_end));
    }
    if (model->begin >= model->end) {
        model->begin = 0;
        model->end = MAX(model->end, NS_PER_MS);
    }
    if (model->run_begin >= model->run_end) {
        model->run_begin = model->begin;
        model->run_end = model->end;
    }
}

struct model *model_open(const char *path, struct failure *why)
{
    struct trace *trace = trace_open_argument(path, why);
    if (!trace)
        return NULL;
    clocks_align(trace, false);
    struct model *model = allocate(1, sizeof *model);
    model->trace = trace;
    model->symbols = symbols_open(trace);
    model->cursor = cursor_create(trace);
    model->outlines = allocate(trace->streams.count, sizeof *model->outlines);
    name_sites(model);
    find_time_range(model);
    return model;
}

static void forget_outlines(struct model *model)
{
    for (uint32_t stream = 0; stream < model->trace->streams.count; stream++) {
        struct outline **outlines = model->outlines[stream];
        for (size_t i = 0; outlines && i < model_stream(model, stream)->blocks.count; i++)
            free(outlines[i]);
        free(outlines);
        model->outlines[stream] = NULL;
    }
    model->outline_bytes = 0;
}

void model_shed(struct model *model)
{
    excerpts_forget(model);
    forget_outlines(model);
}

void model_close(struct model *model)
{
    if (!model)
        return;
    model_shed(model);
    free(model->outlines);
    free(model->site_activity);
    free(model->site_name);
    ARRAY_FREE(model->names);
    ARRAY_FREE(model->path);
    readings_free(model->readings);
    cursor_free(model->cursor);
    symbols_close(model->symbols);
    trace_close(model->trace);
    free(model);
}

static const void *append(char **room, const void *items, size_t size)
{
    char *copy = *room;
    if (size)
        memcpy(copy, items, size);
    *room += size;
    return copy;
}

static struct outline *load_outline(struct model *model, uint32_t stream, size_t block)
{
    static const struct block_overview nothing;
    const struct block_overview *overview =
        cursor_overview(model->cursor, stream, block) ?: &nothing;
    size_t slices = overview->slices.count * sizeof *overview->slices.items;
    size_t sites = overview->sites.count * sizeof *overview->sites.items;
    size_t open = overview->open_sites.count * sizeof *overview->open_sites.items;
    struct outline *outline = allocate(1, sizeof *outline + slices + sites + open);
    model->outline_bytes += sizeof *outline + slices + sites + open;
    char *room = (char *)(outline + 1);
    outline->damaged = overview == &nothing;
    outline->slices = append(&room, overview->slices.items, slices);
    outline->sites = append(&room, overview->sites.items, sites);
    outline->open_sites = append(&room, overview->open_sites.items, open);
    outline->slice_count = (uint32_t)overview->slices.count;
    outline->site_count = (uint32_t)overview->sites.count;
    outline->open_count = (uint32_t)overview->open_sites.count;
    outline->has_gap = model_stream(model, stream)->blocks.items[block].gap_before;
    outline->only_counts = model_stream(model, stream)->thread &&
                           !model_stream(model, stream)->last_site && !outline->open_count &&
                           !outline->damaged;
    ARRAY_EACH (site, overview->sites) {
        enum function_id function = model->trace->sites.items[site->site].function;
        outline->has_gap |= !site->site;
        outline->has_regions |= function == FUNCTION_REGION;
        outline->only_counts &= function == FUNCTION_COUNTER;
        outline->has_counters |= function == FUNCTION_COUNTER;
    }
    return outline;
}

const struct outline *model_outline(struct model *model, uint32_t stream, size_t block)
{
    if (model->outline_bytes > OUTLINE_BYTES_LIMIT)
        forget_outlines(model);
    if (!model->outlines[stream])
        model->outlines[stream] =
            allocate(model_stream(model, stream)->blocks.count, sizeof(struct outline *));
    struct outline **outline = &model->outlines[stream][block];
    if (!*outline)
        *outline = load_outline(model, stream, block);
    return *outline;
}

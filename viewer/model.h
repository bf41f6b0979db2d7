/* A trace that is open for viewing, and what every chart needs to know about it.
 * Nothing in viewer/ is thread-safe: the server answers one request at a time. */
#pragma once

#include "summarizer/analysis/analysis.h"
#include "summarizer/report/symbols.h"
#include "trace/cursor.h"

#include <jansson.h>

/* What a thread is doing, as far as colours tell it apart. pages/palette.js has the same order. */
enum activity {
    ACTIVITY_APPLICATION,
    ACTIVITY_POINT_TO_POINT,
    ACTIVITY_COLLECTIVE,
    ACTIVITY_ONE_SIDED,
    ACTIVITY_IO,
    ACTIVITY_OTHER_MPI,
    ACTIVITY_MISSING,  /* the trace lacks this stretch */
    ACTIVITY_FILTERED, /* by the view's filter */
    ACTIVITY_ABSENT,   /* the thread had not begun, or had ended */
    ACTIVITIES
};

/* A block's overview, kept in memory. */
struct outline {
    bool damaged;
    bool only_counts; /* the thread is there just to carry counters */
    bool has_gap, has_regions, has_counters;
    uint32_t open_count, slice_count, site_count;
    const uint32_t *open_sites;
    const struct block_slice *slices;
    const struct block_site *sites;
};

struct model {
    struct trace *trace;
    struct symbols *symbols;
    struct cursor *cursor;
    int64_t begin, end;         /* of all that happened */
    int64_t run_begin, run_end; /* less start-up and shutdown */
    uint8_t *site_activity;     /* site 0 stands for code outside any call or region */
    uint32_t *site_name;        /* in `names` */
    ARRAY(const char *) names;
    struct outline ***outlines; /* by stream and block, as they are asked for */
    size_t outline_bytes;
    struct excerpt **excerpts; /* see excerpt.h */
    size_t excerpt_events;
    struct readings *readings;       /* see readings.h; NULL until a chart needs them */
    ARRAY(struct path_segment) path; /* the critical path, once the report is there */
};

struct model *model_open(const char *path, struct failure *why);
void model_close(struct model *model);

/* Frees what can be read again. */
void model_shed(struct model *model);

/* Holds until the next call. */
const struct outline *model_outline(struct model *model, uint32_t stream, size_t block);

/* When a thread's first block starts to count. */
int64_t model_stream_begin(const struct model *model, uint32_t index);

/* "3", or "3.1" for a further thread of rank 3. */
json_t *model_stream_label(const struct model *model, uint32_t index);

/* {name, activity, places}: where the call was made, then as many callers as were recorded. */
json_t *model_describe_site(struct model *model, uint32_t site);

json_t *model_describe_comm(const struct model *model, uint32_t index);

/* The job, its time range and its communicators. */
json_t *model_describe(const struct model *model);

/* {function, file, line, text}, and with `reach` above 0 `first` and `lines`: the source that far
 * to either side. */
json_t *describe_location(struct symbols *symbols, struct location location, uint32_t reach);

static inline const struct trace_stream *model_stream(const struct model *model, uint32_t stream)
{
    return &model->trace->streams.items[stream];
}

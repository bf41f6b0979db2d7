/* What every member of the team works out alike from the trace's index, before the replay. */
#pragma once

#include "summarizer/analysis/analysis.h"

/* Later than any event, with room to add to it. */
#define TIME_END (INT64_MAX / 4)

enum site_role { ROLE_USER, ROLE_MPI, ROLE_IO, ROLE_STARTUP };

struct site_facts {
    uint8_t role;    /* enum site_role */
    uint8_t pattern; /* enum function_pattern */
    bool is_sparse;  /* an all-to-all in which a member need not hear from all */
};

struct time_span {
    int64_t begin, end;
};

struct plan {
    const struct trace *trace;
    const struct analysis_options *options;
    struct time_span span;   /* the part of the run that counts */
    struct time_span wanted; /* messages count in here: `span`, but open where the options are */
    int64_t slack; /* a send may seem this much later than its receive, and be its cause */
    uint64_t events;
    bool lossy;            /* as far as the index shows */
    struct feeder *feeder; /* NULL unless the caller sets it */
    struct site_facts *sites;
    ARRAY(int64_t) horizons;   /* the replay goes up to each in turn; the last is TIME_END */
    uint32_t chunk, lookahead; /* events a stream decodes at once, and ahead at most */
    size_t channel_limit;      /* unnumbered channels that one process keeps count of */
    int64_t path_step;
    unsigned bin_shift;
};

/* False if the trace has no events. */
bool plan_make(struct plan *plan, const struct trace *trace, const struct analysis_options *options,
               int64_t clock_error);
void plan_free(struct plan *plan);

struct site_facts site_facts_of(enum function_id function);

/* From the end of MPI_Init to the start of MPI_Finalize; for other threads than the first, and
 * where those are lacking, from its first event to its last. */
struct time_span stream_span(const struct trace *trace, uint32_t stream);

bool process_has_events(const struct trace *trace, int32_t process);
uint64_t trace_event_count(const struct trace *trace);

static inline bool plan_selects(const struct plan *plan, uint32_t process)
{
    return !plan->options->selected || plan->options->selected[process];
}

ALWAYS_INLINE struct time_span span_clip(struct time_span span, int64_t begin, int64_t end)
{
    begin = MAX(begin, span.begin);
    return (struct time_span){begin, MAX(begin, MIN(end, span.end))};
}

ALWAYS_INLINE int64_t span_length(struct time_span span)
{
    return span.end - span.begin;
}

ALWAYS_INLINE bool span_holds(struct time_span span, int64_t time)
{
    return time >= span.begin && time < span.end;
}

/* What the files of this folder share beyond summarizer/report/report.h. */
#pragma once

#include "summarizer/report/report.h"

/* What a rank does, as charts and tables divide it. The order is that of .k0 to .k5 in the CSS. */
enum time_kind {
    TIME_USEFUL,
    TIME_POINT_TO_POINT,
    TIME_COLLECTIVE,
    TIME_ONE_SIDED,
    TIME_IO,
    TIME_OTHER_MPI,
    TIME_KINDS
};

extern const char *const time_kind_names[TIME_KINDS];

/* TIME_KINDS for start-up and shutdown, which are shown apart. */
enum time_kind time_kind_of(enum function_id function);

/* The sites that share a name, or a name and a source line. */
struct call_row {
    const char *name;
    enum function_id function;
    uint32_t site; /* one of them */
    struct usage usage;
};

struct call_rows {
    struct call_row *items;
    size_t count, capacity;
};

struct node_time {
    uint32_t ranks; /* selected */
    int64_t useful_ns, mpi_ns, least_useful_ns, most_useful_ns;
};

struct report_internals {
    struct call_rows by_name, by_line; /* most time first; MPI calls and regions */
    struct usage kinds[TIME_KINDS];
    int64_t (*rank_kinds)[TIME_KINDS]; /* by process */
    struct node_time *nodes;
    struct size_total received;
    int64_t unfinished_ns;                                    /* in calls that never returned */
    double startup_seconds, shutdown_seconds, paused_seconds; /* the longest of any rank */
    size_t expected_ranks;
    bool has_mpi, is_partial;
    struct survey *survey; /* NULL without events */
    _Atomic int64_t progress_due_ns;
    _Atomic bool progress_shown;
};

/* Steps of report_build. */
void measure_spans(struct report *report);
void measure_totals(struct report *report);
void measure_ending(struct report *report);
void measure_completeness(struct report *report);
void summarise_totals(struct report *report);
void describe_findings(struct report *report);
void summarise_conclusions(struct report *report);

json_t *summary_create(void);

bool report_has_interval(const struct report *report);
bool report_has_trace(const struct report *report); /* and not just totals, as in profile mode */

/* The thread whose call says most about where the process was; NULL if it made none. */
const struct trace_stream *last_active_stream(const struct trace *trace, uint32_t process_index);

/* When the process died, or else was last heard of. */
int64_t process_last_seen(const struct trace *trace, uint32_t process_index);

/* Whether a function of MPI-IO moves data, and which way. */
bool function_reads(enum function_id function);
bool function_writes(enum function_id function);

static inline double total_seconds(const struct report *report)
{
    return report->mpi_seconds + report->useful_seconds;
}

static inline double core_hours(const struct report *report, double seconds)
{
    return seconds * MAX(report->trace->job.cpus_per_task, 1) / 3600;
}

static inline struct shown show_core_hours(const struct report *report, double seconds)
{
    double hours = core_hours(report, seconds);
    return hours < 0.001 ? (struct shown){"< 0.001"} : show_number(hours);
}

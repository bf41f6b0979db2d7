/* One pass over the events, in threads, for what the totals do not hold: activity over time, who
 * sends to whom, traffic by communicator and file, counters, and the totals of an interval. */
#pragma once

#include "summarizer/report/internals.h"

enum {
    SURVEY_BINS = 240, /* of time */
    SURVEY_ROWS = 64,  /* of ranks; more share rows */
};

/* One function on one communicator, window or file. */
struct comm_usage {
    uint32_t comm;
    enum function_id function;
    enum event_kind kind;
    uint64_t calls, bytes;
    int64_t ns;
    bool overlaps; /* some calls did not block, so ns is not how long the data took */
};

struct counter_usage {
    uint32_t site;
    uint64_t count;
    double sum, least, most;
};

struct pair_usage {
    int32_t sender, receiver;
    struct size_total sent;
};

struct survey {
    int64_t begin, bin_ns;
    size_t rows, ranks_per_row;
    int32_t *row_of_process; /* -1 if not selected */
    int32_t first_of_row[SURVEY_ROWS], last_of_row[SURVEY_ROWS];
    struct survey_sums {
        int64_t kind_ns[TIME_KINDS][SURVEY_BINS];
        int64_t mpi_ns[SURVEY_ROWS][SURVEY_BINS], alive_ns[SURVEY_ROWS][SURVEY_BINS];
        struct size_total matrix[SURVEY_ROWS][SURVEY_ROWS];
        struct size_total within_node, between_nodes;
        uint64_t damaged_blocks;
    } sums;
    ARRAY(struct comm_usage) comms;       /* by communicator, then function */
    ARRAY(struct counter_usage) counters; /* a site may come many times */
    ARRAY(struct pair_usage) pairs;       /* most bytes first; each sender's heaviest, if many */

    /* Only for an interval. */
    struct stream_usage *usage; /* by stream */
    size_t stream_count;
    int64_t *gap_ns; /* by process: paused, or missing from the trace */
};

/* NULL, with a caveat, if time ran out; never so for an interval. */
struct survey *survey_events(struct report *report);
void survey_free(struct survey *survey);

/* Totals of the events within the report's interval, as the collector would have kept them. */
struct interval_tally *interval_tally_create(const struct report *report);
void interval_tally_free(struct interval_tally *tally);
void interval_tally_start(struct interval_tally *tally, struct stream_usage *usage);
void interval_tally_add(struct interval_tally *tally, const struct event *event);
/* Events are missing up to `time`, or are skipped if that is before the interval. These sites are
 * open then, outermost first. */
void interval_tally_resume(struct interval_tally *tally, int64_t time, const uint32_t *open_sites,
                           size_t count);
/* Returns the time that fell into gaps. */
int64_t interval_tally_finish(struct interval_tally *tally);

static inline int64_t overlap(int64_t begin, int64_t end, int64_t from, int64_t to)
{
    return MAX(MIN(end, to) - MAX(begin, from), 0);
}

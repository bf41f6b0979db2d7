/* The part of a trace that is to be written, with its sites named. */
#pragma once

#include "summarizer/import/table.h"
#include "summarizer/report/symbols.h"
#include "summarizer/report/units.h"

enum poll_style { POLLS_AUTOMATIC, POLLS_EACH, POLLS_FOLDED };

struct excerpt_options {
    int64_t from, to;  /* ns from the start of the job; 0 leaves that end open */
    const char *ranks; /* "0-3,8"; NULL for all */
    enum poll_style polls;
    int64_t deadline_ns; /* on CLOCK_MONOTONIC; 0 for none */
    bool progress;       /* on stderr, if that is a terminal */
};

/* An MPI function, a region or a counter. */
struct excerpt_name {
    char *text; /* printable UTF-8 */
    enum function_id function;
    uint32_t site; /* the first that has it */
};

struct excerpt_place {
    char *file;
    uint32_t line;
};

struct excerpt_site {
    uint32_t name;  /* of `names`, or of `counters` for a counter */
    int32_t place;  /* of `places`, or -1 */
    int32_t caller; /* of `callers`, or -1; only MPI calls have one */
};

struct excerpt {
    struct trace *trace;
    struct symbols *symbols;
    struct excerpt_options options;
    int64_t from, to; /* INT64_MIN and INT64_MAX where open */
    int64_t origin;   /* the time that is written as 0: the job's start, or its first event */
    bool has_events;

    bool *selected;            /* by process */
    ARRAY(uint32_t) processes; /* that are selected. Each has a stream, unless the trace has none */
    ARRAY(uint32_t) streams;   /* of those */
    uint32_t *process_index;   /* by process: its place in `processes` */
    uint32_t *stream_index;    /* by stream: its place in `streams` */

    struct excerpt_site *sites; /* by site */
    TABLE(struct excerpt_name) names;
    TABLE(struct excerpt_name) counters;
    TABLE(struct excerpt_place) places;
    TABLE(char *) callers;

    /* Set by pairing_create. */
    bool folds_polls;
    int64_t begin, end; /* of the events */

    /* Kept by walks. */
    bool out_of_time; /* they have ended early */
    uint64_t events_read, events_to_read;
    int64_t progress_due_ns;
    bool progress_shown;
};

/* Aligns the trace's clocks. Fails if the options select nothing. Free it either way. */
bool excerpt_init(struct excerpt *excerpt, struct trace *trace, struct symbols *symbols,
                  const struct excerpt_options *options, struct failure *why);
void excerpt_free(struct excerpt *excerpt);

static inline bool excerpt_has_interval(const struct excerpt *excerpt)
{
    return excerpt->options.from || excerpt->options.to;
}

static inline bool excerpt_has_peer(const struct excerpt *excerpt, int32_t peer)
{
    return peer >= 0 && excerpt->selected[peer];
}

static inline const struct excerpt_name *excerpt_name_of(const struct excerpt *excerpt,
                                                         uint32_t site)
{
    return &excerpt->names.items[excerpt->sites[site].name];
}

static inline enum function_id excerpt_function_of(const struct excerpt *excerpt, uint32_t site)
{
    return excerpt->trace->sites.items[site].function;
}

/* "NOUN 3", or "NOUN 3 thread 1" for a later thread. */
struct shown excerpt_stream_name(const struct excerpt *excerpt, const char *noun, uint32_t stream);

/* The printable name of the node that a process ran on. Free it. */
char *excerpt_host(const struct excerpt *excerpt, uint32_t process);

/* The selected members of one side of a communicator, in order. Free the result. */
uint32_t *excerpt_members(const struct excerpt *excerpt, uint32_t comm, int side, uint32_t *count);

/* The communicator's printable name, made up if it has none. Free it. */
char *excerpt_comm_name(const struct excerpt *excerpt, uint32_t comm);

/* Says that `passes` more readings of the events are to come. */
void excerpt_plan_passes(struct excerpt *excerpt, unsigned passes);

/* Shows progress and looks at the deadline. */
void excerpt_tick(struct excerpt *excerpt);

/* What is known about a run, and how other files add to it.
 *
 * A report is built by running the registered parts in order. A part reads what earlier ones left
 * here, and adds findings, caveats, keys of summary.json and sections:
 *
 *     static void add_locks(struct report *report) { ... }
 *     REPORT_PART(locks, .order = PART_ANALYSIS + 10, .needs_events = true, .add = add_locks)
 *
 * At the end of a step it is built twice: from totals alone, then with the events. Seconds are
 * summed over ranks unless said otherwise, and NAN means "not measured". */
#pragma once

#include "summarizer/report/document.h"

#include <jansson.h>

struct report_options {
    bool totals_only;    /* leave out the parts that need events */
    bool ended;          /* the job is known to be over, so a node that did not finish is lost */
    bool recompute;      /* ignore stored results */
    bool progress;       /* let report_progress write to stderr */
    bool parallel;       /* the analysis is spread over the tasks of a step */
    int64_t from, to;    /* ns from the start of the job; a `to` of 0 is its end */
    const char *ranks;   /* "0-3,8"; NULL for all */
    int64_t deadline_ns; /* on CLOCK_MONOTONIC; 0 for none. See report_out_of_time */
};

/* Pointers to processes are indices into trace->processes. */
struct process_list {
    int32_t *items;
    size_t count, capacity;
};

struct finding_place {
    const char *role; /* a constant: "waits", "was late", "called from" */
    struct location location;
};

struct finding {
    const char *kind; /* a constant: a key of summary.json's waits, or another */
    /* Allocated, as by format_text; the report frees them. */
    char *title;    /* a sentence of some 60 characters; the worst finding's is in the verdict */
    char *text;     /* what happened, in whole sentences */
    char *advice;   /* one next step */
    bool fatal;     /* a deadlock or an error: comes before all that merely costs time */
    double seconds; /* its cost */
    double gain_seconds;           /* the most that a fix could take off the elapsed time */
    struct process_list processes; /* sorted for you */
    ARRAY(struct finding_place) places;
    int32_t worst_process; /* its worst case, for the viewer; -1 for none */
    int64_t worst_begin, worst_end;
};

enum ending { ENDING_COMPLETED, ENDING_FAILED, ENDING_KILLED, ENDING_DEADLOCK, ENDING_RUNNING };

/* One process, within the interval asked for. */
struct rank_time {
    bool selected;      /* by options.ranks; all else is 0 if not */
    int64_t begin, end; /* from the end of MPI_Init to the start of MPI_Finalize, or its death */
    int64_t mpi_ns, useful_ns;
    uint64_t calls, bytes_sent;
};

/* The calls of one function, or from one site, over the selected ranks. */
struct usage {
    uint64_t calls, recorded, bytes;
    int64_t ns, nested_ns;
    uint32_t ranks;            /* that made such calls */
    int64_t least_ns, most_ns; /* on one of those ranks */
    int32_t most_process;
};

struct report {
    struct trace *trace;
    struct symbols *symbols;
    struct report_options options;

    /* From the start. */
    int64_t from, to;        /* the interval; INT64_MIN and INT64_MAX where it is open */
    struct rank_time *ranks; /* by process; only `selected` is set before PART_TOTALS */
    size_t selected_count;
    bool has_events; /* the index is loaded; false for totals_only */
    uint32_t world_count;

    /* From PART_TOTALS on. */
    enum ending ending;
    char *ending_text;      /* "Rank 3 died of SIGSEGV."; NULL for a run that completed */
    double elapsed_seconds; /* of the run, not summed */
    double mpi_seconds, useful_seconds;
    struct usage *sites; /* by site */
    struct usage functions[FUNCTION_COUNT];
    struct size_total sent[SIZE_CLASSES];
    uint64_t lost_calls, filtered_calls;
    struct {
        double parallel, load_balance, communication;
        double serialisation, transfer; /* for the analysis to set */
    } efficiency;

    /* For any part. */
    struct analysis *analysis; /* set at PART_CLOCKS, and freed with the report; NULL for none */
    bool waits_explained; /* set it if findings name the causes of waits: totals then guess none */
    bool unfinished;      /* set it, with a caveat, if time ran out */
    bool silent;          /* set it in a parallel task that is not to write the report */
    json_t *summary;      /* every key of the schema is there from the start, as null */
    struct document document;
    ARRAY(struct finding *) findings; /* worst first, once built */
    ARRAY(char *) caveats;

    char *verdict; /* once built */
    struct report_internals *internals;
};

enum part_order {
    PART_CLOCKS = 100, /* whatever shifts times */
    PART_TOTALS = 200,
    PART_ANALYSIS = 300,
    PART_FINDINGS = 800, /* those from totals */
    PART_SECTIONS = 900,
};

/* Take any number in between for a section of your own. */
enum section_order {
    SECTION_ENDING = 100, /* id "ending": how the job ended */
    SECTION_ERRORS = 150,
    SECTION_TIME = 200, /* id "time": where it went, and the efficiencies */
    SECTION_FINDINGS = 300,
    SECTION_WAITS = 400,
    SECTION_ACTIVITY = 500,
    SECTION_FUNCTIONS = 600,
    SECTION_HOTSPOTS = 700,
    SECTION_MESSAGES = 800,
    SECTION_REGIONS = 900,
    SECTION_ABOUT = 1000, /* id "about": the trace, and how things were measured */
};

struct report_part {
    int order;
    bool needs_events; /* or extras: runs only if has_events */
    void (*add)(struct report *report);
    struct report_part *next;
};

void report_register(struct report_part *part);

#define REPORT_PART(name, ...)                                                                     \
    __attribute__((constructor)) static void register_part_##name(void)                            \
    {                                                                                              \
        static struct report_part part = {__VA_ARGS__};                                            \
        report_register(&part);                                                                    \
    }

/* Fails only for options that select nothing. The trace and symbols must outlive the report.
 * Events are analysed at most once on an opened trace, since that corrects its clocks. */
struct report *report_build(struct trace *trace, struct symbols *symbols,
                            const struct report_options *options, struct failure *why);
void report_free(struct report *report);

void report_write(const struct report *report, enum format format, FILE *out);

/* A new finding, with NAN for its seconds and gain. The pointer stays valid. */
struct finding *report_add_finding(struct report *report, const char *kind);
void finding_add_site(struct report *report, struct finding *finding, const char *role,
                      uint32_t site);

/* Whether a loss of so many seconds, summed over ranks, deserves a finding. */
bool report_is_notable(const struct report *report, double seconds);

/* Says at the top of the report what it lacks or leaves out, in a sentence or two. */
void report_add_caveat(struct report *report, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Ask now and then, from any thread. Once true, wrap up with what there is. */
bool report_out_of_time(const struct report *report);

/* `done` runs from 0 to 1. Cheap, and for any thread; it shows only once work has taken a while. */
void report_progress(const struct report *report, const char *doing, double done);

/* Fills in `selected`, by process, from a list as for --itac-ranks; NULL is all. Fails if the list
 * is wrong or selects nothing. */
bool ranks_select(const struct trace *trace, const char *list, bool *selected, struct failure *why);

/* "3", or "1:3" for rank 3 of a second MPI_COMM_WORLD. */
struct shown rank_name(const struct trace *trace, int32_t process_index);

/* "rank 3", "ranks 0-2, 8" or "ranks 0, 2, 4 and 61 more", of processes in ascending order. */
struct ranks_text {
    char text[160];
};
struct ranks_text ranks_text(const struct trace *trace, const int32_t *processes, size_t count);

/* Values for summary.json. NAN and "" become null, and invalid UTF-8 is mended. */
json_t *summary_number(double value);
json_t *summary_text(const char *text);
json_t *summary_location(struct location location); /* {function, file, line} */
json_t *summary_ranks(const struct trace *trace, const int32_t *processes, size_t count);
void summary_write(const json_t *summary, FILE *out);

/* The one way to read a trace folder, whole, damaged or still being written.
 *
 *   trace_open         reads the totals files alone: job, nodes, processes, streams and sites
 *   trace_visit_totals gives each stream's totals by site
 *   trace_load_index   adds communicators and the list of blocks, which events need
 *   trace/cursor.h     decodes events, from any number of threads
 *
 * Times are nanoseconds from the start of the job. Strings are never NULL. */
#pragma once

#include "trace/functions.h"
#include "trace/totals.h"

#define TIME_NEVER INT64_MIN

/* Says that the node's clock read `local` when the job's read `local + shift`. */
struct clock_point {
    int64_t local, shift;
};

struct trace_node {
    const char *name; /* of its files */
    const char *host;
    const char *warnings;
    uint32_t flags;                       /* enum node_flag */
    int64_t last_seen;                    /* when its totals were taken */
    uint64_t file_bytes;                  /* after trace_load_index, as is the next */
    uint32_t damaged_blocks;              /* stretches of its files that were skipped */
    ARRAY(struct clock_point) correction; /* see trace_correct_clock */
};

struct trace_process {
    uint32_t node;
    uint32_t world; /* 0 for the first MPI_COMM_WORLD; more come from spawn or later programs */
    int32_t rank;
    uint32_t world_size;
    uint32_t flags; /* enum process_flag */
    uint32_t pid;
    const char *command, *mpi_library;
    int64_t init_begin, init_end, finalize_begin, finalize_end, exit_time; /* or TIME_NEVER */
    int64_t paused_ns;
    int32_t exit_status; /* as from wait(); -1 if unknown */
    int32_t abort_code;
    uint32_t first_stream, stream_count; /* the first is the thread that started MPI */
};

struct trace_block {
    int64_t begin, end;
    uint32_t events;
    bool gap_before; /* blocks before it are missing: size limit, full disk or damage */
    uint8_t file;
    uint32_t size;
    uint64_t offset, first_record, begin_ticks, end_ticks;
};

struct trace_stream {
    uint32_t process;
    uint32_t thread; /* 0, 1, 2... Threads that live one after another share a stream */
    uint32_t thread_id;
    uint32_t last_site; /* of its latest call; 0 for none */
    int64_t last_begin;
    int64_t last_end; /* TIME_NEVER if it is still in that call, which the totals then lack */
    ARRAY(struct awaited) awaited; /* by that call, after trace_load_index; numbered as events */
    struct collective_place last_collective; /* after trace_load_index */
    bool awaits_more;                        /* than are listed */
    ARRAY(struct trace_block) blocks;        /* in order of time, after trace_load_index */
};

struct trace_module {
    const char *path, *build_id;
};

struct trace_site {
    enum function_id function;
    uint32_t caller;  /* 0 for none */
    uint32_t module;  /* 0 if the place is given by file and line, or unknown */
    uint64_t offset;  /* a return address; for a region with no name, its function's address */
    const char *name; /* of a region or counter ("Class:name"), or of the code at file and line */
    const char *file;
    uint32_t line;
};

struct trace_comm {
    enum comm_kind kind;
    uint32_t parent;
    const char *name;
    uint32_t size;        /* of the first group */
    uint32_t remote_size; /* of the second, for an intercommunicator */
    int32_t *members;     /* size + remote_size processes, by rank; PEER_UNKNOWN if not traced */
};

struct trace {
    const char *path;
    struct job_info job;
    int64_t start_realtime_ns;
    uint32_t unreadable_nodes; /* whose files are there but gave no totals */
    ARRAY(struct trace_node) nodes;
    ARRAY(struct trace_process) processes; /* by world, then rank; untraced ranks are left out */
    ARRAY(struct trace_stream) streams;    /* by process, then thread */
    ARRAY(struct trace_module) modules;    /* in these three, item 0 means "none" */
    ARRAY(struct trace_site) sites;
    ARRAY(struct trace_comm) comms;
    struct trace_internals *internals;
};

/* NULL, with the reason, if the path holds no trace that this version can read. */
struct trace *trace_open(const char *path, struct failure *why);
void trace_close(struct trace *trace);

struct site_usage {
    uint32_t site;
    uint64_t calls, bytes;
    int64_t ns, nested_ns;       /* ns leaves the nested time out */
    uint64_t recorded, filtered; /* calls - recorded - filtered were lost */
};

struct stream_usage {
    uint32_t stream;
    ARRAY(struct site_usage) sites; /* those with calls; one site may come twice */
    struct size_total sent[SIZE_CLASSES], received;
};

/* Calls `visit` for each stream, node by node. The sites of MPI_Init and MPI_Finalize are among
 * them (GROUP_STARTUP); all other calls lie between those two. */
void trace_visit_totals(const struct trace *trace,
                        void (*visit)(const struct stream_usage *usage, void *context),
                        void *context);

/* Skips and counts what is damaged. A second call does nothing. */
void trace_load_index(struct trace *trace);

/* Reads every block's checksum, drops the damaged ones from the index, and counts `recorded`
 * afresh. Loading the index does the same for a node whose file is not as its totals say. */
void trace_verify(struct trace *trace);

/* Nodes start out aligned by their wall clocks. This shifts all of a node's times, read so far
 * or later: linearly between the points, which are in order, and level beyond them. A second call
 * replaces the first, and its points too are in unshifted time. No cursor may be reading. */
void trace_correct_clock(struct trace *trace, uint32_t node, const struct clock_point *points,
                         size_t count);

/* Samples, findings of the checker and the like are kept in blocks that the reader passes on
 * unread. `process` is PEER_NONE for what belongs to the node. Needs the index. */
struct trace_extra {
    uint32_t node;
    int32_t process;
    const void *data;
    size_t size;
};
void trace_visit_extras(const struct trace *trace, uint16_t subject,
                        void (*visit)(const struct trace_extra *extra, void *context),
                        void *context);

/* For the ticks, and the process's own numbers for sites and communicators, inside extras. */
int64_t trace_time_of_ticks(const struct trace *trace, uint32_t node, uint64_t ticks);
uint32_t trace_site_of(const struct trace *trace, uint32_t stream, uint32_t own_site);
uint32_t trace_comm_of(const struct trace *trace, uint32_t process, uint32_t own_comm);

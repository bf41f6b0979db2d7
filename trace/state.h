/* What a traced process keeps up to date in shared memory besides its events, and what is stored
 * of it. Times are ticks; 0 is "not yet". Texts are offsets into the process's texts. */
#pragma once

#include "trace/event.h"

/* Where a call was made from: an address in a module, or a file and line given outright. */
struct site_definition {
    uint64_t offset;   /* a return address as the ELF file counts it, or else the line */
    uint32_t module;   /* text: the module's path, and in the next text its build id in hex */
    uint32_t file;     /* text */
    uint32_t name;     /* text: of a region or counter, or of the code at file and line */
    uint16_t function; /* enum function_id */
    uint16_t caller;   /* the next site up the stack, a lower number; 0 for none */
};

struct site_totals {
    uint64_t calls;
    uint64_t time; /* less the calls and regions nested inside */
    uint64_t bytes;
    uint64_t nested_time;
    uint64_t filtered; /* calls that were not meant to go into the trace */
};

/* One thing that a blocked call is waiting for. */
struct awaited {
    uint32_t kind; /* EVENT_SEND, EVENT_RECV_POST, EVENT_COLLECTIVE, or else EVENT_CALL */
    uint32_t comm;
    int32_t peer, tag;
    uint32_t number; /* UNNUMBERED for a receive whose place in the order is still open */
    uint32_t request;
};

enum {
    AWAITED_LIMIT = 16,
    SIZE_CLASSES = 42, /* class 0 is empty messages, and class n those below 2^n bytes */
};

static inline unsigned size_class(uint64_t bytes)
{
    unsigned bits = 63 - (unsigned)__builtin_clzll(2 * bytes + 1);
    return MIN(bits, SIZE_CLASSES - 1);
}

struct size_total {
    uint64_t messages, bytes;
};

struct collective_place {
    uint32_t comm, number;
};

struct stream_state {
    uint64_t call_begin; /* of the latest call... */
    uint64_t call_end;   /* ...which is still going on, and not in the totals, if this is 0 */
    uint32_t call_site;
    uint32_t awaited_count; /* if it is going on. May exceed AWAITED_LIMIT */
    struct awaited awaited[AWAITED_LIMIT];
    struct size_total sent[SIZE_CLASSES]; /* point-to-point */
    struct size_total received;
    uint64_t dropped; /* records for which the ring had no room */
    uint32_t thread_id, unused;
    struct collective_place last_collective; /* the latest that it has done its part in */
};

enum process_flag {
    PROCESS_SPAWNED = 1 << 0,
    PROCESS_SESSIONS = 1 << 1, /* started by MPI_Session_init */
    PROCESS_THREADED = 1 << 2, /* MPI_THREAD_MULTIPLE */
    PROCESS_ABORTED = 1 << 3,  /* called MPI_Abort, with abort_code */
    PROCESS_EXITING = 1 << 4,  /* reached exit() */
    PROCESS_NO_MPI = 1 << 5,
    PROCESS_FILTERED = 1 << 6,       /* some calls are kept out of the trace on purpose */
    PROCESS_THREADS_MISSED = 1 << 7, /* there was no memory for some thread: totals lack it */
    PROCESS_OTHERS_BUSY =
        1 << 8, /* a thread that is not in MPI has run of late, and may yet call */
};

struct process_state {
    uint64_t world; /* the same in all processes of one MPI_COMM_WORLD; may recur in a later one */
    uint64_t init_begin, init_end, finalize_begin, finalize_end;
    uint64_t paused_time, paused_since;
    int32_t rank; /* -1 until known */
    uint32_t world_size;
    uint32_t flags;
    int32_t abort_code;
    uint32_t pid;
    int32_t task;         /* Slurm's number for it; -1 for none */
    uint32_t command;     /* text */
    uint32_t mpi_library; /* text */
};

/* As seen from outside. */
struct process_exit {
    uint64_t time;  /* 0 while it lives */
    int32_t status; /* as from wait(); -1 if unknown */
    uint32_t unused;
};

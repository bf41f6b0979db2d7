/* The second pass over a process's events: events.c has regions, counters and pauses, and
 * transfers.c what the calls did. */
#pragma once

#include "summarizer/import/archive.h"
#include "summarizer/import/assembler.h"

struct thread {
    struct assembler assembler;
    struct map sites;
    uint64_t paused_since;
};

struct import {
    struct archive *archive;
    struct builder *builder;
    uint32_t process, built_process;
    double ns_per_tick;
    bool order_may_slip; /* messages or collectives may be missing from the middle */
    TABLE(struct thread) threads;
    struct thread *thread; /* of the current event... */
    uint64_t now;          /* ...and its time */
    OTF2_LocationRef location;
    uint64_t first_time, last_time, last_call_end, paused_ns;
    bool has_started; /* MPI_Init has returned */
    size_t next_outcome;
    struct map requests; /* by OTF2's id: a struct open_request */
    ARRAY(uint32_t) free_ids;
    uint32_t last_id;
};

/* Makes the event the current one, and returns `data` as what it is. */
struct import *begin_event(void *data, OTF2_LocationRef location, OTF2_TimeStamp time);

/* Declares it to the builder if need be. NULL if the process is no member. */
struct membership *membership_of(struct import *import, enum comm_kind kind, uint32_t reference);

bool is_in_mpi(const struct import *import);

/* Where the tracer recorded no MPI call around it, the part becomes a call of `function`. */
OTF2_CallbackCode add_part(struct import *import, enum function_id function, struct record part);

void listen_for_transfers(OTF2_GlobalEvtReaderCallbacks *callbacks);

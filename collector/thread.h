/* A thread's stream: its ring, its sites with their totals, and what it has open. Only the thread
 * itself touches any of it. One that ends leaves it all to the next thread that starts. */
#pragma once

#include "collector/entry.h"
#include "collector/process.h"

enum site_flag {
    SITE_HIDDEN = 1 << 0,     /* in the totals, and not in the trace */
    SITE_IN_MPI = 1 << 1,     /* MPI's own call */
    SITE_IN_BINDING = 1 << 2, /* from a Fortran binding */
    SITE_UNWIND = 1 << 3,     /* the true site takes more than the return address */
    SITE_PYTHON = 1 << 4,
    SITE_INDIRECT = SITE_IN_MPI | SITE_IN_BINDING | SITE_UNWIND | SITE_PYTHON,
};

struct site {
    word address;  /* with `kind`, the key */
    uint32_t kind; /* the function, and in the upper half the caller's site */
    uint16_t id;
    uint8_t flags;
    bool polling; /* is in the current run of failed polls */
    struct site_totals *shared;
    struct site_totals totals;
    struct site_definition definition;
    uint8_t stack_skip, stack_depth;
};

/* A region, or an MPI call that has had others inside it. */
struct level {
    struct site *site;
    const struct frame *frame;  /* NULL for a region */
    const void *return_address; /* of that frame */
    uint64_t begin, nested;
    bool entered; /* its EVENT_ENTER is in the ring */
    bool counted;
};

enum { LEVEL_LIMIT = 1024, CACHE_SIZE = 64, CACHE_BITS = 6 };

/* What must go into the ring before the next event. */
enum pending { PENDING_POLLS = 1 << 0, PENDING_ENTERS = 1 << 1, PENDING_GAP = 1 << 2 };

struct cached_handle {
    word handle;
    word value;
    uint32_t epoch;
};

struct thread {
    struct stream_chunk *shared;
    uint64_t head, checkpoint; /* thread_make_room is due when they meet */
    uint64_t ring_mask;
    struct site **site_table;
    unsigned site_shift;
    unsigned pending;
    const struct frame *open; /* the MPI call that it is in */
    struct site *open_site;
    uint64_t open_begin;
    const void *open_return;
    const struct frame *fortran; /* the Fortran call that it is in... */
    bool fortran_seen;           /* ...which has reached its C wrapper */
    uint16_t fortran_function, fortran_twin;
    unsigned nested_calls; /* levels that are MPI calls */
    struct level *level;   /* the innermost; levels[0] is the thread itself */
    uint32_t next_request, requests_left;
    struct request *spare_requests;
    unsigned spare_count;
    enum gap_cause gap_cause;

    unsigned poll_count;
    uint64_t poll_deadline, poll_latest_deadline;
    struct poll_run polls;
    struct site *poll_sites[POLL_SITES_LIMIT];

    struct size_total received;
    struct size_total sent[SIZE_CLASSES];
    struct cached_handle types[CACHE_SIZE], comms[CACHE_SIZE];

    uint32_t site_count, table_count;
    struct site no_site; /* for what is neither counted nor traced */
    struct site_totals no_totals;
    struct record no_record;
    uint64_t dropped;
    unsigned levels_beyond; /* regions past LEVEL_LIMIT */
    void *scratch;          /* for long arrays of requests */
    size_t scratch_size;
    bool scratch_in_use;
    bool in_use, busy;
    struct thread *next;
    struct level levels[LEVEL_LIMIT];
};

extern __thread struct thread *current_thread __attribute__((tls_model("initial-exec")));

/* The calling thread's, made if need be. NULL if the process is not traced or memory is short. */
struct thread *thread_get(void);

/* Where the next record goes once `checkpoint` is reached: in the ring, or nowhere. */
struct record *thread_make_room(struct thread *thread);

/* Writes what is pending. `now` is when the next event begins. */
void thread_settle(struct thread *thread, uint64_t now);

/* Ends the calling thread's open regions and its run of polls. */
void thread_close_all(uint64_t now);

/* Copies every stream's totals to the shared memory again. No thread may be in MPI. */
void threads_restore_shared(void);

ALWAYS_INLINE void thread_put(struct thread *thread, struct record record)
{
    struct record *slot = LIKELY(thread->head != thread->checkpoint)
                              ? &thread->shared->records[thread->head++ & thread->ring_mask]
                              : thread_make_room(thread);
    *slot = record;
    ring_publish(&thread->shared->ends, thread->head);
}

ALWAYS_INLINE struct cached_handle *cache_slot(struct cached_handle *cache, word handle)
{
    return &cache[(handle * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - CACHE_BITS)];
}

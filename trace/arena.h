/* The memory that a node's ranks share with its aggregator: one sealed memfd, cut into chunks, of
 * which only the pages in use exist. Chunk 0 is the node's; the ranks claim the others.
 *
 * A program may write over any of it. So neither side takes an index or a size from it unchecked,
 * and the collector keeps its own copy of everything that it needs. */
#pragma once

#include "config/settings.h"
#include "trace/ring.h"
#include "trace/state.h"

#include <fcntl.h>

enum {
    CHUNK_SIZE = 2 << 20,
    CHUNK_LIMIT = 8192,
    SITE_LIMIT = 16384,
    TEXTS_SIZE = 1 << 20,
    MESSAGE_RING_SIZE = 256 << 10,
    RING_RECORDS_LIMIT = 16384,
    POLL_SITES_LIMIT = 8,
    RUN_ID_SIZE = 64,
};

/* Changes with the layout, so that an upgrade under a running job cannot be misread. */
#define ARENA_MAGIC (UINT64_C(0x31616e6572417469) + sizeof(struct arena_header))

struct arena_header {
    uint64_t magic;
    char run_id[RUN_ID_SIZE];
    uint64_t ticks_per_second; /* roughly; 0 if ticks are CLOCK_MONOTONIC's nanoseconds */
    _Atomic uint32_t hosted;   /* somebody other than the ranks will wait for the report */
    _Atomic uint32_t ready;    /* settings are filled in */
    _Atomic uint32_t doorbell;
    _Atomic uint32_t heartbeat; /* goes up whenever the aggregator has drained a ring */
    _Atomic uint32_t chunks_claimed;
    _Atomic uint32_t processes_staying;
    _Atomic uint32_t warned; /* a rank of this node has said why it runs untraced */
    _Atomic uint64_t ring_bytes;
    struct settings settings;
};

enum chunk_type {
    CHUNK_FREE,
    CHUNK_CLAIMED,
    CHUNK_PROCESS = 0x636f7250,
    CHUNK_STREAM = 0x6d727453,
    CHUNK_MESSAGES = 0x7367734d,
    CHUNK_PART = 0x74726150, /* laid out by whatever its subject belongs to */
};

struct chunk_header {
    _Atomic uint32_t type; /* stored last */
    uint32_t process;      /* the number of its process's chunk */
    uint32_t capacity;     /* of a stream's ring */
    uint32_t subject;      /* of messages: 0 for communicators, or an enum extra_subject */
};

struct process_chunk {
    struct chunk_header header;
    struct process_state state;
    int32_t exit_code;     /* with PROCESS_EXITING */
    _Atomic uint32_t left; /* it has recorded all that it will */
    _Atomic uint32_t text_size;
    uint64_t pid_namespace; /* its inode */
    char texts[TEXTS_SIZE];
};

struct shared_site {
    struct site_definition definition;
    struct site_totals totals;
};

/* Failed polls that are in the totals and not yet in the ring. */
struct poll_run {
    uint64_t begin, end;
    uint32_t site_count;
    struct {
        uint64_t calls_before, time_before;
        uint32_t site;
    } sites[POLL_SITES_LIMIT];
};

/* `totals` are those of the run's site number `index`. */
static inline struct record poll_record(const struct poll_run *run, unsigned index,
                                        const struct site_totals *totals)
{
    return (struct record){
        .begin = run->begin,
        .end = run->end,
        .site = (uint16_t)run->sites[index].site,
        .kind = EVENT_POLLS,
        .flags = index ? EVENT_CONTINUES : 0,
        .number = (uint32_t)(totals->calls - run->sites[index].calls_before),
        .bytes = totals->time - run->sites[index].time_before,
    };
}

struct stream_chunk {
    struct chunk_header header;
    struct ring_ends ends;
    struct stream_state state;
    struct poll_run polls;
    _Atomic uint32_t site_count;
    _Alignas(64) struct shared_site sites[SITE_LIMIT];
    struct record records[];
};

/* A ring of bytes. Its head moves by whole messages. */
struct message_chunk {
    struct chunk_header header;
    struct ring_ends ends;
    uint8_t bytes[MESSAGE_RING_SIZE];
};

_Static_assert(sizeof(struct stream_chunk) + RING_RECORDS_LIMIT * sizeof(struct record) <=
                   CHUNK_SIZE,
               "a stream fits a chunk");

static inline off_t chunk_offset(uint32_t chunk)
{
    return (off_t)chunk * CHUNK_SIZE;
}

/* Whoever owns a chunk holds a lock on its first byte, which the kernel drops when the owner dies,
 * however it dies and whatever its pid means here. The aggregator owns chunk 0. */
static inline struct flock chunk_lock(uint32_t chunk)
{
    return (struct flock){
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = chunk_offset(chunk), .l_len = 1};
}

static inline bool chunk_owner_lives(int arena, uint32_t chunk)
{
    struct flock lock = chunk_lock(chunk);
    return fcntl(arena, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

static inline void arena_ring_doorbell(struct arena_header *header)
{
    if (!atomic_exchange(&header->doorbell, 1))
        futex_wake(&header->doorbell);
}

#include "aggregator/daemon/discovery.h"

#include "aggregator/daemon/notices.h"
#include "aggregator/daemon/output.h"
#include "aggregator/daemon/watch.h"

#include <sys/mman.h>

static bool seen[CHUNK_LIMIT];
static uint32_t seen_count;
static struct traced_process *owners[CHUNK_LIMIT];

static void *map_chunk(uint32_t chunk, size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, node.arena, chunk_offset(chunk));
    if (memory != MAP_FAILED)
        return memory;
    warn_user("memory", "cannot map the rings on %s: %m; calls are missing from the totals",
              node.host);
    node_raise_flag(NODE_CORRUPTED);
    return NULL;
}

static void add_process(uint32_t chunk)
{
    struct process_chunk *shared = map_chunk(chunk, sizeof *shared);
    if (!shared)
        return;
    struct traced_process *process = owners[chunk] = allocate(1, sizeof *process);
    process->chunk = chunk;
    process->shared = shared;
    watch_process(process);
    watch_check(process);
    node.processes[node.process_count] = process;
    node.process_count++;
    EACH_PART(process_started, process);
}

/* A ring still holds what an aggregator that died had taken from it, until it is written over. */
static uint64_t starting_position(const struct traced_process *process, struct ring_ends *ends,
                                  uint64_t written, uint64_t capacity)
{
    if (!node.resumed)
        return 0;
    uint64_t head = ends->head;
    uint64_t oldest =
        process->dead || process->shared->left == 1 ? head - MIN(head, capacity - 1) : ends->tail;
    return MIN(MAX(written, MIN(oldest, ends->tail)), head);
}

static void add_stream(struct traced_process *process, uint32_t chunk, uint32_t capacity)
{
    struct stream stream = {.chunk = chunk, .capacity = capacity};
    if (!powerof2(capacity) || !capacity || capacity > RING_RECORDS_LIMIT)
        return;
    stream.shared = map_chunk(chunk, sizeof *stream.shared + capacity * sizeof(struct record));
    if (!stream.shared)
        return;
    stream.tail = stream.flushed = starting_position(
        process, &stream.shared->ends, output_position(BLOCK_EVENT_DATA, 0, chunk), capacity);
    *ARRAY_ADD(process->streams) = stream;
}

static void add_message_ring(struct traced_process *process, uint32_t chunk, uint16_t subject)
{
    struct message_ring ring = {.subject = subject,
                                .shared = map_chunk(chunk, sizeof *ring.shared)};
    if (!ring.shared)
        return;
    uint64_t written =
        output_position(subject ? BLOCK_EXTRA : BLOCK_COMMS, subject, process->chunk);
    ring.tail = starting_position(process, &ring.shared->ends, written, MESSAGE_RING_SIZE);
    if (ring.tail > written) /* the next place where a message is known to begin */
        ring.tail = ring.shared->ends.tail;
    *ARRAY_ADD(process->message_rings) = ring;
}

static void tell_parts(const struct traced_process *owner, uint32_t chunk, uint32_t subject)
{
    EACH_PART(chunk_found, owner, chunk, subject);
}

/* Whether the chunk is dealt with. Reading, unlike mapping, gives a hole no memory. */
static bool examine(uint32_t chunk)
{
    struct chunk_header header;
    if (pread(node.arena, &header, sizeof header, chunk_offset(chunk)) != sizeof header)
        return false;
    struct traced_process *owner = header.process < CHUNK_LIMIT ? owners[header.process] : NULL;
    if (header.type == CHUNK_PROCESS)
        add_process(chunk);
    else if (header.type == CHUNK_STREAM && owner)
        add_stream(owner, chunk, header.capacity);
    else if (header.type == CHUNK_MESSAGES && owner)
        add_message_ring(owner, chunk, (uint16_t)header.subject);
    else if (header.type == CHUNK_PART && owner)
        tell_parts(owner, chunk, header.subject);
    else
        return false;
    return true;
}

bool discover_chunks(bool thorough)
{
    enum { AGAIN_AFTER_MS = 20, LOOK_BEYOND = 64 };
    static uint32_t claimed_before;
    static int64_t looked;
    uint32_t claimed = node.header->chunks_claimed;
    if (!thorough &&
        (claimed == seen_count || (claimed == claimed_before && clock_ns(CLOCK_MONOTONIC) - looked <
                                                                    AGAIN_AFTER_MS * NS_PER_MS)))
        return false;
    claimed_before = claimed;
    looked = clock_ns(CLOCK_MONOTONIC);
    size_t processes = node.process_count;
    /* The count itself may have been written over. */
    uint32_t last = thorough ? MAX(claimed, seen_count + LOOK_BEYOND) : claimed;
    for (uint32_t chunk = 1; chunk <= last && chunk < node.chunk_limit; chunk++) {
        if (!seen[chunk] && examine(chunk)) {
            seen[chunk] = true;
            seen_count++;
            last = thorough ? MAX(last, chunk + LOOK_BEYOND) : last;
        }
    }
    return node.process_count > processes;
}

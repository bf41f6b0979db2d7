#include "aggregator/daemon/rings.h"

#include "aggregator/daemon/notices.h"
#include "aggregator/daemon/output.h"
#include "trace/encoder.h"

static void note_corruption(void)
{
    node_raise_flag(NODE_CORRUPTED);
    warn_user("corrupted", "the program wrote over the tracer's memory on %s; the trace has gaps",
              node.host);
}

/* Under a tight limit, the last blocks of all threads must still fit the tail together. */
static size_t block_length(void)
{
    enum { BYTES_PER_EVENT = 8, TAIL_SHARE = 8, LEAST = 64 };
    return MAX(output_size_limit() / TAIL_SHARE / BYTES_PER_EVENT / node.process_count, LEAST);
}

static void encode(struct stream *stream, const struct record *records, size_t count,
                   struct buffer *out)
{
    uint64_t slack = (uint64_t)node.ticks_per_unit * 100000000; /* a second */
    if (!stream->encoder)
        stream->encoder = encoder_create(stream->chunk, node.ticks_per_unit, stream->tail);
    encoder_limit_blocks(stream->encoder, block_length());
    if (encoder_add(stream->encoder, records, count, node_ticks() + slack, out))
        note_corruption();
}

static void close_encoder(struct stream *stream, struct buffer *out)
{
    if (stream->encoder)
        encoder_flush(stream->encoder, out);
    encoder_free(stream->encoder);
    stream->encoder = NULL;
}

static void drain_stream(struct stream *stream, bool discard, struct buffer *out)
{
    struct ring_ends *ends = &stream->shared->ends;
    uint64_t filled = ring_filled(ends, stream->tail);
    if (filled > stream->capacity || stream->shared->header.type != CHUNK_STREAM)
        note_corruption();
    if (filled > stream->capacity)
        filled = 0; /* the thread's next record puts the head right */
    if (filled && discard) {
        close_encoder(stream, out);
        stream->tail += filled;
        filled = 0;
    }
    while (filled) {
        size_t at = stream->tail & (stream->capacity - 1);
        size_t count = MIN(filled, stream->capacity - at);
        encode(stream, stream->shared->records + at, count, out);
        stream->tail += count;
        filled -= count;
    }
    if (ends->tail != stream->tail) {
        ring_release(ends, stream->tail);
        node.header->heartbeat++;
    }
}

static void drain_messages(const struct traced_process *process, struct message_ring *ring,
                           struct buffer *out)
{
    static uint8_t bytes[MESSAGE_RING_SIZE];
    uint64_t size = ring_filled(&ring->shared->ends, ring->tail);
    if (size > MESSAGE_RING_SIZE) {
        note_corruption();
    } else if (size) {
        size_t at = ring->tail % MESSAGE_RING_SIZE;
        size_t before_wrap = MIN(size, MESSAGE_RING_SIZE - at);
        memcpy(bytes, ring->shared->bytes + at, before_wrap);
        memcpy(bytes + before_wrap, ring->shared->bytes, size - before_wrap);
        struct block_header header = {.type = ring->subject ? BLOCK_EXTRA : BLOCK_COMMS,
                                      .subject = ring->subject,
                                      .owner = process->chunk,
                                      .first = ring->tail,
                                      .count = (uint32_t)size};
        block_append(out, header, bytes, size);
        ring->tail += size;
        node.header->heartbeat++;
    }
    if (ring->shared->ends.tail != ring->tail)
        ring_release(&ring->shared->ends, ring->tail);
}

void rings_drain(struct traced_process *process, bool discard, struct buffer *out)
{
    ARRAY_EACH (stream, process->streams)
        drain_stream(stream, discard, out);
}

void rings_drain_messages(struct traced_process *process, bool all, struct buffer *out)
{
    ARRAY_EACH (ring, process->message_rings)
        if (all || ring_filled(&ring->shared->ends, ring->tail) >= MESSAGE_RING_SIZE / 4)
            drain_messages(process, ring, out);
}

void rings_flush(struct traced_process *process, bool all, struct buffer *out)
{
    ARRAY_EACH (stream, process->streams) {
        if (stream->encoder && (all || stream->tail - stream->flushed >= stream->capacity / 2)) {
            encoder_flush(stream->encoder, out);
            stream->flushed = stream->tail;
        }
    }
}

static void encode_open_polls(struct stream *stream, struct buffer *out)
{
    struct poll_run run = stream->shared->polls;
    if (output_position(BLOCK_EVENT_DATA, 0, stream->chunk) > stream->tail)
        return; /* an earlier aggregator got this far */
    for (unsigned i = 0; i < run.site_count && run.site_count <= POLL_SITES_LIMIT; i++) {
        struct record record =
            poll_record(&run, i, &stream->shared->sites[run.sites[i].site % SITE_LIMIT].totals);
        if (record.number && record.end >= record.begin)
            encode(stream, &record, 1, out);
    }
}

void rings_retire(struct traced_process *process, struct buffer *out)
{
    rings_drain_messages(process, true, out);
    ARRAY_EACH (stream, process->streams) {
        drain_stream(stream, false, out);
        encode_open_polls(stream, out);
        close_encoder(stream, out);
    }
}

void rings_release_memory(struct traced_process *process)
{
    ARRAY_EACH (stream, process->streams) {
        size_t size = stream->capacity * sizeof(struct record);
        fallocate(node.arena, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  chunk_offset(stream->chunk) + (off_t)offsetof(struct stream_chunk, records),
                  (off_t)size);
        node.header->ring_bytes -= size;
    }
}

/* Decodes a trace's blocks, in any order. Each thread needs a cursor of its own. A cursor keeps
 * few files open, and one block's events: at most BLOCK_EVENTS. */
#pragma once

#include "trace/block.h"
#include "trace/reader.h"

/* A stretch of up to SLICE_EVENTS events. It begins where the one before it ends. */
struct block_slice {
    int64_t end;
    int64_t mpi_ns;
    uint32_t longest_site; /* of the call that took longest */
};

struct block_site {
    uint32_t site;
    uint64_t calls;
    int64_t ns; /* inside MPI calls; 0 for regions */
};

/* Enough to draw a block without decoding it. */
struct block_overview {
    ARRAY(uint32_t) open_sites; /* entered and not closed when the block begins, outermost first */
    ARRAY(struct block_slice) slices;
    ARRAY(struct block_site) sites;
};

struct cursor *cursor_create(const struct trace *trace);
void cursor_free(struct cursor *cursor);

/* Both give NULL for a damaged block. The result holds until the same function is next called. */
const struct event *cursor_events(struct cursor *cursor, uint32_t stream, size_t block);
const struct block_overview *cursor_overview(struct cursor *cursor, uint32_t stream, size_t block);

/* The first of the stream's blocks that ends at or after `time`, or their count. */
size_t stream_block_at(const struct trace_stream *stream, int64_t time);

/* Reads one stream from a block onwards, a few events at a time, holding only the block's packed
 * columns: a tenth of the memory of its events, for work that has every stream open at once. */
struct stream_reader *stream_reader_create(uint32_t stream, size_t first_block);
void stream_reader_free(struct stream_reader *reader);

/* Decodes up to `capacity` events and returns how many; 0 at the end. Missing and damaged blocks
 * come as one EVENT_GAP. Any cursor of the trace may be lent to each call. */
size_t stream_reader_next(struct stream_reader *reader, struct cursor *cursor, struct event *events,
                          size_t capacity);

/* Turns one stream's records into blocks. Records may be garbage: those that cannot be true are
 * left out, and readers see a gap there. */
#pragma once

#include "trace/block.h"
#include "trace/event.h"

/* `position` is how many records the stream had before the first one to be added. */
struct encoder *encoder_create(uint32_t stream, uint32_t ticks_per_unit, uint64_t position);
void encoder_free(struct encoder *encoder);

/* Shortens blocks from the next one on; at most BLOCK_EVENTS. */
void encoder_limit_blocks(struct encoder *encoder, size_t events);

/* Appends to `out` any blocks that fill up. Returns how many records it had to leave out; one
 * that ends after the tick `latest` is among them. */
size_t encoder_add(struct encoder *encoder, const struct record *records, size_t count,
                   uint64_t latest, struct buffer *out);

/* Appends the block so far, if it has anything. */
void encoder_flush(struct encoder *encoder, struct buffer *out);

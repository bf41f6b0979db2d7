/* Turns one event block back into records, whose times are then in units, not ticks. */
#pragma once

#include "trace/block.h"
#include "trace/columns.h"

/* All zero is a decoder with nothing left. */
struct decoder {
    struct context *contexts;
    struct buffer columns;
    const uint8_t *tokens, *gaps, *durations, *low_bytes;
    struct span misses;
    size_t left;
    uint64_t begin, end; /* of the latest call */
    unsigned call_position;
};

/* From a block that block_read gave. What this accepts decodes without further checks. */
bool decoder_start(struct decoder *decoder, const struct buffer *block);

/* Returns how many records it gave. */
size_t decoder_next(struct decoder *decoder, struct record *records, size_t capacity);

void decoder_free(struct decoder *decoder);

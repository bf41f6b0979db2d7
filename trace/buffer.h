/* Bytes being put together or taken apart: varints, strings and zstd frames. */
#pragma once

#include "common/basics.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

enum { VARINT_LIMIT = 10 };

/* All zero is an empty buffer. */
struct buffer {
    uint8_t *items;
    size_t count, capacity;
};

/* Makes room for `size` more bytes, and returns where they would go. */
uint8_t *buffer_room(struct buffer *buffer, size_t size);
void buffer_put(struct buffer *buffer, const void *data, size_t size);
void buffer_put_number(struct buffer *buffer, uint64_t value);
void buffer_put_text(struct buffer *buffer, const char *text);

/* A struct as a count and that many 64-bit words, so that a later version can lengthen it. */
void buffer_put_words(struct buffer *buffer, const void *data, size_t size);

enum packing {
    PACK_CHECKED, /* with a checksum of its own */
    PACK_REPEATS,
    PACK_NOISE, /* entropy coding alone */
};

/* Appends one zstd frame. */
void buffer_pack(struct buffer *buffer, const void *data, size_t size, enum packing packing);

/* Replaces the contents with those of the frames, if they come to at most `limit` bytes. */
bool buffer_unpack(struct buffer *buffer, const void *frames, size_t size, size_t limit);

static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Reading past the end gives zeros and sets `failed`, so callers check once, afterwards. */
struct span {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct span span_of(const void *data, size_t size)
{
    return (struct span){data, size ? (const uint8_t *)data + size : data, false};
}

static inline size_t span_left(const struct span *span)
{
    return (size_t)(span->end - span->at);
}

static inline uint64_t span_number(struct span *span)
{
    uint64_t value = 0;
    for (unsigned shift = 0; span->at < span->end && shift < 64; shift += 7) {
        uint8_t byte = *span->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    span->failed = true;
    return 0;
}

/* A count of things that each take at least `least_size` of the bytes that are left. */
size_t span_count(struct span *span, size_t least_size);

/* NULL if there are too few. */
const void *span_bytes(struct span *span, size_t size);
const char *span_text(struct span *span);
void span_words(struct span *span, void *data, size_t size);

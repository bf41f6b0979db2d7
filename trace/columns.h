/* What the encoder and the decoder of event blocks must agree on.
 *
 * A record's arguments are seven 32-bit lanes. Each is predicted from the previous record of the
 * same context (site and position in the call) as "changes by as much as it did last time", which
 * covers constants, message numbers and counting tags alike. Only wrong guesses are stored. */
#pragma once

#include "trace/event.h"

#include <string.h>

typedef uint32_t lanes __attribute__((vector_size(16)));

/* The last 32 bytes of a record. The first lane, with site and kind, is not predicted. */
enum { LANE_COUNT = 8, LANES_OFFSET = offsetof(struct record, site) };
_Static_assert(sizeof(struct record) == LANES_OFFSET + 2 * sizeof(lanes), "no padding");

union lane_set {
    lanes half[2];
    uint32_t lane[LANE_COUNT];
};

struct context {
    union lane_set last, step;
};

enum { CONTEXT_COUNT = 256, POSITION_LIMIT = 63 };

/* `position` counts the events of the call before this one. */
static inline unsigned context_index(unsigned site, unsigned position)
{
    return (site + 41 * MIN(position, POSITION_LIMIT)) % CONTEXT_COUNT;
}

/* A token is the site, the kind, the flags, and a bit for each lane that was guessed wrong. */
enum { TOKEN_KIND_SHIFT = 16, TOKEN_FLAGS_SHIFT = 21, TOKEN_MISSES_SHIFT = 24 };
enum { KIND_MASK = 31, FLAGS_MASK = 7 };

static inline uint32_t zigzag(uint32_t difference)
{
    return (difference << 1) ^ (0 - (difference >> 31));
}

static inline uint32_t unzigzag(uint32_t coded)
{
    return (coded >> 1) ^ (0 - (coded & 1));
}

/* A time is one byte that holds its magnitude and top bits, which is worth entropy coding, and
 * 0, 1, 2, 3 or 8 low bytes, which are noise and go to a column of their own. */
enum { TIME_ONE = 128, TIME_TWO = 192, TIME_THREE = 224, TIME_EIGHT = 255 };

/* Writes eight bytes at `*low`, whatever it needs. */
static inline uint8_t time_put(uint64_t units, uint8_t **low)
{
    if (LIKELY(units < TIME_ONE))
        return (uint8_t)units;
    memcpy(*low, &units, sizeof units);
    if (units >> 8 < TIME_TWO - TIME_ONE) {
        *low += 1;
        return (uint8_t)(TIME_ONE + (units >> 8));
    }
    if (units >> 16 < TIME_THREE - TIME_TWO) {
        *low += 2;
        return (uint8_t)(TIME_TWO + (units >> 16));
    }
    if (units >> 24 < TIME_EIGHT - TIME_THREE) {
        *low += 3;
        return (uint8_t)(TIME_THREE + (units >> 24));
    }
    *low += 8;
    return TIME_EIGHT;
}

static inline unsigned time_low_bytes(uint8_t top)
{
    return top < TIME_ONE     ? 0
           : top < TIME_TWO   ? 1
           : top < TIME_THREE ? 2
           : top < TIME_EIGHT ? 3
                              : 8;
}

/* Reads eight bytes at `*low`, whatever it needs. */
static inline uint64_t time_get(uint8_t top, const uint8_t **low)
{
    if (LIKELY(top < TIME_ONE))
        return top;
    uint64_t bits;
    memcpy(&bits, *low, sizeof bits);
    unsigned size = time_low_bytes(top);
    *low += size;
    if (size == 8)
        return bits;
    uint64_t high = top - (size == 1 ? TIME_ONE : size == 2 ? TIME_TWO : TIME_THREE);
    return high << 8 * size | (bits & ((UINT64_C(1) << 8 * size) - 1));
}

/* An array whose items can also be found by a 64-bit key. */
#pragma once

#include "common/map.h"
#include "common/memory.h"

/* All zero is an empty table. The macros evaluate `table` more than once. */
#define TABLE(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
        struct map index;                                                                          \
    }
#define TABLE_ADD(table, key) (map_put(&(table).index, key, (table).count + 1), ARRAY_ADD(table))
#define TABLE_FIND(table, key)                                                                     \
    ({                                                                                             \
        uint64_t found_at = map_get(&(table).index, key);                                          \
        found_at ? &(table).items[found_at - 1] : NULL;                                            \
    })
#define TABLE_FREE(table) (map_free(&(table).index), ARRAY_FREE(table))

ALWAYS_INLINE uint64_t key_of(uint32_t kind, uint32_t reference)
{
    return (uint64_t)kind << 32 | reference;
}

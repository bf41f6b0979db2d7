/* A hash map from 64-bit keys to non-zero 64-bit values, such as an index plus one. Longer keys
 * are folded with hash_mix. All zero is an empty map. Allocates as common/memory.h does. */
#pragma once

#include "common/basics.h"

struct map_entry {
    uint64_t key;
    uint64_t value; /* 0 marks a free entry */
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (map->capacity - 1);
}

static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t at = map_home(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

/* 0 if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? map_probe(map, key)->value : 0;
}

void map_put(struct map *map, uint64_t key, uint64_t value);

/* Removes the key and returns its value, or 0. */
uint64_t map_take(struct map *map, uint64_t key);

void map_free(struct map *map);

/* The code that sampled processes have mapped: which file an address lies in, and where. */
#pragma once

#include "common/map.h"
#include "common/memory.h"
#include "trace/buffer.h"

#include <elfutils/libdw.h>
#include <sys/types.h>

/* A file of code. It is opened when first needed, and shared by all processes. */
struct image {
    char *path, *build_id;
    uint32_t number; /* from 1 */
    bool tried;
    Elf *elf;
    Dwarf_CFI *frame_table; /* NULL until the unwinder asks */
    struct map rules;       /* the unwinder's, by offset */
};

struct mapping {
    uint64_t begin, end, file_offset;
    struct image *image; /* NULL for code that no file holds */
    bool placed;
    uint64_t bias; /* once placed: an address less this is an offset */
};

struct address_space {
    pid_t pid;
    ARRAY(struct mapping) mappings; /* in order, and apart */
    int64_t read_at;
};

struct code_place {
    struct image *image; /* NULL, with offset 0, if unknown */
    uint64_t offset;
};

/* Replaces whatever was mapped there. */
void space_map(struct address_space *space, struct mapping mapping, const char *path, ino_t inode);

/* Takes what /proc lists. */
void space_read(struct address_space *space);

struct code_place space_find(struct address_space *space, uint64_t address);

/* The modules that one block names. */
struct module_list {
    struct map numbers;
    struct buffer texts;
};

uint64_t module_number(struct module_list *list, const struct image *image);

/* Appends the list, and empties it. */
void modules_put(struct module_list *list, struct buffer *out);

/* Appends a count and the items that `items` holds, and frees those. */
static inline void put_list(struct buffer *out, size_t count, struct buffer *items)
{
    buffer_put_number(out, count);
    if (items->count)
        buffer_put(out, items->items, items->count);
    ARRAY_FREE(*items);
}

/* SLOG2's binary tree of time ranges, written from the leaves up. A state or arrow lies in the
 * lowest node that spans it, and each node also holds previews of all that lies in its children. */
#pragma once

#include "summarizer/convert/print.h"
#include "summarizer/import/table.h"

enum { CATEGORY_PREVIEW_STATE = -3, CATEGORY_PREVIEW_ARROW = -2, CATEGORY_ARROW = 0 };

struct drawable {
    int64_t begin, end; /* ns from 0 */
    int64_t self_ns;
    uint64_t bytes;
    int32_t category;
    uint32_t from, to; /* lines; the same for a state */
    int32_t tag;
};

/* All drawables of one category between two lines. */
struct preview {
    uint32_t from, to;
    int32_t category;
    uint64_t count;
    int64_t begin, end;
    double begins, ends, self_ns; /* sums */
};

struct previews {
    struct preview *items;
    size_t count, capacity;
    struct map index;
};

struct file_block {
    uint64_t offset;
    uint32_t size;
};

struct node_head {
    double begin, end; /* seconds */
    uint16_t depth;
    uint32_t position;
    struct file_block block;
};

struct tree_node {
    struct node_head head;
    ARRAY(struct drawable) drawables;
    unsigned child_count;
    struct node_head child_heads[2];
    struct previews child_previews[2];
};

struct slog2_tree {
    struct printer *out;
    size_t leaf_drawables;
    ARRAY(struct tree_node) open; /* from the leaf to the root */
    ARRAY(struct node_head) written;
    size_t added; /* since the leaf began */
    int64_t latest;
    struct previews whole; /* after slog2_tree_finish; the root is then the last written */
};

/* In order of their ends. */
void slog2_tree_add(struct slog2_tree *tree, struct drawable drawable);
void slog2_tree_finish(struct slog2_tree *tree);

/* Java's byte order. */
void put_big_endian(struct printer *out, uint64_t value, size_t size);
void put_float(struct printer *out, double value);
void put_double(struct printer *out, double value);
void put_block(struct printer *out, struct file_block block);

#include "summarizer/convert/formats/slog2_tree.h"

#include "summarizer/report/units.h"

#include <endian.h>

enum {
    HEAD_SIZE = 34,
    LIST_COUNTS_SIZE = 8,
    STATE_SIZE = 33,
    ARROW_SIZE = STATE_SIZE + 12,
    SHADOW_SIZE = 60,
    WEIGHT_SIZE = 20,
};

void put_big_endian(struct printer *out, uint64_t value, size_t size)
{
    uint64_t swapped = htobe64(value << 8 * (sizeof value - size));
    print_bytes(out, &swapped, size);
}

void put_float(struct printer *out, double value)
{
    uint32_t bits;
    memcpy(&bits, &(float){(float)value}, sizeof bits);
    put_big_endian(out, bits, sizeof bits);
}

void put_double(struct printer *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_big_endian(out, bits, sizeof bits);
}

void put_block(struct printer *out, struct file_block block)
{
    put_big_endian(out, block.offset, 8);
    put_big_endian(out, block.size, 4);
}

static void put_head(struct printer *out, const struct node_head *head)
{
    put_double(out, head->begin);
    put_double(out, head->end);
    put_big_endian(out, head->depth, 2);
    put_big_endian(out, head->position, 4);
    put_block(out, head->block);
}

static void put_vertices(struct printer *out, double begin, uint32_t from, double end, uint32_t to)
{
    put_big_endian(out, 2, 2);
    put_double(out, begin / NS_PER_SECOND);
    put_big_endian(out, from, 4);
    put_double(out, end / NS_PER_SECOND);
    put_big_endian(out, to, 4);
}

static void put_drawable(struct printer *out, const struct drawable *drawable)
{
    bool is_arrow = drawable->category == CATEGORY_ARROW;
    put_big_endian(out, 0, 1); /* not a composite */
    put_big_endian(out, (uint32_t)drawable->category, 4);
    put_big_endian(out, is_arrow ? ARROW_SIZE - STATE_SIZE : 0, 2);
    if (is_arrow) {
        put_big_endian(out, (uint32_t)drawable->tag, 4);
        put_big_endian(out, drawable->bytes, 8);
    }
    put_vertices(out, (double)drawable->begin, drawable->from, (double)drawable->end, drawable->to);
}

static void merge(struct preview *into, const struct preview *more)
{
    if (!into->count) {
        *into = *more;
        return;
    }
    into->count += more->count;
    into->begin = MIN(into->begin, more->begin);
    into->end = MAX(into->end, more->end);
    into->begins += more->begins;
    into->ends += more->ends;
    into->self_ns += more->self_ns;
}

static void add_preview(struct previews *previews, const struct preview *more)
{
    uint64_t key = hash_mix(key_of(more->from, more->to), (uint32_t)more->category);
    merge(TABLE_FIND(*previews, key) ?: TABLE_ADD(*previews, key), more);
}

/* The previews of all arrows between two lines, or of all states on one. */
struct shadow {
    struct preview whole;
    const struct preview *parts;
    size_t part_count;
};

struct shadows {
    struct shadow *items;
    size_t count, capacity;
    size_t arrows;
};

static int by_lines(const void *a, const void *b)
{
    const struct preview *x = a, *y = b;
    return COMPARE(x->category != CATEGORY_ARROW, y->category != CATEGORY_ARROW)
               ?: COMPARE(key_of(x->from, x->to), key_of(y->from, y->to))
               ?: COMPARE(x->ends - x->begins, y->ends - y->begins);
}

/* Arrows and states are listed apart, each by its start and with the longer first. */
#define LISTING_ORDER(x, y)                                                                        \
    (COMPARE((x)->category != CATEGORY_ARROW, (y)->category != CATEGORY_ARROW)                     \
         ?: COMPARE((x)->begin, (y)->begin)                                                        \
         ?: COMPARE((y)->end, (x)->end)                                                            \
         ?: COMPARE((x)->category, (y)->category)                                                  \
         ?: COMPARE(key_of((x)->from, (x)->to), key_of((y)->from, (y)->to)))

static int drawables_in_order(const void *a, const void *b)
{
    return LISTING_ORDER((const struct drawable *)a, (const struct drawable *)b);
}

static int shadows_in_order(const void *a, const void *b)
{
    return LISTING_ORDER(&((const struct shadow *)a)->whole, &((const struct shadow *)b)->whole);
}

/* Reorders the previews, which the result points into. */
static struct shadows shadows_of(struct previews *previews)
{
    struct shadows shadows = {0};
    ARRAY_SORT(*previews, by_lines);
    struct shadow *last = NULL;
    ARRAY_EACH (preview, *previews) {
        if (!last || last->whole.category == CATEGORY_ARROW || last->whole.from != preview->from) {
            last = ARRAY_ADD(shadows);
            last->parts = preview;
            shadows.arrows += preview->category == CATEGORY_ARROW;
        }
        merge(&last->whole, preview);
        last->part_count++;
    }
    ARRAY_EACH (shadow, shadows)
        shadow->whole.category = shadow->whole.category != CATEGORY_ARROW;
    ARRAY_SORT(shadows, shadows_in_order);
    return shadows;
}

static void put_shadow(struct printer *out, const struct shadow *shadow)
{
    const struct preview *whole = &shadow->whole;
    double span = (double)MAX(whole->end - whole->begin, 1);
    put_big_endian(out,
                   (uint32_t)(whole->category == CATEGORY_ARROW ? CATEGORY_PREVIEW_ARROW
                                                                : CATEGORY_PREVIEW_STATE),
                   4);
    put_big_endian(out, 0, 2);
    put_vertices(out, whole->begins / (double)whole->count, whole->from,
                 whole->ends / (double)whole->count, whole->to);
    put_double(out, seconds_of(whole->begin));
    put_double(out, seconds_of(whole->end));
    put_big_endian(out, whole->count, 8);
    put_big_endian(out, shadow->part_count, 4);
    for (const struct preview *part = shadow->parts; part < shadow->parts + shadow->part_count;
         part++) {
        put_big_endian(out, (uint32_t)part->category, 4);
        put_float(out, (part->ends - part->begins) / span);
        put_float(out, part->self_ns / span);
        put_big_endian(out, part->count, 8);
    }
}

#define PUT_LISTS(out, list, arrows, put)                                                          \
    for (size_t first = 0, end = (arrows), round = 0; round < 2;                                   \
         round++, first = end, end = (list).count) {                                               \
        put_big_endian(out, end - first, 4);                                                       \
        for (size_t i = first; i < end; i++)                                                       \
            put(out, &(list).items[i]);                                                            \
    }

static void write_node(struct slog2_tree *tree, struct tree_node *node)
{
    size_t arrows = 0;
    ARRAY_SORT(node->drawables, drawables_in_order);
    ARRAY_EACH (drawable, node->drawables)
        arrows += drawable->category == CATEGORY_ARROW;
    size_t size = HEAD_SIZE + LIST_COUNTS_SIZE + arrows * ARROW_SIZE +
                  (node->drawables.count - arrows) * STATE_SIZE + 4;
    struct shadows shadows[2];
    for (unsigned child = 0; child < node->child_count; child++) {
        shadows[child] = shadows_of(&node->child_previews[child]);
        size += HEAD_SIZE + LIST_COUNTS_SIZE + shadows[child].count * SHADOW_SIZE +
                node->child_previews[child].count * WEIGHT_SIZE;
    }
    node->head.block = (struct file_block){printer_position(tree->out), (uint32_t)size};
    put_head(tree->out, &node->head);
    PUT_LISTS(tree->out, node->drawables, arrows, put_drawable)
    put_big_endian(tree->out, node->child_count, 4);
    for (unsigned child = 0; child < node->child_count; child++) {
        put_head(tree->out, &node->child_heads[child]);
        PUT_LISTS(tree->out, shadows[child], shadows[child].arrows, put_shadow)
        ARRAY_FREE(shadows[child]);
    }
    *ARRAY_ADD(tree->written) = node->head;
}

/* Writes and empties the node, and gives the previews of all that was in and below it. */
static struct previews close_node(struct slog2_tree *tree, struct tree_node *node)
{
    /* Half a nanosecond later, so that nothing lies on the border between two nodes. */
    node->head.end = ((double)tree->latest + 0.5) / NS_PER_SECOND;
    write_node(tree, node);
    struct previews all = {0};
    for (; node->child_count; node->child_count--) {
        ARRAY_EACH (preview, node->child_previews[node->child_count - 1])
            add_preview(&all, preview);
        TABLE_FREE(node->child_previews[node->child_count - 1]);
    }
    ARRAY_EACH (one, node->drawables)
        add_preview(&all,
                    &(struct preview){one->from, one->to, one->category, 1, one->begin, one->end,
                                      (double)one->begin, (double)one->end, (double)one->self_ns});
    node->drawables.count = 0;
    return all;
}

/* Hands the open node at `depth` to its parent, which it makes if need be, and starts the next. */
static void advance_node(struct slog2_tree *tree, size_t depth)
{
    struct tree_node *parent = ARRAY_AT(tree->open, depth + 1), *node = parent - 1;
    parent->head.depth = (uint16_t)(depth + 1);
    parent->child_previews[parent->child_count] = close_node(tree, node);
    parent->child_heads[parent->child_count++] = node->head;
    node->head.begin = node->head.end;
    node->head.position++;
}

void slog2_tree_add(struct slog2_tree *tree, struct drawable drawable)
{
    if (tree->added >= tree->leaf_drawables && drawable.end > tree->latest) {
        size_t depth = 0;
        do
            advance_node(tree, depth);
        while (tree->open.items[depth++].head.position % 2 == 0);
        tree->added = 0;
    }
    struct tree_node *node = ARRAY_AT(tree->open, 0);
    while (node->head.begin > seconds_of(drawable.begin))
        node++;
    *ARRAY_ADD(node->drawables) = drawable;
    tree->latest = drawable.end;
    tree->added++;
}

void slog2_tree_finish(struct slog2_tree *tree)
{
    (void)ARRAY_AT(tree->open, 0);
    for (size_t depth = 0; depth + 1 < tree->open.count; depth++)
        advance_node(tree, depth);
    tree->whole = close_node(tree, &tree->open.items[tree->open.count - 1]);
    ARRAY_EACH (node, tree->open)
        ARRAY_FREE(node->drawables);
    ARRAY_FREE(tree->open);
}

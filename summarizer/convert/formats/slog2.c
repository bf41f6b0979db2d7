/* SLOG 2.0.6, for Jumpshot: a header, the tree, and then its categories, lines and directory. */
#include "summarizer/convert/convert.h"
#include "summarizer/convert/formats/slog2_tree.h"

#include <errno.h>
#include <unistd.h>

enum topology { TOPOLOGY_STATE = 1, TOPOLOGY_ARROW };

enum { LEAST_LEAF = 2048, LEAF_A_LINE = 32, BYTES_A_DRAWABLE = 33, LONGEST_TEXT = 32767 };

struct header {
    uint32_t leaf_size, depth, largest_block;
    struct file_block categories, lines, root, directory;
};

static void put_string(struct printer *out, const char *text)
{
    size_t length = strnlen(text, LONGEST_TEXT);
    put_big_endian(out, length, 2);
    print_bytes(out, text, length);
}

static void put_header(struct printer *out, const struct header *header)
{
    const struct file_block none = {0};
    put_string(out, "SLOG 2.0.6");
    put_big_endian(out, 2, 2); /* children of a node */
    put_big_endian(out, header->leaf_size, 4);
    put_big_endian(out, header->depth, 2);
    put_big_endian(out, header->largest_block, 4);
    put_block(out, header->categories);
    put_block(out, none); /* methods */
    put_block(out, header->lines);
    put_block(out, header->root);
    put_block(out, header->directory);
    put_block(out, none); /* annotations */
    put_block(out, none); /* postamble */
}

static void add_drawables(struct slog2_tree *tree, const struct excerpt *excerpt,
                          const struct far_end *sends, const struct step *step)
{
    struct drawable state = {.begin = step->begin - excerpt->origin,
                             .end = step->time - excerpt->origin,
                             .self_ns = step->self_ns,
                             .category = (int32_t)excerpt->sites[step->site].name + 1,
                             .from = step->stream,
                             .to = step->stream};
    slog2_tree_add(tree, state);
    ARRAY_EACH (part, step->parts) {
        if (!part->pair || !event_is_receive(&part->event))
            continue;
        const struct far_end *send = &sends[part->pair];
        slog2_tree_add(tree,
                       (struct drawable){.begin = MIN(send->begin - excerpt->origin, state.end),
                                         .end = state.end,
                                         .bytes = part->event.bytes,
                                         .category = CATEGORY_ARROW,
                                         .from = send->stream,
                                         .to = step->stream,
                                         .tag = part->event.tag});
    }
}

static void put_category(struct printer *out, int32_t index, const char *name, uint32_t colour,
                         const struct preview *total, double span)
{
    bool is_arrow = index == CATEGORY_ARROW;
    put_big_endian(out, (uint32_t)index, 4);
    put_string(out, name);
    put_big_endian(
        out, is_arrow || index == CATEGORY_PREVIEW_ARROW ? TOPOLOGY_ARROW : TOPOLOGY_STATE, 4);
    put_big_endian(out, 0xff000000 | colour, 4);
    put_big_endian(out, true, 1);              /* the user may change the colour */
    put_big_endian(out, index < 0 ? 5 : 1, 1); /* width */
    put_big_endian(out, is_arrow ? 2 : 0, 2);
    if (is_arrow) {
        put_string(out, "tag=");
        put_string(out, ", bytes=");
    }
    put_big_endian(out, is_arrow ? 2 : 0, 2);
    print_text(out, is_arrow ? "dl" : ""); /* their types: 4 and 8 bytes */
    put_big_endian(out, 0, 2);             /* methods */
    put_float(out, (total->ends - total->begins) / span);
    put_float(out, total->self_ns / span);
    put_big_endian(out, total->count, 8);
}

static void put_categories(const struct slog2_tree *tree, const struct excerpt *excerpt)
{
    enum { WHITE = 0xffffff, YELLOW = 0xffff00, BRIGHT = 0x404040 };
    struct preview *totals = allocate(excerpt->names.count + 1, sizeof *totals);
    uint32_t used = 0;
    ARRAY_EACH (preview, tree->whole) {
        struct preview *total = &totals[preview->category];
        used += !total->count && preview->category != CATEGORY_ARROW;
        total->count += preview->count;
        total->ends += preview->ends - preview->begins;
        total->self_ns += preview->self_ns;
    }
    double span = (double)MAX(tree->latest, 1);
    put_big_endian(tree->out, used + 3, 4);
    put_category(tree->out, CATEGORY_PREVIEW_STATE, "Preview_State", WHITE, &(struct preview){0},
                 span);
    put_category(tree->out, CATEGORY_PREVIEW_ARROW, "Preview_Arrow", YELLOW, &(struct preview){0},
                 span);
    put_category(tree->out, CATEGORY_ARROW, "message", WHITE, &totals[CATEGORY_ARROW], span);
    for (size_t i = 0; i < excerpt->names.count; i++) {
        const char *name = excerpt->names.items[i].text;
        if (totals[i + 1].count)
            put_category(tree->out, (int32_t)i + 1, name, (hash_text(0, name) & WHITE) | BRIGHT,
                         &totals[i + 1], span);
    }
    free(totals);
}

static void put_lines(struct printer *out, const struct excerpt *excerpt)
{
    const struct trace *trace = excerpt->trace;
    bool one_world = !trace->processes.items[trace->processes.count - 1].world;
    bool threaded = excerpt->streams.count > excerpt->processes.count;
    put_big_endian(out, 1, 4);
    put_string(out, "Ranks");
    put_big_endian(out, !one_world + 1 + threaded, 4);
    if (!one_world)
        put_string(out, "world");
    put_string(out, "rank");
    if (threaded)
        put_string(out, "thread");
    put_big_endian(out, excerpt->streams.count, 4);
    ARRAY_EACH (index, excerpt->streams) {
        const struct trace_stream *stream = &trace->streams.items[*index];
        put_big_endian(out, *index, 4);
        if (!one_world)
            put_big_endian(out, trace->processes.items[stream->process].world, 4);
        put_big_endian(out, (uint32_t)trace->processes.items[stream->process].rank, 4);
        if (threaded)
            put_big_endian(out, stream->thread, 4);
    }
    put_big_endian(out, 0, 2); /* methods */
}

static void put_directory(const struct slog2_tree *tree, struct header *header)
{
    put_big_endian(tree->out, tree->written.count, 4);
    ARRAY_EACH (node, tree->written) {
        put_big_endian(tree->out, node->depth, 2);
        put_big_endian(tree->out, node->position, 4);
        put_double(tree->out, node->begin);
        put_double(tree->out, node->end);
        put_block(tree->out, node->block);
        header->largest_block = MAX(header->largest_block, node->block.size);
        header->depth = node->depth;
        header->root = node->block;
    }
}

/* What has been put since the block before. */
static struct file_block end_block(const struct printer *out, uint64_t *start,
                                   struct header *header)
{
    struct file_block block = {*start, (uint32_t)(printer_position(out) - *start)};
    *start += block.size;
    header->largest_block = MAX(header->largest_block, block.size);
    return block;
}

static bool write_slog2(const struct conversion *conversion, struct failure *why)
{
    struct excerpt *excerpt = conversion->excerpt;
    const struct far_end *sends =
        pairing_far_ends(conversion->pairing, false, conversion->folder, why);
    if (!sends)
        return false;
    struct printer *out = printer_open(conversion->stem, "");
    struct slog2_tree tree = {
        .out = out, .leaf_drawables = MAX(LEAST_LEAF, LEAF_A_LINE * excerpt->streams.count)};
    struct header header = {.leaf_size = (uint32_t)tree.leaf_drawables * BYTES_A_DRAWABLE};
    put_header(out, &header);
    struct walk *walk = walk_all(excerpt, conversion->pairing);
    for (const struct step *step; (step = walk_while(walk, !out->error));)
        if (step->kind == STEP_LEAVE)
            add_drawables(&tree, excerpt, sends, step);
    slog2_tree_finish(&tree);

    uint64_t start = printer_position(out);
    put_categories(&tree, excerpt);
    header.categories = end_block(out, &start, &header);
    put_lines(out, excerpt);
    header.lines = end_block(out, &start, &header);
    put_directory(&tree, &header);
    header.directory = end_block(out, &start, &header);
    printer_flush(out);
    if (lseek(out->fd, 0, SEEK_SET) != 0)
        out->error = out->error ?: errno;
    put_header(out, &header);
    TABLE_FREE(tree.whole);
    ARRAY_FREE(tree.written);
    return printer_close(out, why);
}

TRACE_FORMAT(.name = "slog2", .extension = ".slog2", .layout = LAYOUT_FILE, .write = write_slog2)

/* Call trees, from the top down and from the bottom up, and the flame graph. */
#include "summarizer/hotspots/profile.h"

#define LEAST_SHARE 0.005 /* of a node that is listed */
enum { TEXT_DEPTH = 12, TEXT_LINES = 24, TEXT_WIDTH = 62, DEPTH_LIMIT = 64 };
enum { FLAME_WIDTH = 1000, FLAME_ROW = 19, LETTER_WIDTH = 7 };

uint32_t tree_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    uint64_t key = (uint64_t)parent << 32 | function;
    if (!map_get(&tree->children, key)) {
        map_put(&tree->children, key, tree->nodes.count);
        *ARRAY_ADD(tree->nodes) = (struct call_node){.parent = parent, .function = function};
    }
    return (uint32_t)map_get(&tree->children, key);
}

static int shortest_first(const void *a, const void *b)
{
    const struct call_node *x = *(struct call_node *const *)a, *y = *(struct call_node *const *)b;
    return COMPARE(x->total_ns, y->total_ns) ?: COMPARE(y, x);
}

void tree_close(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    ARRAY(struct call_node *) order = {0};
    for (size_t i = tree->nodes.count; i-- > 1;) {
        nodes[i].total_ns += nodes[i].self_ns;
        nodes[nodes[i].parent].total_ns += nodes[i].total_ns;
        if (nodes[i].total_ns)
            *ARRAY_ADD(order) = &nodes[i];
    }
    ARRAY_SORT(order, shortest_first);
    ARRAY_EACH (node, order) {
        (*node)->next_sibling = nodes[(*node)->parent].first_child;
        nodes[(*node)->parent].first_child = (uint32_t)(*node - nodes);
    }
    ARRAY_FREE(order);
}

void tree_free(struct call_tree *tree)
{
    ARRAY_FREE(tree->nodes);
    map_free(&tree->children);
}

static struct call_tree turn_over(const struct call_tree *tree)
{
    struct call_tree turned = {0};
    (void)ARRAY_ADD(turned.nodes);
    const struct call_node *nodes = tree->nodes.items;
    for (uint32_t leaf = 1; leaf < tree->nodes.count; leaf++) {
        uint32_t node = 0;
        for (uint32_t at = leaf; at && nodes[leaf].self_ns; at = nodes[at].parent)
            node = tree_child(&turned, node, nodes[at].function);
        turned.nodes.items[node].self_ns += nodes[leaf].self_ns;
    }
    tree_close(&turned);
    return turned;
}

struct drawing {
    const struct profile *profile;
    const struct call_node *nodes;
    FILE *out;
    double least_share;
};

static double share_of(const struct drawing *drawing, uint32_t node)
{
    return ratio((double)drawing->nodes[node].total_ns, (double)drawing->profile->total_ns);
}

static const struct hot_function *function_of(const struct drawing *drawing, uint32_t node)
{
    return &drawing->profile->functions.items[drawing->nodes[node].function];
}

#define EACH_CHILD(child, drawing, node)                                                           \
    for (uint32_t child = (drawing)->nodes[node].first_child;                                      \
         child && share_of(drawing, child) >= (drawing)->least_share;                              \
         child = (drawing)->nodes[child].next_sibling)

/* Counts the lines, and writes them if there is a stream. */
static size_t list_as_text(const struct drawing *drawing, uint32_t parent, int depth)
{
    size_t lines = 0;
    EACH_CHILD(node, drawing, parent)
    {
        int indent = MIN(depth, TEXT_DEPTH) * 2;
        if (drawing->out)
            fprintf(drawing->out, "  %6s %8s  %*s%.*s\n", show_share(share_of(drawing, node)).text,
                    show_seconds(seconds_of(drawing->nodes[node].total_ns)).text, indent, "",
                    TEXT_WIDTH - 2 - indent, function_of(drawing, node)->name);
        lines += 1 + (depth < DEPTH_LIMIT ? list_as_text(drawing, node, depth + 1) : 0);
    }
    return lines;
}

static void list_as_html(const struct drawing *drawing, uint32_t parent, int depth,
                         double open_from)
{
    EACH_CHILD(node, drawing, parent)
    {
        uint32_t child = drawing->nodes[node].first_child;
        bool branches = child && share_of(drawing, child) >= LEAST_SHARE && depth < DEPTH_LIMIT;
        if (branches)
            fprintf(drawing->out, "<details%s><summary>",
                    share_of(drawing, node) >= open_from ? " open" : "");
        else
            fputs("<p>", drawing->out);
        html_text(drawing->out, function_of(drawing, node)->name);
        fprintf(drawing->out, "<b>%s</b><b>%s</b>%s", show_share(share_of(drawing, node)).text,
                show_seconds(seconds_of(drawing->nodes[node].total_ns)).text,
                branches ? "</summary>" : "</p>");
        if (branches) {
            list_as_html(drawing, node, depth + 1, open_from);
            fputs("</details>", drawing->out);
        }
    }
}

static void add_tree(const struct profile *profile, const struct call_tree *tree,
                     struct section *section, const char *title, double open_from)
{
    struct drawing drawing = {profile, tree->nodes.items, section_markup(section), LEAST_SHARE};
    fprintf(drawing.out, "<h3>%s</h3><div class=\"calls\">", title);
    list_as_html(&drawing, 0, 0, open_from);
    fputs("</div>", drawing.out);
    fclose(drawing.out);

    drawing.out = NULL;
    for (drawing.least_share = 0.02;
         drawing.least_share < 0.3 && list_as_text(&drawing, 0, 0) > TEXT_LINES;)
        drawing.least_share *= 1.3;
    drawing.out = section_plain(section);
    fprintf(drawing.out, "%s\n", title);
    list_as_text(&drawing, 0, 0);
    fclose(drawing.out);
}

/* Returns the number of rows, and draws them if there is a stream. */
static int draw_flames(const struct drawing *drawing, uint32_t parent, double x, int depth)
{
    static const int colours[CODE_KINDS] = {0, 5, 1, 2, 3};
    int rows = depth;
    EACH_CHILD(node, drawing, parent)
    {
        const struct hot_function *function = function_of(drawing, node);
        double width = share_of(drawing, node) * FLAME_WIDTH;
        if (drawing->out) {
            fprintf(drawing->out,
                    "<svg x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" class=\"k%d\"><title>",
                    x, depth * FLAME_ROW, fmax(width - 1, 0.5), FLAME_ROW - 1,
                    colours[function->kind]);
            html_text(drawing->out, function->name);
            fprintf(drawing->out, ": %s, %s</title><rect width=\"100%%\" height=\"100%%\"/>",
                    show_seconds(seconds_of(drawing->nodes[node].total_ns)).text,
                    show_share(share_of(drawing, node)).text);
            if (width > 4 * LETTER_WIDTH) {
                fputs("<text x=\"4\" y=\"13\">", drawing->out);
                html_text(drawing->out, function->name);
                fputs("</text>", drawing->out);
            }
            fputs("</svg>", drawing->out);
        }
        int below = depth < DEPTH_LIMIT ? draw_flames(drawing, node, x, depth + 1) : depth + 1;
        rows = MAX(rows, below);
        x += width;
    }
    return rows;
}

static void add_flame_graph(const struct profile *profile, struct section *section)
{
    struct drawing drawing = {profile, profile->tree.nodes.items, NULL, 1.0 / FLAME_WIDTH};
    int rows = draw_flames(&drawing, 0, 0, 0);
    drawing.out = section_markup(section);
    fprintf(drawing.out,
            "<h3>Flame graph</h3><figure><svg class=\"flames\" viewBox=\"0 0 %d %d\" role=\"img\" "
            "aria-label=\"Flame graph\">",
            FLAME_WIDTH, rows * FLAME_ROW);
    draw_flames(&drawing, 0, 0, 0);
    fputs(
        "</svg><figcaption>A function is as wide as its CPU time, and lies under its caller. Blue "
        "is your code, grey the system's, red MPI and yellow a threading runtime."
        "</figcaption></figure>",
        drawing.out);
    fclose(drawing.out);
}

void profile_add_trees(const struct profile *profile, struct section *section)
{
    add_flame_graph(profile, section);
    add_tree(profile, &profile->tree, section, "Top down: what each function calls", 0.1);
    struct call_tree turned = turn_over(&profile->tree);
    add_tree(profile, &turned, section, "Bottom up: who calls the hot functions", 0.3);
    tree_free(&turned);
}

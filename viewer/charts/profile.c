/* The function profile: a tree of regions and calls, each name's spread over the units, and each
 * row's time by activity. A call counts where it begins; its time is cut to the interval. With
 * names=group, activities stand for names. */
#include "common/map.h"
#include "summarizer/report/report.h"
#include "viewer/pieces.h"
#include "viewer/scan.h"

/* Further paths are charged to their last site alone. */
enum { MOST_NODES = 20000 };

struct node {
    uint32_t parent; /* node 0 is the code outside all regions */
    uint32_t site;
    uint64_t calls;
    double ns;
};

struct spread {
    enum activity activity;
    uint64_t calls;
    double ns, unit_ns, least_ns, most_ns;
    uint32_t units, most_stream;
    bool in_unit;
};

struct profile {
    const struct query *query;
    bool by_group;
    ARRAY(struct node) nodes;
    struct map node_of_path;
    ARRAY(struct spread) spreads; /* by name */
    ARRAY(uint32_t) unit_names;
    const struct lane *lane;
    uint32_t units;
    double (*row_ns)[ACTIVITIES];
    double (*row_most_ns)[ACTIVITIES]; /* that one of its units spent under one name */
};

static uint32_t node_at(struct profile *profile, uint32_t parent, uint32_t site, uint64_t path)
{
    uint32_t node = (uint32_t)map_get(&profile->node_of_path, path);
    if (node)
        return node;
    if (parent && profile->nodes.count >= MOST_NODES)
        return node_at(profile, 0, site, hash_mix(0, site));
    map_put(&profile->node_of_path, path, profile->nodes.count);
    *ARRAY_ADD(profile->nodes) = (struct node){.parent = parent, .site = site};
    return (uint32_t)profile->nodes.count - 1;
}

static uint32_t node_of_stack(struct profile *profile, const uint32_t *outer, uint32_t depth,
                              uint32_t site)
{
    uint32_t node = 0;
    uint64_t path = 0;
    for (uint32_t i = 0; site && i <= depth; i++) {
        uint32_t step = i < depth ? outer[i] : site;
        node = node_at(profile, node, step, path = hash_mix(path, step));
    }
    return node;
}

ALWAYS_INLINE void charge(struct profile *profile, uint32_t node, uint64_t calls, double ns)
{
    const struct model *model = profile->query->model;
    uint32_t site = profile->nodes.items[node].site;
    uint32_t name = profile->by_group ? model->site_activity[site] : model->site_name[site];
    struct spread *spread = &profile->spreads.items[name];
    if (UNLIKELY(!spread->in_unit)) {
        spread->in_unit = true;
        spread->activity = model->site_activity[site];
        *ARRAY_ADD(profile->unit_names) = name;
    }
    spread->calls += calls;
    spread->unit_ns += ns;
    profile->nodes.items[node].calls += calls;
    profile->nodes.items[node].ns += ns;
}

ALWAYS_INLINE void add_piece(const struct piece *piece, void *context)
{
    struct profile *profile = context;
    double ns = (double)query_overlap(profile->query, piece->begin, piece->end) * piece->share;
    uint64_t calls = query_holds(profile->query, piece->begin) ? piece->calls : 0;
    profile->row_ns[profile->lane->row][piece->activity] += ns;
    if (piece->activity >= ACTIVITY_MISSING || (ns == 0 && !calls))
        return;
    uint32_t node =
        piece->site ? map_get(&profile->node_of_path, hash_mix(piece->outer_hash, piece->site)) : 0;
    if (UNLIKELY(!node && piece->site))
        node = node_of_stack(profile, piece->outer, piece->depth, piece->site);
    charge(profile, node, calls, ns);
}

static void add_sum(struct profile *profile, const struct outline *outline, uint32_t depth,
                    struct block_site sum)
{
    enum activity activity = profile->query->site_activity[sum.site];
    profile->row_ns[profile->lane->row][activity] += (double)sum.ns;
    if (activity != ACTIVITY_FILTERED && (sum.calls || sum.ns))
        charge(profile, node_of_stack(profile, outline->open_sites, depth, sum.site), sum.calls,
               (double)sum.ns);
}

/* Whether the block's overview says all that its events would. */
static bool add_outline(struct profile *profile, uint32_t stream, size_t block)
{
    const struct query *query = profile->query;
    if (query->filters_events || block_is_tail(query->model, stream, block))
        return false;
    int64_t begin = block_start(query->model, stream, block);
    int64_t end = model_stream(query->model, stream)->blocks.items[block].end;
    if (!query_holds(query, begin) || !query_holds(query, end))
        return false;
    const struct outline *outline = model_outline(query->model, stream, block);
    if (outline->damaged || outline->only_counts || outline->has_gap || outline->has_regions)
        return false;
    int64_t code_ns = end - begin;
    for (uint32_t i = 0; i < outline->site_count; i++) {
        add_sum(profile, outline, outline->open_count, outline->sites[i]);
        code_ns -= outline->sites[i].ns;
    }
    uint32_t depth = outline->open_count ? outline->open_count - 1 : 0;
    uint32_t site = outline->open_count ? outline->open_sites[depth] : 0;
    add_sum(profile, outline, depth, (struct block_site){site, 0, MAX(code_ns, 0)});
    return true;
}

static void end_unit(struct profile *profile)
{
    ARRAY_EACH (name, profile->unit_names) {
        struct spread *spread = &profile->spreads.items[*name];
        spread->least_ns = spread->units ? MIN(spread->least_ns, spread->unit_ns) : spread->unit_ns;
        if (!spread->units++ || spread->unit_ns > spread->most_ns) {
            spread->most_ns = spread->unit_ns;
            spread->most_stream = profile->lane->stream;
        }
        double *row_most_ns = &profile->row_most_ns[profile->lane->row][spread->activity];
        *row_most_ns = MAX(*row_most_ns, spread->unit_ns);
        spread->ns += spread->unit_ns;
        spread->unit_ns = 0;
        spread->in_unit = false;
    }
    profile->unit_names.count = 0;
    profile->units++;
}

static void visit_block(void *state, const struct lane *lane, size_t block)
{
    struct profile *profile = state;
    if (profile->lane && profile->lane->unit != lane->unit)
        end_unit(profile);
    profile->lane = lane;
    if (!add_outline(profile, lane->stream, block))
        visit_pieces(profile->query, lane->stream, block, add_piece, profile);
}

static void finish(void *state)
{
    end_unit(state);
}

static void *create(const struct query *query, const json_t *parameters, uint64_t events)
{
    (void)events;
    struct profile *profile = allocate(1, sizeof *profile);
    profile->query = query;
    profile->by_group = strcmp(parameter(parameters, "names"), "group") == 0;
    (void)ARRAY_ADD(profile->nodes);
    (void)ARRAY_AT(profile->spreads, MAX(query->model->names.count, ACTIVITIES));
    profile->row_ns = allocate(query->rows.count, sizeof *profile->row_ns);
    profile->row_most_ns = allocate(query->rows.count, sizeof *profile->row_most_ns);
    return profile;
}

static json_t *describe_spreads(const struct profile *profile)
{
    const struct query *query = profile->query;
    json_t *functions = json_array();
    ARRAY_EACH (spread, profile->spreads) {
        if (!spread->units && !spread->in_unit)
            continue;
        size_t name = (size_t)(spread - profile->spreads.items);
        json_array_append_new(
            functions,
            json_pack("{sosisIsfsfsfso}", "name",
                      summary_text(profile->by_group ? "" : query->model->names.items[name]),
                      "activity", spread->activity, "calls", (json_int_t)spread->calls, "ns",
                      spread->ns + spread->unit_ns, "least",
                      spread->units < profile->units ? 0 : spread->least_ns, "most",
                      spread->most_ns, "mostOn", query_unit_label(query, spread->most_stream)));
    }
    return functions;
}

static json_t *describe_rows(double (*ns)[ACTIVITIES], size_t count)
{
    json_t *rows = json_array();
    for (size_t row = 0; row < count; row++) {
        json_t *times = json_array();
        for (int activity = 0; activity < ACTIVITY_FILTERED; activity++)
            json_array_append_new(times, json_integer(llround(ns[row][activity])));
        json_array_append_new(rows, times);
    }
    return rows;
}

/* nodes: [[parent, site, calls, ns]]; sites: by number; balance and peaks: ns by row and activity.
 */
static void describe(void *state, json_t *answer)
{
    const struct profile *profile = state;
    json_t *nodes = json_array();
    json_t *sites = json_object();
    ARRAY_EACH (node, profile->nodes) {
        json_array_append_new(nodes, json_pack("[iiIf]", node->parent, node->site,
                                               (json_int_t)node->calls, node->ns));
        char key[16];
        snprintf(key, sizeof key, "%u", node->site);
        if (!json_object_get(sites, key))
            json_object_set_new(sites, key, model_describe_site(profile->query->model, node->site));
    }
    size_t rows = profile->query->rows.count;
    json_object_update_new(answer, json_pack("{sososososo}", "functions", describe_spreads(profile),
                                             "nodes", nodes, "sites", sites, "balance",
                                             describe_rows(profile->row_ns, rows), "peaks",
                                             describe_rows(profile->row_most_ns, rows)));
}

static void destroy(void *state)
{
    struct profile *profile = state;
    ARRAY_FREE(profile->nodes);
    ARRAY_FREE(profile->spreads);
    ARRAY_FREE(profile->unit_names);
    map_free(&profile->node_of_path);
    free(profile->row_ns);
    free(profile->row_most_ns);
    free(profile);
}

const struct chart profile_chart = {.name = "profile",
                                    .create = create,
                                    .visit = visit_block,
                                    .finish = finish,
                                    .answer = describe,
                                    .destroy = destroy};

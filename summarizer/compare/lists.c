/* Pairs the functions, call sites, findings, hotspots and locks of two summaries. */
#include "summarizer/compare/compare.h"

struct list_kind {
    const char *key, *title;
    const char *name_key, *count_key;
    bool has_place;
    const char *inner_key; /* if the list lies within an object */
};

/* One item, as each run has it; NULL in a run that does not. */
struct pair {
    const json_t *a, *b;
    double change;
    size_t order;
};

typedef ARRAY(struct pair) pairs;

/* A finding or lock is known by its last place, which for a wait is the code that was late. */
static struct location place_of(const json_t *item)
{
    const json_t *places = json_object_get(item, "locations");
    const json_t *place = places ? json_array_get(places, json_array_size(places) - 1)
                                 : json_object_get(item, "location");
    place = place ? place : item;
    return (struct location){text_at(place, "function"), text_at(place, "file"),
                             (uint32_t)json_integer_value(json_object_get(place, "line")),
                             text_at(place, "module"), 0};
}

static uint64_t identity(const struct list_kind *kind, const json_t *item)
{
    uint64_t key = hash_text(0, text_at(item, kind->name_key));
    struct location place = place_of(item);
    return kind->has_place ? hash_text(hash_text(key, place.function), basename(place.file)) : key;
}

struct entry {
    uint64_t identity;
    uint32_t line;
    size_t order;
    const json_t *item;
};

typedef ARRAY(struct entry) entries;

static int by_identity(const void *a, const void *b)
{
    const struct entry *x = a, *y = b;
    if (x->identity != y->identity)
        return COMPARE(x->identity, y->identity);
    return x->line != y->line ? COMPARE(x->line, y->line) : COMPARE(x->order, y->order);
}

static entries sorted_entries(const struct list_kind *kind, const json_t *list)
{
    entries sorted = {0};
    ARRAY_RESERVE(sorted, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        *ARRAY_ADD(sorted) = (struct entry){identity(kind, item), place_of(item).line, i, item};
    }
    ARRAY_SORT(sorted, by_identity);
    return sorted;
}

static size_t run_length(const entries *list, size_t first, uint64_t wanted)
{
    size_t end = first;
    while (end < list->count && list->items[end].identity == wanted)
        end++;
    return end - first;
}

/* An edit moves lines. So like calls in one function are paired in order if both runs have as
 * many, and otherwise only where the line is the same. */
static pairs pair_up(const struct list_kind *kind, const json_t *list_a, const json_t *list_b)
{
    entries a = sorted_entries(kind, list_a), b = sorted_entries(kind, list_b);
    pairs result = {0};
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        uint64_t next = MIN(i < a.count ? a.items[i].identity : UINT64_MAX,
                            j < b.count ? b.items[j].identity : UINT64_MAX);
        size_t a_end = i + run_length(&a, i, next), b_end = j + run_length(&b, j, next);
        bool in_order = a_end - i == b_end - j;
        while (i < a_end || j < b_end) {
            int side = i == a_end   ? 1
                       : j == b_end ? -1
                       : in_order   ? 0
                                    : COMPARE(a.items[i].line, b.items[j].line);
            struct pair *pair = ARRAY_ADD(result);
            pair->a = side <= 0 ? a.items[i++].item : NULL;
            pair->b = side >= 0 ? b.items[j++].item : NULL;
            pair->order = result.count;
        }
    }
    ARRAY_FREE(a);
    ARRAY_FREE(b);
    return result;
}

static int largest_change_first(const void *a, const void *b)
{
    const struct pair *x = a, *y = b;
    double x_size = fmax(fabs(x->change), 0), y_size = fmax(fabs(y->change), 0);
    return x_size != y_size ? COMPARE(y_size, x_size) : COMPARE(x->order, y->order);
}

static double value_of(const json_t *item, const char *key)
{
    return item ? number_at(item, key) : 0;
}

static json_t *describe_pair(const struct list_kind *kind, const struct pair *pair)
{
    const json_t *item = pair->b ? pair->b : pair->a;
    json_t *object =
        json_pack("{so ss}", kind->name_key, summary_text(text_at(item, kind->name_key)), "state",
                  !pair->a   ? "new"
                  : !pair->b ? "gone"
                             : "kept");
    if (kind->has_place)
        json_object_update_new(object, summary_location(place_of(item)));
    const json_t *sides[] = {pair->a, pair->b};
    const char *keys[] = {"seconds", kind->count_key, "bytes"};
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        json_t *values = sides[side] ? json_object() : json_null();
        for (size_t i = 0; sides[side] && i < COUNT_OF(keys); i++)
            if (keys[i] && json_object_get(sides[side], keys[i]))
                json_object_set(values, keys[i], json_object_get(sides[side], keys[i]));
        json_object_set_new(object, side ? "b" : "a", values);
    }
    json_object_set_new(object, "change_seconds_per_rank", summary_number(pair->change));
    return object;
}

#define TIME_COLUMNS                                                                               \
    {"Before", COLUMN_SECONDS, 0}, {"After", COLUMN_SECONDS, 0},                                   \
    {                                                                                              \
        "Change", COLUMN_SECONDS, COLUMN_SIGNED | COLUMN_BAR                                       \
    }

static void add_row(struct table *table, const struct list_kind *kind, const struct pair *pair,
                    const double ranks[2])
{
    const json_t *item = pair->b ? pair->b : pair->a;
    struct cell cells[8] = {TEXT_CELL(kind->inner_key ? "parallel"
                                                      : text_at(item, kind->name_key))},
                *cell = cells + 1;
    struct location_text place = location_text(place_of(item));
    if (kind->has_place)
        *cell++ = TEXT_CELL(place.text);
    *cell++ = NUMBER_CELL(value_of(pair->a, "seconds") / ranks[0]);
    *cell++ = NUMBER_CELL(value_of(pair->b, "seconds") / ranks[1]);
    *cell++ = NUMBER_CELL(pair->change);
    if (kind->count_key) {
        *cell++ = NUMBER_CELL(value_of(pair->a, kind->count_key));
        *cell++ = NUMBER_CELL(value_of(pair->b, kind->count_key));
    } else {
        *cell++ = TEXT_CELL(!pair->a ? "new" : !pair->b ? "gone" : "");
    }
    table_add_row(table, cells, (size_t)(cell - cells));
}

static const json_t *list_in(const struct run *run, const struct list_kind *kind)
{
    const json_t *value = json_object_get(run->summary, kind->key);
    return kind->inner_key ? json_object_get(value, kind->inner_key) : value;
}

static void compare_list(struct comparison *comparison, const struct list_kind *kind, int order)
{
    static const struct column columns[2][2][8] = {
        {{{"Name", COLUMN_TEXT, 0}, TIME_COLUMNS, {"State", COLUMN_TEXT, 0}},
         {{"Name", COLUMN_TEXT, 0},
          TIME_COLUMNS,
          {"Calls before", COLUMN_COUNT, 0},
          {"Calls after", COLUMN_COUNT, 0}}},
        {{{"Kind", COLUMN_TEXT, 0},
          {"Place", COLUMN_TEXT, 0},
          TIME_COLUMNS,
          {"State", COLUMN_TEXT, 0}},
         {{"Name", COLUMN_TEXT, 0},
          {"Place", COLUMN_TEXT, 0},
          TIME_COLUMNS,
          {"Calls before", COLUMN_COUNT, COLUMN_DETAIL},
          {"Calls after", COLUMN_COUNT, COLUMN_DETAIL}}}};
    const struct run *a = comparison->runs.items, *b = a + comparison->runs.count - 1;
    const json_t *list_a = list_in(a, kind), *list_b = list_in(b, kind);
    if (!json_is_array(list_a) || !json_is_array(list_b)) {
        json_object_set_new(comparison->result, kind->key, json_null());
        return;
    }
    const double ranks[] = {run_number(a, "time", "ranks"), run_number(b, "time", "ranks")};
    pairs found = pair_up(kind, list_a, list_b);
    ARRAY_EACH (pair, found)
        pair->change =
            value_of(pair->b, "seconds") / ranks[1] - value_of(pair->a, "seconds") / ranks[0];
    ARRAY_SORT(found, largest_change_first);
    struct table *table =
        section_table(document_section(&comparison->document, order, kind->key, kind->title),
                      kind->key, NULL, columns[kind->has_place][kind->count_key != NULL]);
    json_t *result = json_array();
    ARRAY_EACH (pair, found) {
        add_row(table, kind, pair, ranks);
        json_array_append_new(result, describe_pair(kind, pair));
    }
    json_object_set_new(comparison->result, kind->key, result);
    ARRAY_FREE(found);
}

/* Their units differ, so they are shown as plain numbers. */
static void compare_counters(struct comparison *comparison)
{
    static const struct list_kind kind = {"counters", "Counters", "name", NULL, false, NULL};
    static const struct column columns[] = {{"Counter", COLUMN_TEXT, 0},
                                            {"Before", COLUMN_NUMBER, 0},
                                            {"After", COLUMN_NUMBER, 0},
                                            {"Change", COLUMN_SHARE, COLUMN_SIGNED},
                                            {0}};
    const struct run *a = comparison->runs.items, *b = a + comparison->runs.count - 1;
    struct table *table = section_table(
        document_section(&comparison->document, SECTION_REGIONS, kind.key, kind.title), kind.key,
        NULL, columns);
    pairs found = pair_up(&kind, list_in(a, &kind), list_in(b, &kind));
    json_t *result = found.count ? json_array() : json_null();
    ARRAY_EACH (pair, found) {
        const char *name = text_at(pair->b ? pair->b : pair->a, "name");
        double before = number_at(pair->a, "total"), after = number_at(pair->b, "total");
        double change = ratio(after, before) - 1;
        if (before > 0 || after > 0)
            TABLE_ROW(table, TEXT_CELL(name), NUMBER_CELL(before), NUMBER_CELL(after),
                      NUMBER_CELL(change));
        json_array_append_new(result, json_pack("{so so so so}", "name", summary_text(name), "a",
                                                summary_number(before), "b", summary_number(after),
                                                "change", summary_number(change)));
    }
    json_object_set_new(comparison->result, kind.key, result);
    ARRAY_FREE(found);
}

void compare_lists(struct comparison *comparison)
{
    static const struct list_kind kinds[] = {
        {"findings", "Findings, in time a rank", "kind", NULL, true, NULL},
        {"functions", "Functions and regions, in time a rank", "name", "calls", false, NULL},
        {"sites", "Call sites, in time a rank", "name", "calls", true, NULL},
        {"hotspots", "Hotspots, in time a rank", "function", NULL, false, NULL},
        {"locks", "Locks, in time a rank", "kind", "count", true, NULL},
        {"openmp", "OpenMP regions, in time a rank", "name", "count", true, "regions"},
    };
    for (int i = 0; i < (int)COUNT_OF(kinds); i++)
        compare_list(comparison, &kinds[i], SECTION_FINDINGS + i);
    compare_counters(comparison);
}

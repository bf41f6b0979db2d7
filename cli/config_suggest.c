/* `itac config suggest`: which calls fill a trace, and which of them it can do without. */
#include "cli/config_suggest.h"

#include "cli/command.h"
#include "common/map.h"
#include "summarizer/report/open.h"
#include "summarizer/report/symbols.h"
#include "summarizer/report/units.h"
#include "trace/cursor.h"

#include <ctype.h>
#include <stdio.h>

enum { SAMPLED_BLOCKS = 2000, SHORT_CALL_NS = 10000, MOST_ROWS = 10, LONGEST_RULE = 160 };

#define LEAST_SHARE 0.01

/* An MPI function, or a user region. */
struct culprit {
    const char *name;
    enum function_group group;
    double calls, ns, bytes; /* bytes of the trace */
};

struct tally {
    const struct trace *trace;
    struct symbols *symbols;
    struct map index_of_name;
    ARRAY(struct culprit) culprits;
    size_t *of_site; /* index plus one */
};

static struct culprit *culprit_of(struct tally *tally, uint32_t site)
{
    if (!tally->of_site[site]) {
        const char *name = symbols_site_name(tally->symbols, site);
        enum function_id function = tally->trace->sites.items[site].function;
        if (!map_get(&tally->index_of_name, hash_text(0, name))) {
            *ARRAY_ADD(tally->culprits) =
                (struct culprit){.name = name, .group = function_table[function].group};
            map_put(&tally->index_of_name, hash_text(0, name), tally->culprits.count);
        }
        tally->of_site[site] = map_get(&tally->index_of_name, hash_text(0, name));
    }
    return &tally->culprits.items[tally->of_site[site] - 1];
}

static void add_totals(const struct stream_usage *usage, void *tally)
{
    for (size_t i = 0; i < usage->sites.count; i++) {
        const struct site_usage *site = &usage->sites.items[i];
        struct culprit *culprit = culprit_of(tally, site->site);
        culprit->calls += (double)site->calls;
        culprit->ns += (double)(site->ns + site->nested_ns);
    }
}

/* Shares each block's size among its events, in an even sample of the blocks. */
static void add_sizes(struct tally *tally)
{
    const struct trace *trace = tally->trace;
    size_t blocks = 0, seen = 0;
    for (size_t i = 0; i < trace->streams.count; i++)
        blocks += trace->streams.items[i].blocks.count;
    size_t stride = blocks / SAMPLED_BLOCKS + 1;
    struct cursor *cursor = cursor_create(trace);
    for (uint32_t stream = 0; stream < trace->streams.count; stream++)
        for (size_t i = 0; i < trace->streams.items[stream].blocks.count; i++) {
            const struct trace_block *block = &trace->streams.items[stream].blocks.items[i];
            const struct event *events =
                hash_mix(0, seen++) % stride ? NULL : cursor_events(cursor, stream, i);
            for (uint32_t k = 0; events && k < block->events; k++)
                if (events[k].site)
                    culprit_of(tally, events[k].site)->bytes +=
                        (double)stride * block->size / block->events;
        }
    cursor_free(cursor);
}

static int largest_first(const void *a, const void *b)
{
    return COMPARE(((const struct culprit *)b)->bytes, ((const struct culprit *)a)->bytes);
}

/* Short, and no part in anybody's waiting. */
static bool is_dispensable(const struct culprit *culprit)
{
    enum function_id function = function_find(culprit->name);
    bool local = culprit->group == GROUP_USER || culprit->group == GROUP_DATATYPE ||
                 culprit->group == GROUP_COMMUNICATOR || culprit->group == GROUP_OTHER;
    return local && function_table[function].pattern == PATTERN_NONE &&
           culprit->ns < SHORT_CALL_NS * culprit->calls;
}

/* Whatever means something to a filter or to a shell becomes a wildcard. */
static void print_rule(const char *name)
{
    putchar('-');
    for (size_t i = 0; name[i] && i < LONGEST_RULE; i++)
        putchar(isalnum((uint8_t)name[i]) || strchr("_:.", name[i]) ? name[i] : '?');
    if (strlen(name) > LONGEST_RULE)
        putchar('*');
}

static void print_advice(const struct tally *tally, double total)
{
    double saved = 0;
    for (size_t i = 0; i < tally->culprits.count; i++) {
        const struct culprit *culprit = &tally->culprits.items[i];
        if (culprit->bytes < LEAST_SHARE * total || !is_dispensable(culprit))
            continue;
        if (saved == 0) {
            const char *in_force = tally->trace->job.filter;
            printf("\nThese calls are short, and the analysis of waits does not need them%s:\n\n"
                   "  --itac-filter='",
                   in_force[0] ? ".\nAdd them to the filter that the run had" : "");
        } else {
            putchar(',');
        }
        print_rule(culprit->name);
        saved += culprit->bytes;
    }
    if (saved > 0)
        printf("'\n\nThat saves about %s, or %s. The totals still count every call.\n",
               show_bytes(saved).text, show_share(saved / total).text);
    else
        puts("\nNo filter saves much without losing messages or long calls. For a smaller\n"
             "trace, use --itac-time-windows, --itac-ranks or --itac-trace=profile.");
}

static void print_tally(const struct tally *tally)
{
    double total = 0;
    for (size_t i = 0; i < tally->trace->nodes.count; i++)
        total += (double)tally->trace->nodes.items[i].file_bytes;
    printf("The trace takes %s.\n\n%14s %11s %11s  %s\n", show_bytes(total).text, "Calls",
           "Mean time", "Size", "Function");
    for (size_t i = 0; i < MIN(tally->culprits.count, MOST_ROWS); i++) {
        const struct culprit *culprit = &tally->culprits.items[i];
        char *name = text_printable(culprit->name);
        printf("%14s %11s %11s  %.40s\n", show_count(culprit->calls).text,
               show_seconds(ratio(culprit->ns / NS_PER_SECOND, culprit->calls)).text,
               show_bytes(round(culprit->bytes)).text, name);
        free(name);
    }
    print_advice(tally, total);
}

int suggest_filter(const char *path)
{
    struct failure why;
    struct trace *trace = trace_open_argument(path, &why);
    if (!trace)
        return command_error("%s", why.text);
    trace_load_index(trace);
    struct tally tally = {.trace = trace,
                          .symbols = symbols_open(trace),
                          .of_site = allocate(trace->sites.count + 1, sizeof *tally.of_site)};
    trace_visit_totals(trace, add_totals, &tally);
    add_sizes(&tally);
    ARRAY_SORT(tally.culprits, largest_first);
    int status = EXIT_SUCCESS;
    if (tally.culprits.count && tally.culprits.items[0].bytes > 0)
        print_tally(&tally);
    else
        status = command_error("%s holds totals only, so a filter would save nothing", path);
    ARRAY_FREE(tally.culprits);
    map_free(&tally.index_of_name);
    free(tally.of_site);
    symbols_close(tally.symbols);
    trace_close(trace);
    return status;
}

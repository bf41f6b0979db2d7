/* The syntax of the settings filter, ranks, time-windows and stack-depth. */
#include "config/filter_parts.h"
#include "config/pattern.h"
#include "config/table.h"
#include "config/values.h"
#include "config/vt_syntax.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ALL_GROUPS ((1U << GROUP_COUNT) - 1)

/* 0 if `word` is no group's name. */
static unsigned groups_named(const char *word)
{
    static const struct {
        const char *name;
        unsigned groups;
    } aliases[] = {
        {"all", ALL_GROUPS},
        {"mpi", ALL_GROUPS & ~(1U << GROUP_USER)},
        {"p2p", 1U << GROUP_POINT_TO_POINT},
        {"pt2pt", 1U << GROUP_POINT_TO_POINT},
        {"collectives", 1U << GROUP_COLLECTIVE},
        {"rma", 1U << GROUP_ONE_SIDED},
        {"i/o", 1U << GROUP_IO},
    };
    for (int group = 0; group < GROUP_COUNT; group++)
        if (same_key(word, function_group_names[group]))
            return 1U << group;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (same_key(word, aliases[i].name))
            return aliases[i].groups;
    return 0;
}

/* A bare number would be seconds, which nobody means for a single call. */
static bool read_least(struct filter *filter, const char *text, struct failure *why)
{
    int64_t ns;
    if (!parse_duration(text, &ns, NULL) || (ns && !text[strspn(text, "0123456789. ")]))
        return fail(why, "expected a least duration with its unit, as in min=10us");
    filter->least_ns = ns;
    return true;
}

static bool read_pattern(struct filter *filter, char *word, struct failure *why)
{
    const bool off = word[0] == '-', added = word[0] == '+';
    char *pattern = word + (off || added);
    if (!*pattern || strpbrk(pattern, "=;\"'") || (strchr(pattern, '[') && !strchr(pattern, ']')))
        return fail(why,
                    "cannot read the rule %.80s; expected a pattern such as -MPI_Test*, a "
                    "group such as collective, min=10us or @FILE",
                    word);

    /* Everything is on to begin with, so a list that starts by naming something means only that. */
    if (!off && !added && filter->rule_count == 0 &&
        !filter_add_rule(filter, (struct call_rule){.groups = ALL_GROUPS}, why))
        return false;
    struct call_rule rule = {.groups = groups_named(pattern),
                             .style = MATCH_ANY_TAIL,
                             .recorded = !off,
                             .typed_by_hand = true};
    rule.pattern = rule.groups ? NULL : pattern;
    return filter_add_rule(filter, rule, why);
}

static bool read_rule(struct filter *filter, const char *directory, char *item, struct failure *why)
{
    if (item[0] == '@' && !item[1])
        return fail(why, "expected a file's name after @");
    if (item[0] == '@')
        return !directory || filter_read_file(filter, directory, item + 1, why);
    if (item[0] == '>')
        return read_least(filter, item + strspn(item, ">="), why);
    if (strncasecmp(item, "min=", 4) == 0)
        return read_least(filter, item + 4, why);

    const char *words = item;
    for (char word[SETTING_TEXT_SIZE]; list_next(&words, " \t", word, sizeof word);)
        if (!read_pattern(filter, word, why))
            return false;
    return true;
}

bool filter_read_rules(struct filter *filter, const char *directory, const char *text,
                       struct failure *why)
{
    for (char item[SETTING_TEXT_SIZE]; list_next(&text, ",", item, sizeof item);)
        if (!read_rule(filter, directory, item, why))
            return false;
    return true;
}

/* Moves `*text` past the number, if there is one. */
static bool read_number(const char **text, int *number)
{
    char *end;
    *text += strspn(*text, " ");
    if (**text < '0' || **text > '9')
        return false;
    long value = strtol(*text, &end, 10);
    if (value > INT_MAX)
        return false;
    *number = (int)value;
    *text = end + strspn(end, " ");
    return true;
}

static bool read_rank_range(const char *text, struct rank_rule *rule)
{
    *rule = (struct rank_rule){0, INT_MAX, 1, RANK_KEPT};
    if (strcasecmp(text, "all") == 0)
        return true;
    if (!read_number(&text, &rule->first))
        return false;
    if (*text != '-') {
        rule->last = rule->first;
        return !*text;
    }
    text++;
    read_number(&text, &rule->last);
    if (*text == ':' && (text++, !read_number(&text, &rule->step)))
        return false;
    return !*text && rule->step > 0 && rule->first <= rule->last;
}

bool filter_read_ranks(struct filter *filter, const char *text, struct failure *why)
{
    struct rank_rule rule = {0, INT_MAX, 1, RANK_LEFT_OUT};
    if (*text && !filter_add_rank_rule(filter, rule, why))
        return false;
    for (char item[VALUE_TEXT_SIZE]; list_next(&text, ",[]", item, sizeof item);) {
        if (!read_rank_range(item, &rule))
            return fail(why, "expected ranks such as 0-3,8, or 0-:16 for every sixteenth");
        if (!filter_add_rank_rule(filter, rule, why))
            return false;
    }
    return true;
}

static bool read_window(char *text, struct time_window *window)
{
    char *to = strchr(text, strchr(text, '-') ? '-' : ':');
    if (!to)
        return false;
    *to++ = '\0';
    *window = (struct time_window){0, INT64_MAX};
    return (*text || *to) && (!*text || vt_parse_time(text, &window->from_ns, NULL)) &&
           (!*to || vt_parse_time(to, &window->to_ns, NULL)) && window->from_ns < window->to_ns;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct time_window *)a)->from_ns,
                   ((const struct time_window *)b)->from_ns);
}

bool filter_read_windows(struct filter *filter, const char *text, struct failure *why)
{
    struct time_window *windows = filter->windows;
    size_t count = 0;
    for (char item[2 * VALUE_TEXT_SIZE]; list_next(&text, ",", item, sizeof item); count++) {
        if (count == MOST_WINDOWS)
            return fail(why, "expected at most %d windows", MOST_WINDOWS);
        if (!read_window(item, &windows[count]))
            return fail(why, "expected times since MPI_Init such as 10s-20s,5m-");
    }
    qsort(windows, count, sizeof *windows, by_start);
    filter->window_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct time_window *previous = &windows[filter->window_count - (i > 0)];
        if (i > 0 && windows[i].from_ns <= previous->to_ns)
            previous->to_ns = MAX(previous->to_ns, windows[i].to_ns);
        else
            windows[filter->window_count++] = windows[i];
    }
    return true;
}

/* A call's own line costs nothing, so ITAC's "off" and 0 keep it too. */
bool parse_stack(const char *text, unsigned *skip, unsigned *depth, struct failure *why)
{
    int skipped = 0, kept = 1;
    bool flag, sound = !*text || parse_flag(text, &flag, NULL);
    if (!sound && (sound = read_number(&text, &kept))) {
        if (*text == ':') {
            text++;
            skipped = kept;
            sound = read_number(&text, &kept);
        }
        sound &= !*text;
    }
    if (!sound || skipped > FILTER_MAX_STACK || kept > FILTER_MAX_STACK)
        return fail(why, "expected a depth up to %d, or SKIP:DEPTH", FILTER_MAX_STACK);
    *skip = (unsigned)skipped;
    *depth = (unsigned)MAX(kept, 1);
    return true;
}

/* The checks that table/filter.def names. Root may call them, so they open no file. */

static bool check_with(bool (*read)(struct filter *, const char *, struct failure *),
                       const char *text, struct failure *why)
{
    struct filter *trial = calloc(1, sizeof *trial);
    bool sound = trial ? read(trial, text, why) : fail(why, "out of memory");
    filter_destroy(trial);
    return sound;
}

static bool read_rules_alone(struct filter *filter, const char *text, struct failure *why)
{
    return filter_read_rules(filter, NULL, text, why);
}

bool check_filter(const char *text, struct failure *why)
{
    return check_with(read_rules_alone, text, why);
}

bool check_ranks(const char *text, struct failure *why)
{
    return check_with(filter_read_ranks, text, why);
}

bool check_time_windows(const char *text, struct failure *why)
{
    return check_with(filter_read_windows, text, why);
}

bool check_stack_depth(const char *text, struct failure *why)
{
    unsigned skip, depth;
    return parse_stack(text, &skip, &depth, why);
}

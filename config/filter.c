#include "config/filter_parts.h"
#include "config/pattern.h"
#include "config/settings.h"
#include "config/wording.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Makes room for one more item. The capacity is the count, rounded up to a power of two. */
static void *with_room(void *items, size_t count, size_t item_size)
{
    return count & (count - 1) ? items : realloc(items, MAX(2 * count, 1) * item_size);
}

bool filter_add_rule(struct filter *filter, struct call_rule rule, struct failure *why)
{
    struct call_rule *rules = with_room(filter->rules, filter->rule_count, sizeof rule);
    if (rules)
        filter->rules = rules;
    if (!rules || (rule.pattern && !(rule.pattern = strdup(rule.pattern))))
        return fail(why, "out of memory");
    rules[filter->rule_count++] = rule;
    filter_note_unmatched(filter, &rule);
    return true;
}

bool filter_add_rank_rule(struct filter *filter, struct rank_rule rule, struct failure *why)
{
    struct rank_rule *rules = with_room(filter->rank_rules, filter->rank_rule_count, sizeof rule);
    if (!rules)
        return fail(why, "out of memory");
    filter->rank_rules = rules;
    rules[filter->rank_rule_count++] = rule;
    return true;
}

void filter_notice(struct filter *filter, const char *format, ...)
{
    char line[sizeof filter->ignored + 128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    size_t used = strlen(filter->notices), room = sizeof filter->notices - used;
    if (strlen(line) + 1 < room && !strstr(filter->notices, line))
        snprintf(filter->notices + used, room, "%s\n", line);
}

struct filter *filter_create(const struct settings *settings, struct failure *why)
{
    struct filter *filter = calloc(1, sizeof *filter);
    if (!filter) {
        fail(why, "out of memory");
        return NULL;
    }
    if (!parse_stack(settings->stack_depth, &filter->stack_skip, &filter->stack_depth, why) ||
        !filter_read_windows(filter, settings->time_windows, why) ||
        !filter_read_directives(filter, settings, why) ||
        !filter_read_rules(filter, settings->filter_directory, settings->filter, why) ||
        !filter_read_ranks(filter, settings->ranks, why)) {
        filter_destroy(filter);
        return NULL;
    }
    if (filter->ignored[0])
        filter_notice(filter, "accepted, but of no effect here: %s", filter->ignored);
    return filter;
}

void filter_destroy(struct filter *filter)
{
    if (!filter)
        return;
    for (size_t i = 0; i < filter->rule_count; i++)
        free(filter->rules[i].pattern);
    free(filter->rules);
    free(filter->rank_rules);
    free(filter);
}

/* As ITAC names things: every function has a class. */
static void full_name(enum function_id function, const char *region_name,
                      char name[LONGEST_MATCHED_NAME])
{
    if (function >= FUNCTION_FIRST_MPI)
        snprintf(name, LONGEST_MATCHED_NAME, "MPI:%s", function_table[function].name);
    else if (region_name && strchr(region_name, ':'))
        snprintf(name, LONGEST_MATCHED_NAME, "%s", region_name);
    else
        snprintf(name, LONGEST_MATCHED_NAME, "Application:%s", region_name ? region_name : "");
}

static bool rule_matches(const struct call_rule *rule, enum function_id function, const char *name)
{
    if ((rule->subject == SUBJECT_COUNTERS) != (function == FUNCTION_COUNTER))
        return false;
    return rule->pattern ? pattern_matches(rule->pattern, rule->style, name)
                         : rule->groups & (1U << function_table[function].group);
}

bool rule_matches_function(const struct call_rule *rule, enum function_id function)
{
    char name[LONGEST_MATCHED_NAME];
    full_name(function, NULL, name);
    return rule_matches(rule, function, name);
}

struct filter_verdict filter_decide(const struct filter *filter, enum function_id function,
                                    const char *region_name)
{
    struct filter_verdict verdict = {true, filter->stack_skip, filter->stack_depth};
    if (filter->rule_count == 0)
        return verdict;
    char name[LONGEST_MATCHED_NAME];
    full_name(function, region_name, name);
    for (size_t i = 0; i < filter->rule_count; i++) {
        const struct call_rule *rule = &filter->rules[i];
        if (!rule_matches(rule, function, name))
            continue;
        verdict.recorded = rule->recorded || function_table[function].group == GROUP_STARTUP;
        if (rule->sets_stack) {
            verdict.stack_skip = rule->stack_skip;
            verdict.stack_depth = rule->stack_depth;
        }
    }
    return verdict;
}

bool filter_names_regions(const struct filter *filter)
{
    for (size_t i = 0; i < filter->rule_count; i++) {
        const char *pattern = filter->rules[i].pattern;
        if (pattern && strncasecmp(pattern, "MPI:", 4) != 0)
            return true;
    }
    return false;
}

static enum rank_action action_for(const struct filter *filter, int rank, int size)
{
    for (size_t i = filter->rank_rule_count; i-- > 0;) {
        const struct rank_rule *rule = &filter->rank_rules[i];
        int first = rule->first < 0 ? size + 1 + rule->first : rule->first;
        int last = rule->last < 0 ? size + 1 + rule->last : rule->last;
        if (rank >= first && rank <= last && ((int64_t)rank - first) % rule->step == 0)
            return rule->action == RANK_PAUSED && filter->wants_statistics ? RANK_LEFT_OUT
                                                                           : rule->action;
    }
    return RANK_KEPT;
}

bool filter_keeps_rank(const struct filter *filter, int rank, int size)
{
    return action_for(filter, rank, size) != RANK_LEFT_OUT;
}

bool filter_starts_paused(const struct filter *filter, int rank, int size)
{
    return filter->starts_paused || action_for(filter, rank, size) == RANK_PAUSED;
}

int64_t filter_least_ns(const struct filter *filter)
{
    return filter->least_ns;
}

const struct time_window *filter_windows(const struct filter *filter, size_t *count)
{
    *count = filter->window_count;
    return filter->windows;
}

const char *filter_notices(const struct filter *filter)
{
    return filter->notices;
}

/* ITAC's directives that choose what is traced. */
#include "config/filter_parts.h"
#include "config/pattern.h"
#include "config/settings.h"
#include "config/values.h"
#include "config/vt_syntax.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct reading {
    struct filter *filter;
    bool settings_applied; /* directives that stand for a setting have had their effect */
};

static void note_ignored(struct filter *filter, const char *name)
{
    const char *listed = filter->ignored;
    for (char other[VALUE_TEXT_SIZE]; list_next(&listed, ",", other, sizeof other);)
        if (strcmp(other, name) == 0)
            return;
    size_t used = strlen(filter->ignored);
    snprintf(filter->ignored + used, sizeof filter->ignored - used, "%s%s", used ? ", " : "", name);
}

static bool is(const char *word, const char *name)
{
    return strcasecmp(word, name) == 0;
}

static bool read_switch(const char *values, bool *on, struct failure *why)
{
    char value[VT_WORD_SIZE];
    vt_whole_value(values, value);
    *on = true;
    return !*value || parse_flag(value, on, NULL) || fail(why, "expected ON or OFF");
}

/* Takes the words that follow a pattern, up to the next pattern, and returns how many. */
static int read_actions(struct filter *filter, const char **values, struct call_rule *rule,
                        bool *applies)
{
    char word[VT_WORD_SIZE];
    int count = 0;
    for (const char *rest = *values; vt_next_word(&rest, word); *values = rest, count++) {
        if (word[0] >= '0' && word[0] <= '9') {
            if (!parse_stack(word, &rule->stack_skip, &rule->stack_depth, NULL))
                break;
            rule->sets_stack = true;
        } else if (is(word, "FOLD")) {
            note_ignored(filter, "FOLD");
        } else if (is(word, "CALLER") && vt_next_word(&rest, word)) {
            note_ignored(filter, "rules with CALLER");
            *applies = false;
        } else if (!is(word, "UNFOLD") && !parse_flag(word, &rule->recorded, NULL)) {
            break;
        }
    }
    return count;
}

static bool is_system_counter(const char *name)
{
    return strncasecmp(name, "PAPI_", 5) == 0 || strncasecmp(name, "cpu_", 4) == 0 ||
           is(name, "disk_io") || is(name, "net_io");
}

static bool read_call_rules(struct filter *filter, enum vt_role role, const char *values,
                            struct failure *why)
{
    char word[VT_WORD_SIZE], pattern[VT_WORD_SIZE + 2];
    if (!vt_next_word(&values, word))
        return fail(why, "expected a pattern, then ON, OFF or a stack depth");
    for (bool more = true; more;) {
        snprintf(pattern, sizeof pattern, "%s%s", word, role == VT_ROLE_ACTIVITY ? ":*" : "");
        bool any_class = role == VT_ROLE_SYMBOL || role == VT_ROLE_COUNTER, applies = true;
        struct call_rule rule = {
            .pattern = pattern,
            .style = MATCH_STAR_IN_PART | (any_class ? MATCH_ANY_TAIL : 0),
            .subject = role == VT_ROLE_COUNTER ? SUBJECT_COUNTERS : SUBJECT_CALLS,
            .recorded = true,
        };
        int actions = read_actions(filter, &values, &rule, &applies);
        more = vt_next_word(&values, word);
        /* A last word by itself is a misspelt action rather than another pattern. */
        if (more && (actions == 0 || !values[strspn(values, " \t")]))
            return fail(why, "expected ON, OFF or a stack depth up to %d, not %.80s",
                        FILTER_MAX_STACK, word);
        if (role == VT_ROLE_COUNTER && is_system_counter(pattern))
            note_ignored(filter, "COUNTER of the node or processor");
        if (applies && !filter_add_rule(filter, rule, why))
            return false;
    }
    return true;
}

/* A number, N or N-number. Nothing leaves `*rank` as it is. */
static bool read_rank(const char **text, int *rank)
{
    const bool from_size = **text == 'N' || **text == 'n';
    *text += from_size;
    const bool has_digits = from_size ? **text == '-' : **text && **text != ':';
    long number = 0;
    if (has_digits) {
        char *end;
        const char *digits = *text + from_size;
        number = strtol(digits, &end, 10);
        if (end == digits || number < 0 || number >= INT_MAX)
            return false;
        *text = end;
    }
    if (from_size || has_digits)
        *rank = from_size ? RANK_SIZE - (int)number : (int)number;
    return true;
}

static bool read_triplet(const char *text, struct rank_rule *rule)
{
    *rule = (struct rank_rule){0, RANK_SIZE, 1, RANK_KEPT};
    if (!read_rank(&text, &rule->first))
        return false;
    if (!*text)
        rule->last = rule->first;
    if (*text == ':' && (text++, !read_rank(&text, &rule->last)))
        return false;
    if (*text == ':' && (text++, !read_rank(&text, &rule->step)))
        return false;
    return !*text && rule->step > 0;
}

static bool read_rank_action(const char *word, enum rank_action *action)
{
    if (is(word, "on") || is(word, "true"))
        *action = RANK_KEPT;
    else if (is(word, "off") || is(word, "false"))
        *action = RANK_PAUSED;
    else if (is(word, "no") || is(word, "discard"))
        *action = RANK_LEFT_OUT;
    else
        return false;
    return true;
}

/* An action applies to the triplets before it, or to all ranks if there are none. */
static bool read_process_rules(struct filter *filter, const char *values, struct failure *why)
{
    size_t waiting = filter->rank_rule_count;
    for (char word[VALUE_TEXT_SIZE]; list_next(&values, ", \t\"", word, sizeof word);) {
        struct rank_rule rule = {0, RANK_SIZE, 1, RANK_KEPT};
        const bool is_action = read_rank_action(word, &rule.action);
        if (!is_action && !read_triplet(word, &rule))
            return fail(why, "expected FIRST:LAST:STEP, then ON, OFF, NO or DISCARD, not %s", word);
        if ((!is_action || waiting == filter->rank_rule_count) &&
            !filter_add_rank_rule(filter, rule, why))
            return false;
        for (; is_action && waiting < filter->rank_rule_count; waiting++)
            filter->rank_rules[waiting].action = rule.action;
    }
    return true;
}

static bool read_setting(const struct reading *reading, const struct vt_directive *directive,
                         const char *values, struct failure *why)
{
    struct filter *filter = reading->filter;
    char value[VT_WORD_SIZE];
    vt_whole_value(values, value);
    if (reading->settings_applied && vt_directive_sets(directive))
        return true;
    if (is(directive->setting, "stack-depth"))
        return parse_stack(value, &filter->stack_skip, &filter->stack_depth, why);
    if (is(directive->setting, "time-windows"))
        return filter_read_windows(filter, value, why);
    note_ignored(filter, directive->name);
    return true;
}

static bool read_directive(void *context, const char *name, const char *values, struct failure *why)
{
    const struct reading *reading = context;
    struct filter *filter = reading->filter;
    const struct vt_directive *directive = vt_directive_find(name);
    if (!directive) {
        size_t distance;
        const char *nearest = vt_directive_nearest(name, &distance);
        /* In a filter file nothing else is expected, and skipping a line would trace too much. */
        if (!reading->settings_applied)
            return fail(why,
                        "%.80s is no ITAC directive; expected a line such as "
                        "SYMBOL MPI_Test* OFF (the nearest is %s)",
                        name, nearest);
        filter_notice(filter, "%.80s is no ITAC directive and was skipped; the nearest is %s", name,
                      nearest);
        return true;
    }
    switch (directive->role) {
    case VT_ROLE_NONE:
        note_ignored(filter, directive->name);
        return true;
    case VT_ROLE_ALWAYS:
        return true;
    case VT_ROLE_SETTING:
    case VT_ROLE_TIME:
    case VT_ROLE_MORE:
        return read_setting(reading, directive, values, why);
    case VT_ROLE_PROCESS:
        return read_process_rules(filter, values, why);
    case VT_ROLE_START_PAUSED:
        return read_switch(values, &filter->starts_paused, why);
    case VT_ROLE_STATISTICS:
        return read_switch(values, &filter->wants_statistics, why);
    default:
        return read_call_rules(filter, directive->role, values, why);
    }
}

bool filter_read_directives(struct filter *filter, const struct settings *settings,
                            struct failure *why)
{
    struct reading reading = {filter, true};
    return (!settings->vt_config[0] || vt_read_file(settings->filter_directory, settings->vt_config,
                                                    read_directive, &reading, why)) &&
           vt_read_variables(settings->vt_variables, read_directive, &reading, why);
}

bool filter_read_file(struct filter *filter, const char *directory, const char *path,
                      struct failure *why)
{
    return vt_read_file(directory, path, read_directive, &(struct reading){filter, false}, why);
}

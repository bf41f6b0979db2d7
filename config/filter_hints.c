/* Finds patterns that were meant for MPI functions and match none. Any other pattern may name the
 * program's own regions, which are not known yet. */
#include "config/filter_parts.h"
#include "config/wording.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { NAME_SIZE = 64 };

static bool matches_some_function(const struct call_rule *rule)
{
    for (int id = FUNCTION_FIRST_MPI; id < FUNCTION_COUNT; id++)
        if (rule_matches_function(rule, (enum function_id)id))
            return true;
    return false;
}

static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

void filter_note_unmatched(struct filter *filter, const struct call_rule *rule)
{
    if (!rule->pattern || rule->subject != SUBJECT_CALLS)
        return;
    const char *stem = after(after(rule->pattern, "MPI:"), "MPI_");
    const bool says_mpi = stem != rule->pattern;
    /* Files can list thousands of the program's own functions; only our options get a guess. */
    if ((!says_mpi && !rule->typed_by_hand) || matches_some_function(rule))
        return;

    char wanted[NAME_SIZE] = "MPI_";
    size_t length = strlen(wanted);
    for (; *stem && length < sizeof wanted - 1; stem++)
        if (*stem != '*')
            wanted[length++] = *stem;
    struct nearest function = {.wanted = wanted}, group = {.wanted = wanted + 4};
    for (int id = FUNCTION_FIRST_MPI; id < FUNCTION_COUNT; id++)
        nearest_consider(&function, function_table[id].name);
    for (int id = 0; id < GROUP_COUNT; id++)
        nearest_consider(&group, function_group_names[id]);

    const struct nearest *best =
        !says_mpi && group.distance < function.distance ? &group : &function;
    if (strcasecmp(wanted, "MPI_Wtime") == 0 || strcasecmp(wanted, "MPI_Wtick") == 0) {
        if (rule->recorded)
            filter_notice(filter, "the filter's pattern %.80s matches nothing: it is never traced",
                          rule->pattern);
    } else if (says_mpi || 4 * best->distance <= length - 4) {
        filter_notice(filter,
                      "the filter's pattern %.80s matches no MPI function; the nearest is %s",
                      rule->pattern, best->best);
    }
}

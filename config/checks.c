/* The checks that table/general.def names. */
#include "config/table.h"
#include "config/values.h"

#include <string.h>

bool any_value(const char *text, struct failure *why)
{
    (void)text;
    (void)why;
    return true;
}

bool check_output(const char *text, struct failure *why)
{
    for (const char *at = strchr(text, '%'); at; at = strchr(at + 2, '%'))
        if (!at[1] || !strchr("jsxu%", at[1]))
            return fail(why, "expected %%j, %%s, %%x, %%u or %%%% after each %%");
    return true;
}

bool check_absolute(const char *text, struct failure *why)
{
    return text[0] == '/' || fail(why, "expected a path that starts with /");
}

bool check_preload(const char *text, struct failure *why)
{
    for (char library[SETTING_TEXT_SIZE]; list_next(&text, ",:", library, sizeof library);)
        if (strchr(library, ' '))
            return fail(why, "expected libraries with commas between them; "
                             "the dynamic linker cannot preload a path that has a space");
    return true;
}

/* The floors also catch a number that was meant as megabytes, as Slurm's own options take it. */
static bool size_at_least(const char *text, uint64_t least, struct failure *why)
{
    uint64_t bytes = 0;
    char floor[VALUE_TEXT_SIZE];
    format_exact_size(least, floor);
    return (parse_size(text, &bytes, why) && bytes >= least) ||
           fail(why, "expected at least %s, with a unit as in 500M or 2G", floor);
}

bool check_max_size(const char *text, struct failure *why)
{
    return size_at_least(text, 64 << 10, why);
}

bool check_aggregator_memory(const char *text, struct failure *why)
{
    return size_at_least(text, 1 << 20, why);
}

bool check_percent(const char *text, struct failure *why)
{
    uint64_t percent = 0;
    return (parse_count(text, &percent, why) && percent >= 1 && percent <= 100) ||
           fail(why, "expected 1 to 100");
}

bool check_finish_timeout(const char *text, struct failure *why)
{
    int64_t ns = 0;
    return (parse_duration(text, &ns, why) && ns >= 100 * NS_PER_MS &&
            ns <= 3600 * NS_PER_SECOND) ||
           fail(why, "expected 100ms to 1h");
}

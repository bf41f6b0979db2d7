#include "config/check_rules.h"

#include "config/pattern.h"
#include "config/table.h"
#include "config/values.h"
#include "config/wording.h"

#define SEPARATORS ", \t\r\n\""

#define CHECK_NAME(id, name) name,
const char *const check_names[CHECK_COUNT] = {EACH_CHECK(CHECK_NAME)};

static uint64_t matching(const char *pattern)
{
    uint64_t checks = 0;
    for (int check = 0; check < CHECK_COUNT; check++)
        if (pattern_matches(pattern, MATCH_ANY_TAIL, check_names[check]))
            checks |= UINT64_C(1) << check;
    return checks;
}

static bool apply(const char *rules, uint64_t *selection, struct failure *why)
{
    uint64_t latest = 0;
    for (char word[256]; list_next(&rules, SEPARATORS, word, sizeof word);) {
        bool on = word[0] != '-';
        if (!latest || !parse_flag(word, &on, NULL))
            latest = matching(word + !on);
        if (!latest) {
            struct nearest nearest = {.wanted = word + !on};
            for (int check = 0; check < CHECK_COUNT; check++)
                nearest_consider(&nearest, check_names[check]);
            return fail(why, "no check matches %s; the nearest is %s", word + !on, nearest.best);
        }
        *selection = on ? *selection | latest : *selection & ~latest;
    }
    return true;
}

uint64_t check_selection(const char *rules)
{
    uint64_t selection = UINT64_MAX;
    apply(rules, &selection, NULL);
    return selection;
}

bool check_check_rules(const char *rules, struct failure *why)
{
    uint64_t selection = 0;
    return apply(rules, &selection, why);
}

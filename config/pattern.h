/* Shell-like patterns for names of the form "Class:name". Letter case makes no difference. */
#pragma once

#include <stdbool.h>

enum pattern_style {
    MATCH_ANY_TAIL = 1 << 0,     /* it may also start after any colon of the name */
    MATCH_STAR_IN_PART = 1 << 1, /* only ** crosses a colon */
};

enum { LONGEST_MATCHED_NAME = 2048 }; /* longer names count as cut there */

/* Takes time in proportion to the product of the two lengths, whatever the pattern. */
bool pattern_matches(const char *pattern, unsigned style, const char *name);

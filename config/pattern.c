#include "config/pattern.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* Of the piece that matches one character: a set in brackets, or a single character. */
static size_t piece_length(const char *pattern)
{
    const char *close = pattern[0] == '[' && pattern[1] ? strchr(pattern + 2, ']') : NULL;
    return close ? (size_t)(close - pattern) + 1 : 1;
}

static char lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

static bool piece_matches(const char *piece, size_t length, char letter)
{
    if (length == 1)
        return *piece == '?' || lower(*piece) == lower(letter);
    char set[256];
    snprintf(set, sizeof set, "%.*s", (int)length, piece);
    return fnmatch(set, (char[]){letter, '\0'}, FNM_CASEFOLD) == 0;
}

bool pattern_matches(const char *pattern, unsigned style, const char *name)
{
    /* reached[i]: the pattern so far can end just before name[i]. */
    bool reached[LONGEST_MATCHED_NAME + 1], alive = true;
    const size_t end = strnlen(name, LONGEST_MATCHED_NAME);
    reached[0] = true;
    for (size_t i = 1; i <= end; i++)
        reached[i] = (style & MATCH_ANY_TAIL) && name[i - 1] == ':';

    while (*pattern && alive) {
        size_t stars = strspn(pattern, "*"), length = stars ? stars : piece_length(pattern);
        if (stars) {
            bool crosses = stars > 1 || !(style & MATCH_STAR_IN_PART);
            for (size_t i = 0; i < end; i++)
                reached[i + 1] |= reached[i] && (crosses || name[i] != ':');
        } else {
            alive = false;
            for (size_t i = end; i > 0; i--) {
                reached[i] = reached[i - 1] && piece_matches(pattern, length, name[i - 1]);
                alive |= reached[i];
            }
            reached[0] = false;
        }
        pattern += length;
    }
    return reached[end];
}

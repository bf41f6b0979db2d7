/* Help with messages about what a user typed. */
#pragma once

#include <stddef.h>

/* Finds the name that was probably meant. Start with {.wanted = typed}. */
struct nearest {
    const char *wanted;
    const char *best; /* NULL until a candidate was considered */
    size_t distance;  /* of `best`: letters added, dropped or changed, case aside */
};

void nearest_consider(struct nearest *nearest, const char *candidate);

/* Replaces control characters with '?', so that `text` stays one line and cannot steer a
 * terminal. Returns `text`. */
char *make_printable(char *text);

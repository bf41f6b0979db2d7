/* A copy of an environment that can be changed, for processes whose own must stay as it is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct variables {
    char **entries; /* as environ; NULL once memory has run out */
    char *packed;
    size_t size;
};

void variables_copy(struct variables *variables, char *const *environment);

/* Sets a variable in `target`, or removes it if `value` is NULL. */
typedef void variable_setter(void *target, const char *name, const char *value);

/* For a `struct variables`. Earlier `entries`, and the texts in them, no longer hold. */
variable_setter variables_set;

void variables_free(struct variables *variables);

#include "config/layers/variables.h"

#include <envz.h>
#include <stdlib.h>

static void index_entries(struct variables *variables, bool sound)
{
    size_t count = argz_count(variables->packed, variables->size);
    free(variables->entries);
    variables->entries = sound ? calloc(count + 1, sizeof *variables->entries) : NULL;
    if (variables->entries)
        argz_extract(variables->packed, variables->size, variables->entries);
}

void variables_copy(struct variables *variables, char *const *environment)
{
    *variables = (struct variables){0};
    index_entries(variables, argz_create(environment, &variables->packed, &variables->size) == 0);
}

void variables_set(void *target, const char *name, const char *value)
{
    struct variables *variables = target;
    if (!variables->entries)
        return;
    envz_remove(&variables->packed, &variables->size, name);
    index_entries(variables,
                  !value || envz_add(&variables->packed, &variables->size, name, value) == 0);
}

void variables_free(struct variables *variables)
{
    free(variables->entries);
    free(variables->packed);
    *variables = (struct variables){0};
}

/* The first byte says which setting the rest is, or that it is a file of rules. */
#include "config/filter.h"
#include "config/settings.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"filter", "ranks", "time-windows", "stack-depth", NULL};
    static struct settings settings;
    if (!size)
        return 0;
    const char *name = names[data[0] % COUNT_OF(names)];
    char *text = strndup((const char *)data + 1, size - 1);
    for (char *slash = text; (slash = strchr(slash, '/'));)
        *slash = '_'; /* so that @FILE stays in this directory */
    if (!name)
        put_file("rules", data + 1, size - 1);
    struct failure why;
    settings_defaults(&settings);
    struct filter *filter = settings_set(&settings, name ?: "filter", name ? text : "@rules", &why)
                                ? filter_create(&settings, &why)
                                : NULL;
    if (filter) {
        require(filter_decide(filter, FUNCTION_Init, NULL).recorded);
        require(filter_decide(filter, FUNCTION_Isend, NULL).stack_depth <= FILTER_MAX_STACK);
        filter_decide(filter, FUNCTION_REGION, "Solver:sweep:inner");
        filter_keeps_rank(filter, 5, 8);
        require(filter_notices(filter));
        filter_destroy(filter);
    }
    free(text);
    return 0;
}

#include "config/table.h"
#include "config/values.h"

#include <strings.h>

bool check_also_write(const char *text, struct failure *why)
{
    static const char *const formats[] = {"otf2", "perfetto", "paraver", "cube", "otf", "slog2"};
    char item[VALUE_TEXT_SIZE];
    while (list_next(&text, ",", item, sizeof item)) {
        bool known = false;
        for (size_t i = 0; i < COUNT_OF(formats); i++)
            known |= strcasecmp(item, formats[i]) == 0;
        if (!known)
            return fail(why, "'%s' is not otf2, perfetto, paraver, cube, otf or slog2", item);
    }
    return true;
}

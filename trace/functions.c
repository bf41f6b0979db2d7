#include "trace/functions.h"

#include <strings.h>

const struct function_info function_table[FUNCTION_COUNT] = {
    [FUNCTION_UNKNOWN] = {"(unknown)", GROUP_OTHER, PATTERN_NONE},
    [FUNCTION_FRAME] = {"(frame)", GROUP_USER, PATTERN_NONE},
    [FUNCTION_REGION] = {"(region)", GROUP_USER, PATTERN_NONE},
    [FUNCTION_COUNTER] = {"(counter)", GROUP_USER, PATTERN_NONE},
#define MPI_CALL(name, fortran, arity, group, pattern, ...)                                        \
    {"MPI_" #name, GROUP_##group, PATTERN_##pattern},
#include "trace/mpi_calls.def"
};

const char *const function_group_names[GROUP_COUNT] = {
    [GROUP_USER] = "user",
    [GROUP_POINT_TO_POINT] = "point-to-point",
    [GROUP_COLLECTIVE] = "collective",
    [GROUP_ONE_SIDED] = "one-sided",
    [GROUP_IO] = "io",
    [GROUP_COMMUNICATOR] = "communicator",
    [GROUP_DATATYPE] = "datatype",
    [GROUP_STARTUP] = "startup",
    [GROUP_OTHER] = "other",
};

enum function_id function_find(const char *name)
{
    for (int id = FUNCTION_FIRST_MPI; id < FUNCTION_COUNT; id++)
        if (strcasecmp(name, function_table[id].name) == 0)
            return (enum function_id)id;
    return FUNCTION_UNKNOWN;
}

/* The line of Python behind an MPI call. */
#pragma once

#include "common/basics.h"

struct python_line {
    uint64_t key;            /* the same for the same file and line, and never 0 */
    const char *file, *name; /* these last until the MPI call returns; name is the function's */
    uint32_t line;
};

/* Whether the module at `path` is mpi4py's extension. */
bool python_is_mpi4py(const char *path);

/* Only for calls that come straight from that extension, and before any other work on the call:
 * this takes the interpreter's lock, which mpi4py has just held, and the garbage collector may run.
 * False if no Python code of the user's is running on this thread. */
bool python_caller(struct python_line *found);

/* Which loaded object an address lies in, and what that says about a call from there. */
#pragma once

#include "common/basics.h"

enum module_role {
    MODULE_PROGRAM,
    MODULE_MPI,
    MODULE_BINDING, /* MPI's Fortran layer */
    MODULE_WRAPPER, /* a library whose callers are of more interest than itself */
    MODULE_PYTHON,
    MODULE_OURS,
};

struct module_place {
    enum module_role role;
    uint32_t text;   /* the path and build id among the process's texts; 0 if in no object */
    uint64_t offset; /* as the ELF file counts */
};

struct module_place module_find(const void *address);

/* Whether the call that returns here went through a pointer, as MPI's call of a callback does. */
bool returns_from_callback(const void *return_address);

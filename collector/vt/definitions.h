/* The classes, regions, counters and locations that a program has defined. Definitions last as long
 * as the process, and any thread may ask. */
#pragma once

#include "common/basics.h"

enum definition_kind { DEFINED_CLASS, DEFINED_REGION, DEFINED_COUNTER, DEFINED_LOCATION };

struct definition {
    enum definition_kind kind;
    int handle;
    int detail;       /* a location's line, or a counter's genre */
    const char *name; /* "Class:name", or a location's file */
};

/* Gives the handle of `prefix:name`, or of `name` if there is no prefix, defining it if it is new.
 * These handles lie above any that a program would choose. 0 if there is no more room. */
int definition_add(enum definition_kind kind, const char *prefix, const char *name, int detail);

/* A region whose handle the program chose. A handle keeps its first name. */
bool definition_add_chosen(int handle, const char *prefix, const char *name);

/* NULL if there is none. */
const struct definition *definition_find(enum definition_kind kind, int handle);

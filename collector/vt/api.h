/* The parts of the API that record where they were called from, for the C and the Fortran names. */
#pragma once

#pragma GCC visibility push(default)
#include "collector/vt/include/VT.h"
#pragma GCC visibility pop

#define CALLER __builtin_return_address(0)

int vt_enter(int region, int location, const void *caller);
int vt_count(int count, const int *counters, const void *values, const void *caller);
int vt_comment(const char *text, const void *caller);

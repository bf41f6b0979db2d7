/* Names of the program's own functions, so that filters can choose among instrumented ones. Reports
 * find their names later, from addresses. */
#pragma once

#include "common/basics.h"

/* The name of the function that starts at `address`, demangled and without its parameters. False
 * if the module's file has no symbol for it. */
bool function_name_at(const void *address, char *name, size_t size);

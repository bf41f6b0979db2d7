/* The errors of a summary, in ITAC's format. */
#pragma once

#include "common/basics.h"

#include <stdio.h>

enum { EXIT_MPI_ERRORS = 3 };

/* Prints those of the folder's summary.json, if the run was checked. True if any is more than a
 * warning. */
bool errors_print_stored(const char *folder, FILE *out);

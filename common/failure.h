/* Why something failed, as one line for the user. */
#pragma once

#include <stdbool.h>

struct failure {
    char text[1024];
};

/* Fills in `failure`, which may be NULL, and returns false. Keeps errno, so %m works. */
#undef fail /* Check has an old macro of that name */
bool fail(struct failure *failure, const char *format, ...) __attribute__((format(printf, 2, 3)));

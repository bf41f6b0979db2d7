/* Where the correctness checker joins the collector. */
#pragma once

#include "collector/entry.h"

/* The shape to bind a C entry to: `ordinary` itself, unless the process is or may yet be checked.
 */
shape *check_wrap(const struct entry_point *entry, shape *ordinary);

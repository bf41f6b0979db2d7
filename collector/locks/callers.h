/* Where a call came from. Knows the libraries that were loaded at the start. */
#pragma once

#include "trace/sampling.h"

void callers_learn(void);

bool caller_is_tbb(const void *address);

/* The return address and, for as long as they look like mere wrappers such as std::mutex::lock,
 * those of its callers. The report picks the first that is the user's. */
struct callers callers_find(const void *address);

/* Call before waiting for a mutex. If it is the unwinder that asks, callers_find gives up instead:
 * this thread might hold that mutex already. */
void callers_never_wait(void);

/* The drain thread: sleeps until a ring fills or a second passes. */
#pragma once

#include <stdbool.h>

void drain_start(void);

/* Makes it take what is left, hand the final totals to the output thread, and end. */
void drain_stop(void);

/* Whether there have been processes, and all are dead. */
bool drain_all_gone(void);

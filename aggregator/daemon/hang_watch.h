/* Notices ranks that stay in one call, and has the whole run searched for a deadlock. The search
 * is `itac status --deadlock`, on the nodes' stored totals, by one node at a time. */
#pragma once

#include <stdbool.h>

/* On the drain thread, once a second. Returns whether the totals should be stored now. */
bool hang_watch_tick(void);

/* On the output thread, after totals have been stored. */
void hang_watch_stored(void);

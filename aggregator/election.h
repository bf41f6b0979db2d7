/* Finds the last node to finish, as in a knock-out tournament over the run's ranks or nodes. At
 * each meeting the first to arrive leaves a marker and drops out, so a node makes a few files
 * however many nodes there are, and nobody lists the folder. */
#pragma once

#include "common/basics.h"

/* `own` are the caller's among `total` entrants, ascending and distinct; it is overwritten. */
bool election_is_last(const char *folder, uint32_t *own, size_t count, uint32_t total);

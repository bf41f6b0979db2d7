/* Maps the chunks that ranks have claimed, and files them under their processes. */
#pragma once

#include "aggregator/daemon/node.h"

/* Cheap if nothing is new; `thorough` looks regardless. Returns whether a process was added. */
bool discover_chunks(bool thorough);

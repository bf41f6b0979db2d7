#pragma once

#include "collector/check/check.h"

/* Logs the call as the next collective on its communicator or window, which may be unknown; 0 then.
 * `agreed` is whatever else all ranks must pass alike. */
uint32_t collective_log(struct checked *call, int64_t agreed);

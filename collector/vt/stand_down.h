/* A program that has the static library needs no preloaded one beside it. */
#pragma once

#include "common/basics.h"

/* Makes this copy of the collector pass every call on. Only before recording has started. */
EXPORTED void itac_stand_down(void);

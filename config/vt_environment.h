/* ITAC's VT_CONFIG file and VT_* variables. */
#pragma once

#include "config/settings.h"

/* As settings_apply_environment, which calls it before it reads ITAC_*. */
bool vt_apply_environment(struct settings *settings, char *const *environment, struct failure *why);

/* LD_PRELOAD for a traced program. The user's own entries stay, in their order, and none comes
 * twice. `value` is the variable as it stands, or NULL. */
#pragma once

#include "config/layers/variables.h"
#include "config/settings.h"

/* Whether the value already has libVT.so or a sibling that traces. */
bool preload_has_collector(const char *value);

/* Whether the collector of the tree at `prefix` can be preloaded from here. */
bool preload_check_collector(const char *prefix, struct failure *why);

/* Adds the collector and the libraries that `settings` name. One that is missing would make the
 * dynamic linker complain in every process, so it is left out, and `warn` hears of it. */
void preload_add(const char *value, const char *prefix, const struct settings *settings,
                 void (*warn)(const char *line), variable_setter *set, void *target);

void preload_remove(const char *value, variable_setter *set, void *target);

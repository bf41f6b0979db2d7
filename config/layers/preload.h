/* LD_PRELOAD for a traced program. The user's own entries stay, in their order, and none comes
 * twice. Values are freed by the caller; NULL means that memory ran out. */
#pragma once

#include "config/settings.h"

/* Whether the value, which may be NULL, already has libVT.so or a sibling that traces. */
bool preload_has_collector(const char *value);

/* Whether the collector of the tree at `prefix` can be preloaded from here. */
bool preload_check_collector(const char *prefix, struct failure *why);

/* Adds the collector and the libraries that `settings` name. One that is missing would make the
 * dynamic linker complain in every process, so it is left out, and `warn` hears of it. */
char *preload_add(const char *value, const char *prefix, const struct settings *settings,
                  void (*warn)(const char *line));

char *preload_remove_collector(const char *value);

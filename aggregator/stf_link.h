/* Where ITAC's users look for a trace: PROGRAM.stf, or what LOGFILE-NAME says. */
#pragma once

#include "config/settings.h"

/* Makes that name a link to `folder`, an absolute path, beside the folder; a LOGFILE-NAME with a
 * slash counts from there. Only a link of an earlier run is replaced. `program` may be a path. */
bool stf_link_update(const struct settings *settings, const char *folder, const char *program,
                     struct failure *why);

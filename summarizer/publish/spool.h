#pragma once

#include "common/failure.h"

#include <jansson.h>

/* Leaves a short form of the summary in the site's spool, if the settings name one. Doing so again
 * for the same run does not send it twice. */
bool spool_submit(const json_t *summary, const char *spool, struct failure *why);

/* What a click on the timeline tells. */
#pragma once

#include "viewer/model.h"

/* A call with its arguments, partners and source, or the code between two calls. It is given by
 * `stream`, `time` and `slack` (how far off a call may be, in ns), or by an `id` from an earlier
 * answer and perhaps a `step` of 1 or -1 calls. NULL if there is nothing there. */
json_t *call_answer(struct model *model, const json_t *parameters, struct failure *why);

/* The source around the place that `site` was called from. */
json_t *source_answer(struct model *model, const json_t *parameters, struct failure *why);

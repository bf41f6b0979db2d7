/* The steps of one stream, for walk.c to merge. */
#pragma once

#include "summarizer/convert/walk.h"
#include "trace/cursor.h"

struct lane *lane_create(struct excerpt *excerpt, struct cursor *cursor, uint32_t stream);
void lane_free(struct lane *lane);

/* The next step, or NULL. It stays the next until lane_pop. */
const struct step *lane_peek(struct lane *lane);

/* The step's parts hold until a step of a later call is popped. */
void lane_pop(struct lane *lane, struct step *step);

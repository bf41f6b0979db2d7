/* Blocks on their way from the drain thread to the output thread. Putting never waits. With a
 * flush prefix, what waits is moved from memory to a file there, so far more can wait. */
#pragma once

#include "trace/buffer.h"

void queue_start(size_t memory_limit, const char *flush_prefix);

/* Takes the buffer's contents, if there is room or `always`. */
bool queue_put(struct buffer *blocks, bool always);

/* The oldest contents, in place of the buffer's; false if there are none. */
bool queue_take(struct buffer *blocks);

/* A thread that decodes streams ahead of a replay which cannot be shared out. If it falls behind,
 * the replay decodes for itself. */
#pragma once

#include "trace/cursor.h"

/* For all of the trace's streams. NULL if no thread can be had. */
struct feeder *feeder_start(const struct trace *trace);
void feeder_stop(struct feeder *feeder);

/* As stream_reader_next, with the same cuts if `capacity` is a power of two up to 256. */
size_t feeder_next(struct feeder *feeder, uint32_t stream, struct cursor *cursor,
                   struct event *events, size_t capacity);

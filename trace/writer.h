/* The one writer of a node's files. It keeps the index, the size limit, and the count of calls
 * that the files really hold. After a failed write it takes no more events, but still totals. */
#pragma once

#include "trace/block.h"
#include "trace/totals.h"

/* Carries on from the last whole block if the node has files already; otherwise makes none until
 * there is something to write. */
struct writer *writer_open(const char *folder, const char *node_name);

/* How much of what a stream (BLOCK_EVENT_DATA) or process (BLOCK_COMMS) produced was in the files
 * when they were opened. */
uint64_t writer_position(const struct writer *writer, enum block_type type, uint16_t subject,
                         uint32_t owner);

/* `blocks` holds any number of whole blocks. Past `size_limit` the start and the last stretch of
 * the run are kept. Only the first failure returns false. */
bool writer_append(struct writer *writer, const struct buffer *blocks, uint64_t size_limit,
                   struct failure *why);

/* Fills in `recorded`, the index and the writer's flags, and renames the totals file into place.
 * With NODE_FINISHED it first completes the node's file. */
bool writer_store_totals(struct writer *writer, struct node_totals *totals, struct failure *why);

void writer_free(struct writer *writer);

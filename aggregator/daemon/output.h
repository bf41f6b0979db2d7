/* The output thread: makes the folder when the first totals come, and writes whatever follows.
 * Nothing here but output_start waits for the file system. */
#pragma once

#include "aggregator/daemon/node.h"

void output_start(void);

/* Empties the buffer. If too much is waiting, events are dropped, unless these are the `last`. */
void output_blocks(struct buffer *blocks, bool last);

/* Frees them when done. Totals with NODE_FINISHED end the run: see closing.h. */
void output_totals(struct node_totals *totals);

/* Whether the run has been ended. The main thread is woken when it has. */
bool output_is_done(void);

/* Where an aggregator before this one had got to: see writer_position. */
uint64_t output_position(enum block_type type, uint16_t subject, uint32_t owner);

/* This node's share of max-size. */
uint64_t output_size_limit(void);

/* Empties one process's rings into blocks. */
#pragma once

#include "aggregator/daemon/node.h"

/* With `discard`, events are dropped to save the time of encoding them. */
void rings_drain(struct traced_process *process, bool discard, struct buffer *out);

/* All of them, or only rings that are filling up. */
void rings_drain_messages(struct traced_process *process, bool all, struct buffer *out);

/* Ends the blocks in hand: all, or those of which the rings will soon have no copy. */
void rings_flush(struct traced_process *process, bool all, struct buffer *out);

/* For a process that will record no more: takes the rest, its open run of polls included. */
void rings_retire(struct traced_process *process, struct buffer *out);

/* Gives a retired process's rings back to the node. */
void rings_release_memory(struct traced_process *process);

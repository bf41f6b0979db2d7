/* A process's connection to its node's shared memory and aggregator. */
#pragma once

#include "trace/arena.h"

/* Finds the arena, starting an aggregator if the node has none. NULL if the process is to run
 * untraced; the user has then been told why. */
struct arena_header *attach(void);

/* Maps `size` bytes of a fresh chunk and gives its number; NULL if none can be had. The caller
 * fills in the header, its type last. */
void *attach_claim(size_t size, uint32_t *chunk);

/* Holds the chunk's lock until this process ends or execs. Children do not inherit it. */
bool attach_own(uint32_t chunk);

/* Waits for room in a ring, briefly and only for an aggregator that is at work. After giving up
 * it does not wait again until the aggregator has shown life. */
bool attach_await_room(struct ring_ends *ends, uint64_t head, uint64_t capacity, uint64_t wanted);

/* If nobody else will, the node's last process waits for the report and passes its line on. Returns
 * whether the checker found errors. */
bool attach_leave(int64_t timeout_ns);

/* One line on stderr: once a node if the arena is known, and else from the first rank. */
void attach_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes a trace folder from events that did not come through a ring: imported or synthetic. It
 * uses the aggregator's encoder, and works the totals out from the events. Ticks are nanoseconds,
 * from 1 up, on a clock that all nodes share unless `clock_offset_ns` says otherwise.
 *
 * One builder writes one node. Streams may be filled in any order; each holds about 0.5 MB until
 * it is ended. */
#pragma once

#include "trace/functions.h"
#include "trace/totals.h"

struct builder_options {
    const char *folder; /* made if need be */
    const char *host;
    struct job_info job;     /* NULL strings count as "" */
    uint32_t ticks_per_unit; /* the resolution; 0 for 10 ns */
    int64_t clock_offset_ns; /* the wall clock at tick 0 */
};

struct builder *builder_create(const struct builder_options *options, struct failure *why);

/* Defines its MPI_COMM_WORLD as communicator 1. Returns the process's number in this builder. */
uint32_t builder_add_process(struct builder *builder, int32_t rank, uint32_t world_size);

/* Times left at 0 are taken from calls of MPI_Init and MPI_Finalize, or else from the first and
 * last events. The pointer holds until the next process is added. */
struct process_totals *builder_process(struct builder *builder, uint32_t process);

uint32_t builder_add_stream(struct builder *builder, uint32_t process);

/* Fills in the id, which it returns. `name` may be NULL. */
uint32_t builder_add_comm(struct builder *builder, uint32_t process,
                          struct comm_definition definition, const char *name);

/* `name` and `file` may be NULL. Returns 0 once the stream has 65,535 sites. */
uint16_t builder_add_site(struct builder *builder, uint32_t stream, enum function_id function,
                          const char *name, const char *file, uint32_t line);

void builder_append(struct builder *builder, uint32_t stream, const struct record *records,
                    size_t count);

/* Optional: frees the stream's encoder. */
void builder_end_stream(struct builder *builder, uint32_t stream);

/* Frees the builder, too. */
bool builder_finish(struct builder *builder, struct failure *why);

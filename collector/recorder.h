/* Recording user code: regions, counters and pauses. Any thread may call these at any time; where
 * the process is not being traced they do nothing. They keep errno. */
#pragma once

#include "common/basics.h"

/* A region or counter, and where it is in the source. Only `key` is read once a thread has met
 * it, so keys must differ wherever the rest does. A key is not 0. */
struct place {
    uintptr_t key;
    const char *name;        /* NULL for a function that is named by its address */
    const char *filter_name; /* what filter rules match, if not the name */
    const char *file;        /* NULL to go by the address */
    uint32_t line;
    const void *address; /* a return address or, with no name, the function's own; or NULL */
};

/* Starts tracing a process that has not started MPI, and may never. Cheap to repeat. Returns
 * whether the process is being traced. */
bool recorder_start(void);

/* Enters a region that the thread has met before. Otherwise false: call recorder_enter. */
bool recorder_enter_known(uintptr_t key);
void recorder_enter(const struct place *place);

/* Leaves the innermost open region with this key, and any inside it that were skipped, as by
 * longjmp; key 0 is the innermost of all. False if there is none. */
bool recorder_leave(uintptr_t key);

void recorder_count(const struct place *place, double value);

/* For the whole process. A pause before MPI_Init holds when it returns. */
void recorder_pause(bool paused);
bool recorder_is_paused(void);

/* In MPI_COMM_WORLD, or as the launcher numbers the process; -1 if it is not being traced. */
int recorder_rank(void);

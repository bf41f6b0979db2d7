/* The MPI functions, as readers know them. All of it comes from trace/mpi_calls.def. */
#pragma once

#include "common/basics.h"

/* Stored in traces. */
enum function_id {
    FUNCTION_UNKNOWN,
    FUNCTION_FRAME,   /* no call: a caller in another site's stack */
    FUNCTION_REGION,  /* user code, named by its site */
    FUNCTION_COUNTER, /* named by its site */
#define MPI_CALL(name, ...) FUNCTION_##name,
#include "trace/mpi_calls.def"
    FUNCTION_COUNT,
    FUNCTION_FIRST_MPI = FUNCTION_COUNTER + 1
};

enum function_group {
    GROUP_USER,
    GROUP_POINT_TO_POINT, /* with probes, waits and tests */
    GROUP_COLLECTIVE,
    GROUP_ONE_SIDED,
    GROUP_IO,
    GROUP_COMMUNICATOR, /* with groups, topologies and spawn */
    GROUP_DATATYPE,
    GROUP_STARTUP, /* MPI_Init and MPI_Finalize, and a session's like */
    GROUP_OTHER,
    GROUP_COUNT
};

/* Who must wait for whom. Non-blocking, persistent and large-count forms share the pattern. */
enum function_pattern {
    PATTERN_NONE,
    PATTERN_SEND, /* may wait for the receiver */
    PATTERN_SYNCHRONOUS_SEND,
    PATTERN_BUFFERED_SEND,
    PATTERN_RECEIVE,
    PATTERN_SEND_RECEIVE,
    PATTERN_PROBE,
    PATTERN_WAIT_ALL,
    PATTERN_WAIT_ANY,
    PATTERN_TEST,
    PATTERN_BARRIER,
    PATTERN_ALL_TO_ALL,
    PATTERN_ONE_TO_ALL,
    PATTERN_ALL_TO_ONE,
    PATTERN_SCAN,
    PATTERN_NEIGHBOURS,
    PATTERN_MANAGEMENT, /* collective, but need not synchronise: MPI_Comm_dup, MPI_Win_fence... */
};

struct function_info {
    const char *name; /* "MPI_Send" */
    enum function_group group;
    enum function_pattern pattern;
};

extern const struct function_info function_table[FUNCTION_COUNT];

/* "point-to-point", "collective", "one-sided", "io"... */
extern const char *const function_group_names[GROUP_COUNT];

/* Ignores case. FUNCTION_UNKNOWN if there is no such MPI function. */
enum function_id function_find(const char *name);

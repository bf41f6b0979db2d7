/* The correctness checks by name, and the rules that select among them. */
#pragma once

#include "common/basics.h"

/* Stored in traces: append only. */
#define EACH_CHECK(X)                                                                              \
    X(SIGNAL, "LOCAL:EXIT:SIGNAL")                                                                 \
    X(EARLY_EXIT, "LOCAL:EXIT:BEFORE_MPI_FINALIZE")                                                \
    X(CALL_FAILED, "LOCAL:MPI:CALL_FAILED")                                                        \
    X(OVERLAP, "LOCAL:MEMORY:OVERLAP")                                                             \
    X(MODIFICATION, "LOCAL:MEMORY:ILLEGAL_MODIFICATION")                                           \
    X(INACCESSIBLE, "LOCAL:MEMORY:INACCESSIBLE")                                                   \
    X(ILLEGAL_ACCESS, "LOCAL:MEMORY:ILLEGAL_ACCESS")                                               \
    X(INITIALIZATION, "LOCAL:MEMORY:INITIALIZATION")                                               \
    X(REQUEST_CALL, "LOCAL:REQUEST:ILLEGAL_CALL")                                                  \
    X(REQUEST_LEAK, "LOCAL:REQUEST:NOT_FREED")                                                     \
    X(PREMATURE_FREE, "LOCAL:REQUEST:PREMATURE_FREE")                                              \
    X(DATATYPE_LEAK, "LOCAL:DATATYPE:NOT_FREED")                                                   \
    X(COMM_LEAK, "LOCAL:COMMUNICATOR:NOT_FREED")                                                   \
    X(SMALL_BUFFER, "LOCAL:BUFFER:INSUFFICIENT_BUFFER")                                            \
    X(EPOCH, "LOCAL:WINDOW:EPOCH")                                                                 \
    X(WINDOW_LEAK, "LOCAL:WINDOW:NOT_FREED")                                                       \
    X(WINDOW_RANGE, "GLOBAL:WINDOW:OUT_OF_RANGE")                                                  \
    X(MESSAGE_TYPE, "GLOBAL:MSG:DATATYPE:MISMATCH")                                                \
    X(MESSAGE_CORRUPTED, "GLOBAL:MSG:DATA_TRANSMISSION_CORRUPTED")                                 \
    X(MESSAGE_PENDING, "GLOBAL:MSG:PENDING")                                                       \
    X(MESSAGE_RACE, "GLOBAL:MSG:RACE")                                                             \
    X(DEADLOCK_HARD, "GLOBAL:DEADLOCK:HARD")                                                       \
    X(DEADLOCK_POTENTIAL, "GLOBAL:DEADLOCK:POTENTIAL")                                             \
    X(NO_PROGRESS, "GLOBAL:DEADLOCK:NO_PROGRESS")                                                  \
    X(COLLECTIVE_TYPE, "GLOBAL:COLLECTIVE:DATATYPE:MISMATCH")                                      \
    X(COLLECTIVE_CORRUPTED, "GLOBAL:COLLECTIVE:DATA_TRANSMISSION_CORRUPTED")                       \
    X(COLLECTIVE_OPERATION, "GLOBAL:COLLECTIVE:OPERATION_MISMATCH")                                \
    X(COLLECTIVE_SIZE, "GLOBAL:COLLECTIVE:SIZE_MISMATCH")                                          \
    X(COLLECTIVE_ROOT, "GLOBAL:COLLECTIVE:ROOT_MISMATCH")                                          \
    X(COLLECTIVE_REDUCTION, "GLOBAL:COLLECTIVE:REDUCTION_OPERATION_MISMATCH")                      \
    X(COLLECTIVE_PARAMETER, "GLOBAL:COLLECTIVE:INVALID_PARAMETER")                                 \
    X(COMM_FREE, "GLOBAL:COLLECTIVE:COMM_FREE_MISMATCH")

#define CHECK_ID(id, name) CHECK_##id,
enum check { EACH_CHECK(CHECK_ID) CHECK_COUNT };
#undef CHECK_ID

extern const char *const check_names[CHECK_COUNT];

/* A bit for each check that is on. All start on, and the last rule that matches counts. A rule is
 * PATTERN or -PATTERN, or as in ITAC, PATTERN ON or PATTERN OFF. */
uint64_t check_selection(const char *rules);

static inline bool check_is_on(uint64_t selection, enum check check)
{
    return selection >> check & 1;
}

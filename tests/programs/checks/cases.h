/* Each case makes one mistake if `wrong` is set, and is its own correct twin if not. Two ranks
 * run it, unless it says otherwise. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { LARGE = 1 << 18 }; /* ints: too many for MPI to buffer */

extern int rank;
extern bool wrong;
extern int data[LARGE], other[LARGE];

void case_register(const char *name, void (*run)(void));

#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        case_register(#name, name);                                                                \
    }                                                                                              \
    static void name(void)

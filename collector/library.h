/* The MPI that the program has loaded, and our own questions to it. All of them are local. */
#pragma once

#include "collector/entry.h"

#include <string.h>

struct library {
    struct abi abi;
    const char *path;
    int (*Initialized)(int *);
    int (*Finalized)(int *);
    int (*Query_thread)(int *);
    int (*Error_class)(int, int *);
    int (*Comm_rank)(word, int *);
    int (*Comm_size)(word, int *);
    int (*Comm_remote_size)(word, int *);
    int (*Comm_test_inter)(word, int *);
    int (*Comm_group)(word, word *);
    int (*Comm_remote_group)(word, word *);
    int (*Comm_get_parent)(word *);
    int (*Group_size)(word, int *);
    int (*Group_rank)(word, int *);
    int (*Group_translate_ranks)(word, int, const int *, word, int *);
    int (*Group_free)(word *);
    int (*Type_size_x)(word, int64_t *);
    int (*Get_elements_x)(const void *, word, int64_t *);
    int (*Test_cancelled)(const void *, int *);
    int (*Topo_test)(word, int *);
    int (*Cartdim_get)(word, int *);
    int (*Graph_neighbors_count)(word, int, int *);
    int (*Dist_graph_neighbors_count)(word, int *, int *, int *);
    int (*Group_from_session_pset)(word, const char *, word *); /* NULL before MPI 4 */
};

extern struct library mpi;

/* The definition of `name` that ours hides, also in a library loaded with RTLD_LOCAL; or NULL. */
void *library_next(const char *name);

/* A handle for library_symbol, if an MPI of a known ABI is loaded. Sets `*path` for any MPI. */
void *library_find(struct abi *abi, const char **path);
void *library_symbol(void *library, const char *name);

/* Where slurm-itac is installed; `prefix` has room for PATH_MAX. */
void library_install_prefix(char *prefix);

/* Finds the MPI, once. False if calls are to pass straight through: the MPI is of an unknown ABI
 * or a serial stub, which the user is told when `function` starts it. */
bool library_bind(enum function_id function);

/* Points the loaded objects' uses of functions that we do not export at our wrappers. */
void library_bind_newer_calls(void);

ALWAYS_INLINE word handle_argument(const struct frame *frame, unsigned index)
{
    return argument(frame, index) & mpi.abi.handle_mask;
}

/* Item `index` of an array of handles. */
ALWAYS_INLINE word handle_at(const void *handles, size_t index)
{
    return mpi.abi.handle_size == sizeof(word) ? ((const word *)handles)[index]
                                               : ((const uint32_t *)handles)[index];
}

struct status {
    _Alignas(8) char bytes[STATUS_SIZE_LIMIT];
};

ALWAYS_INLINE int status_field(const void *status, size_t offset)
{
    int value;
    memcpy(&value, (const char *)status + offset, sizeof value);
    return value;
}

ALWAYS_INLINE uint64_t status_bytes(const void *status)
{
    int64_t bytes = 0;
    if (mpi.abi.kind == ABI_OPEN_MPI)
        memcpy(&bytes, (const char *)status + 16, sizeof bytes);
    else if (mpi.abi.kind == ABI_MPICH)
        bytes = (int64_t)((uint32_t)status_field(status, 4) >> 1) << 32 |
                (uint32_t)status_field(status, 0);
    else
        mpi.Get_elements_x(status, mpi.abi.type_byte, &bytes);
    return (uint64_t)MAX(bytes, 0);
}

bool status_cancelled(const void *status);

/* Whether a receive that ended with this code took a message: a truncated one counts. */
bool error_took_message(int code);

/* The three MPI ABIs, described as data. Every MPI argument is an integer or a pointer, so one set
 * of wrappers serves them all, and building needs no MPI. */
#pragma once

#include "common/basics.h"

/* An argument or a result as it lies in a register. An int's upper half is garbage. */
typedef uintptr_t word;

enum abi_kind { ABI_OPEN_MPI, ABI_MPICH, ABI_STANDARD };

enum { STATUS_SIZE_LIMIT = 32 };

struct abi {
    enum abi_kind kind;
    word handle_mask; /* MPICH's handles are ints, except for files */
    size_t handle_size;
    int any_source, any_tag, proc_null, root, undefined;
    int error_in_status, error_pending, error_truncate;
    int thread_multiple;
    int cart, graph, dist_graph;
    word in_place, status_ignore;
    size_t status_size, status_source, status_tag, status_error; /* offsets */
    word comm_world, comm_self, comm_null, request_null, type_byte;
};

/* `library` is from dlopen, and `path` its file. False for an MPI of any other ABI. */
bool abi_detect(struct abi *abi, void *library, const char *path);

/* "Open MPI", "MPICH" or "MPI 5". */
const char *abi_name(enum abi_kind kind);

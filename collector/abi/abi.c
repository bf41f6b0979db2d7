#include "collector/abi/abi.h"

#include <dlfcn.h>
#include <string.h>

// clang-format off
static const struct abi open_mpi = {
    .kind = ABI_OPEN_MPI, .handle_mask = UINTPTR_MAX, .handle_size = sizeof(void *),
    .any_source = -1, .any_tag = -1, .proc_null = -2, .root = -4, .undefined = -32766,
    .error_in_status = 18, .error_pending = 19, .error_truncate = 15, .thread_multiple = 3,
    .cart = 1, .graph = 2, .dist_graph = 3, .in_place = 1, .status_ignore = 0,
    .status_size = 24, .status_source = 0, .status_tag = 4, .status_error = 8,
};

static const struct abi mpich = {
    .kind = ABI_MPICH, .handle_mask = UINT32_MAX, .handle_size = sizeof(int),
    .any_source = -2, .any_tag = -1, .proc_null = -1, .root = -3, .undefined = -32766,
    .error_in_status = 17, .error_pending = 18, .error_truncate = 14, .thread_multiple = 3,
    .cart = 2, .graph = 1, .dist_graph = 3, .in_place = UINTPTR_MAX, .status_ignore = 1,
    .status_size = 20, .status_source = 8, .status_tag = 12, .status_error = 16,
    .comm_world = 0x44000000, .comm_self = 0x44000001, .comm_null = 0x04000000,
    .request_null = 0x2c000000, .type_byte = 0x4c00010d,
};

static const struct abi standard = {
    .kind = ABI_STANDARD, .handle_mask = UINTPTR_MAX, .handle_size = sizeof(void *),
    .any_source = -1, .any_tag = -2, .proc_null = -3, .root = -4, .undefined = -32766,
    .error_in_status = 19, .error_pending = 18, .error_truncate = 15, .thread_multiple = 4096,
    .cart = 211, .graph = 212, .dist_graph = 213, .in_place = 1, .status_ignore = 0,
    .status_size = 32, .status_source = 0, .status_tag = 4, .status_error = 8,
    .comm_world = 0x101, .comm_self = 0x102, .comm_null = 0x100,
    .request_null = 0x180, .type_byte = 0x247,
};
// clang-format on

/* Globally first: a program that names one has its own copy, which is then the true one. */
static word predefined(void *library, const char *name)
{
    return (word)(dlsym(RTLD_DEFAULT, name) ?: dlsym(library, name));
}

bool abi_detect(struct abi *abi, void *library, const char *path)
{
    if (strncmp(basename(path), "libmpi_abi.", strlen("libmpi_abi.")) == 0) {
        *abi = standard;
    } else if (dlsym(library, "ompi_mpi_comm_world")) {
        *abi = open_mpi;
        abi->comm_world = predefined(library, "ompi_mpi_comm_world");
        abi->comm_self = predefined(library, "ompi_mpi_comm_self");
        abi->comm_null = predefined(library, "ompi_mpi_comm_null");
        abi->request_null = predefined(library, "ompi_request_null");
        abi->type_byte = predefined(library, "ompi_mpi_byte");
    } else if (dlsym(library, "MPIR_Dup_fn")) {
        *abi = mpich;
    } else {
        return false;
    }
    return true;
}

const char *abi_name(enum abi_kind kind)
{
    return kind == ABI_OPEN_MPI ? "Open MPI" : kind == ABI_MPICH ? "MPICH" : "MPI 5";
}

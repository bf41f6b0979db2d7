/* Compares the collector's description of an ABI with this MPI's own header. */
#include "collector/abi/abi.c"

#include <mpi.h>
#include <stdio.h>

static int compared, wrong;

static void compare(const char *name, word ours, word theirs)
{
    compared++;
    if (ours != theirs) {
        printf("%s is %#zx, but the header says %#zx\n", name, (size_t)ours, (size_t)theirs);
        wrong++;
    }
}

#define FACT(field, value) compare(#field, (word)abi.field, (word)(value))
#define HANDLE(field, value) compare(#field, abi.field, (word)(value)&abi.handle_mask)

int main(void)
{
    struct abi abi;
    Dl_info info;
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &info) ||
        !abi_detect(&abi, dlopen(info.dli_fname, RTLD_LAZY), info.dli_fname))
        return 2;

    FACT(handle_size, sizeof(MPI_Comm));
    FACT(handle_size, sizeof(MPI_Request));
    FACT(handle_size, sizeof(MPI_Datatype));
    FACT(handle_size, sizeof(MPI_Message));
    FACT(handle_size, sizeof(MPI_Win));
    FACT(any_source, MPI_ANY_SOURCE);
    FACT(any_tag, MPI_ANY_TAG);
    FACT(proc_null, MPI_PROC_NULL);
    FACT(root, MPI_ROOT);
    FACT(undefined, MPI_UNDEFINED);
    FACT(error_in_status, MPI_ERR_IN_STATUS);
    FACT(error_pending, MPI_ERR_PENDING);
    FACT(error_truncate, MPI_ERR_TRUNCATE);
    FACT(thread_multiple, MPI_THREAD_MULTIPLE);
    FACT(cart, MPI_CART);
    FACT(graph, MPI_GRAPH);
    FACT(dist_graph, MPI_DIST_GRAPH);
    FACT(in_place, MPI_IN_PLACE);
    FACT(status_ignore, MPI_STATUS_IGNORE);
    FACT(status_ignore, MPI_STATUSES_IGNORE);
    FACT(status_size, sizeof(MPI_Status));
    FACT(status_source, offsetof(MPI_Status, MPI_SOURCE));
    FACT(status_tag, offsetof(MPI_Status, MPI_TAG));
    FACT(status_error, offsetof(MPI_Status, MPI_ERROR));
    HANDLE(comm_world, MPI_COMM_WORLD);
    HANDLE(comm_self, MPI_COMM_SELF);
    HANDLE(comm_null, MPI_COMM_NULL);
    HANDLE(request_null, MPI_REQUEST_NULL);
    HANDLE(type_byte, MPI_BYTE);
    printf("%d facts about %s\n", compared, abi_name(abi.kind));
    return wrong > 0;
}

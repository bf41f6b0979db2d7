/* In the static library, the linker has found MPI's functions. This stands for ../../lookup.c. */
#include "collector/attach.h"
#include "collector/library.h"
#include "collector/vt/stand_down.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Weak, for a program without MPI. The archive's other members make the linker fetch them. */
// clang-format off
#define SYMBOLS(X)                                                                                 \
    X(PMPI_Wtime) X(MPIR_Dup_fn) X(MPIR_Err_create_code) X(ompi_mpi_byte) X(ompi_mpi_comm_null)    \
    X(ompi_mpi_comm_self) X(ompi_mpi_comm_world) X(ompi_request_null)
// clang-format on
#define DECLARE(name) extern EXPORTED __attribute__((weak)) const char name[];
#define ROW(name) {#name, name},

SYMBOLS(DECLARE)
#define MPI_CALL(name, fortran, ...) DECLARE(PMPI_##name) DECLARE(pmpi_##fortran##_)
#include "trace/mpi_calls.def"

static const struct {
    const char *name, *address;
} symbols[] = {
#define MPI_CALL(name, fortran, ...) ROW(PMPI_##name) ROW(pmpi_##fortran##_)
#include "trace/mpi_calls.def"
    SYMBOLS(ROW)};

void *library_symbol(void *library, const char *name)
{
    (void)library;
    /* MPICH's usual mark is linked only into programs that use it. */
    if (strcmp(name, "MPIR_Dup_fn") == 0 && MPIR_Err_create_code)
        return (void *)MPIR_Err_create_code;
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (strcmp(symbols[i].name, name) == 0)
            return (void *)symbols[i].address;
    return NULL;
}

void *library_next(const char *name)
{
    const bool fortran = name[0] == 'm';
    if (fortran && library_symbol(NULL, "ompi_mpi_comm_world"))
        attach_warn("libVT.a cannot see Open MPI's Fortran calls; link without it, and use "
                    "--itac-trace or libVT.so");
    char profiling_name[64];
    snprintf(profiling_name, sizeof profiling_name, "%c%s", fortran ? 'p' : 'P', name);
    return library_symbol(NULL, profiling_name);
}

void *library_find(struct abi *abi, const char **path)
{
    Dl_info info;
    const void *marker = library_symbol(NULL, "PMPI_Wtime");
    *path = marker && dladdr(marker, &info) ? info.dli_fname : "the statically linked MPI";
    return abi_detect(abi, NULL, *path) ? (void *)symbols : NULL;
}

void library_bind_newer_calls(void)
{
}

/* The program is no part of the installed tree. */
void library_install_prefix(char *prefix)
{
    snprintf(prefix, PATH_MAX, "%s", getenv("VT_ROOT") ?: ITAC_PREFIX);
}

__attribute__((constructor(101))) static void silence_preloaded_copy(void)
{
    __typeof__(&itac_stand_down) stand_down = dlsym(RTLD_NEXT, "itac_stand_down");
    if (stand_down)
        stand_down();
    else
        dlerror();
}

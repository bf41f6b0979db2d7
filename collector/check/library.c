/* What the checker needs to know of the MPI, beyond collector/library.h. */
#include "collector/check/check.h"

#include <dlfcn.h>

enum { MPICH_FIRST_OP = 0x58000000 };

/* Globally first: a program that names one has its own copy, which is then the true one. */
static word predefined(const char *name)
{
    return (word)(library_symbol(RTLD_DEFAULT, name) ?: library_next(name));
}

static void take_constants(void)
{
    enum abi_kind kind = mpi.abi.kind;
#define CONSTANT(open_mpi, mpich, standard)                                                        \
    (kind == ABI_OPEN_MPI ? (open_mpi) : kind == ABI_MPICH ? (mpich) : (standard))
    checker.type_null = CONSTANT(predefined("ompi_mpi_datatype_null"), 0x0c000000, 0x200);
    checker.op_null = CONSTANT(predefined("ompi_mpi_op_null"), 0x18000000, 0x20);
    checker.win_null = CONSTANT(predefined("ompi_mpi_win_null"), 0x20000000, 0x110);
    checker.errors_are_fatal = CONSTANT(predefined("ompi_mpi_errors_are_fatal"), 0x54000000, 0x141);
    checker.mode_no_precede = CONSTANT(2, 8192, 2048);
    checker.mode_no_succeed = kind == ABI_OPEN_MPI ? 16 : 16384;
    checker.bsend_overhead = kind == ABI_OPEN_MPI ? 128 : 95;
#define TAKE(name, lower, standard)                                                                \
    checker.reductions[REDUCTION_##name] =                                                         \
        CONSTANT(predefined("ompi_mpi_op_" #lower), MPICH_FIRST_OP + REDUCTION_##name, standard);
    EACH_REDUCTION(TAKE)
}

int checker_tag_limit_key(void)
{
    enum abi_kind kind = mpi.abi.kind;
    return CONSTANT(0, 0x64400001, 501);
}

enum reduction reduction_of(word op)
{
    enum reduction reduction = REDUCTION_NONE + 1;
    while (reduction < REDUCTION_USER && checker.reductions[reduction] != op)
        reduction++;
    return reduction;
}

bool checker_bind(void)
{
    take_constants();
#define FIND(name) (*(void **)&checker.name = library_next("PMPI_" #name))
    FIND(Type_get_envelope_c);
    return FIND(Abort) && FIND(Error_string) && FIND(Comm_get_attr) &&
           FIND(Comm_create_errhandler) && FIND(Win_create_errhandler) &&
           FIND(Comm_set_errhandler) && FIND(Comm_get_errhandler) && FIND(Win_set_errhandler) &&
           FIND(Type_get_name) && FIND(Type_get_extent_x) && FIND(Type_get_true_extent_x) &&
           FIND(Type_get_envelope) && FIND(Type_get_contents) && FIND(Type_free) && FIND(Pack);
}

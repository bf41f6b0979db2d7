/* Binds each exported name, at its first call, to its shape and to the definition that it hides. */
#include "collector/entry.h"

#include "collector/check/wrap.h"
#include "collector/library.h"
#include "collector/process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum export { EXPORT_ALWAYS, EXPORT_OWN_BINDING, EXPORT_C_ONLY, EXPORT_NEWER };
enum { NO_MPI_ERROR = 15, FORTRAN_EXTRA_ARGUMENTS = 3 }; /* ierror, and two strings' lengths */

static const struct row {
    shape *shape;
    char fortran[36];
    uint8_t arity, form, export;
} rows[] = {
#define MPI_CALL(name, fortran, arity, group, pattern, shape, form, export)                        \
    {shape_##shape, #fortran, arity, FORM_##form, EXPORT_##export},
#include "trace/mpi_calls.def"
};

static const char *const fortran_suffixes[] = {"_", "__", "_f08_", "_f08ts_"};

struct entry_point entries[MPI_FUNCTION_COUNT * VARIANT_COUNT];

word forward(const struct frame *frame)
{
    return forward_some(frame, frame->entry->arity);
}

bool entry_is_newer(enum function_id function)
{
    return rows[function - FUNCTION_FIRST_MPI].export == EXPORT_NEWER;
}

/* A program that finds our names without having an MPI must not conclude that MPI runs. */
static word answer_without_mpi(const struct frame *frame, enum function_id function, bool fortran)
{
    if (function != FUNCTION_Initialized && function != FUNCTION_Finalized) {
        unsigned arity = rows[function - FUNCTION_FIRST_MPI].arity;
        int *error = fortran && function == FUNCTION_Init ? pointer_argument(frame, 0)
                     : fortran && function != FUNCTION_Init_thread && function != FUNCTION_Pcontrol
                         ? pointer_argument(frame, arity)
                         : NULL;
        if (error)
            *error = NO_MPI_ERROR;
        return NO_MPI_ERROR;
    }
    *(int *)pointer_argument(frame, 0) = 0;
    if (fortran && argument(frame, 1))
        *(int *)pointer_argument(frame, 1) = 0;
    return 0;
}

word entry_first_call(const struct frame *frame)
{
    int saved_errno = errno;
    size_t index = (size_t)(frame->entry - entries);
    struct entry_point *entry = &entries[index];
    const struct row *row = &rows[index / VARIANT_COUNT];
    enum function_id function = FUNCTION_FIRST_MPI + index / VARIANT_COUNT;
    unsigned variant = index % VARIANT_COUNT;
    bool fortran = variant >= VARIANT_FIRST_FORTRAN;
    char name[64];
    if (fortran)
        snprintf(name, sizeof name, "mpi_%s%s", row->fortran,
                 fortran_suffixes[variant - VARIANT_FIRST_FORTRAN]);
    else
        snprintf(name, sizeof name, "%s%s", variant ? "P" : "", function_table[function].name);
    void *next = library_next(name);
    if (!next) {
        errno = saved_errno;
        return answer_without_mpi(frame, function, fortran);
    }

    snprintf(name, sizeof name, "%s_c", function_table[function].name);
    entry->next = next;
    entry->function = (uint16_t)function;
    entry->large_twin = fortran ? (uint16_t)function_find(name) : 0;
    entry->arity = (uint8_t)(row->arity + (fortran ? FORTRAN_EXTRA_ARGUMENTS : 0));
    entry->form = row->form;
    entry->variant = (uint8_t)variant;
    shape *chosen = !library_bind(function)             ? forward
                    : !fortran                          ? row->shape
                    : row->export == EXPORT_OWN_BINDING ? shape_fortran_alone
                                                        : shape_fortran;
    if (chosen != forward && !fortran)
        chosen = check_wrap(entry, chosen);
    entry->shape = chosen;
    errno = saved_errno;
    return chosen(frame);
}

/* How a call gets from an exported name to its wrapper and on to MPI.
 *
 * Each name is a few instructions in entries.S that save the argument registers as a `struct
 * frame` and call the entry's shape: the C function that knows what the arguments mean. */
#pragma once

#define ENTRY_SIZE 32
#define TRAMPOLINE_SIZE 16
#define VARIANT_COUNT 6

#ifndef __ASSEMBLER__
#include "collector/abi/abi.h"
#include "trace/functions.h"

/* MPI_Send, PMPI_Send, mpi_send_, mpi_send__, mpi_send_f08_, mpi_send_f08ts_ */
enum variant { VARIANT_C, VARIANT_PMPI, VARIANT_FIRST_FORTRAN };

enum form {
    FORM_BLOCKING = 0,
    FORM_REQUEST = 1,
    FORM_PERSISTENT = 2,
    FORM_LARGE = 4,
    FORM_BLOCKING_LARGE = FORM_BLOCKING | FORM_LARGE,
    FORM_REQUEST_LARGE = FORM_REQUEST | FORM_LARGE,
    FORM_PERSISTENT_LARGE = FORM_PERSISTENT | FORM_LARGE,
};

struct frame;
typedef word shape(const struct frame *frame);

struct entry_point {
    shape *_Atomic shape; /* NULL until the first call */
    void *next;           /* the definition that ours hides */
    uint16_t function;
    uint16_t large_twin; /* MPI_Send_c for MPI_Send: a Fortran binding may call either */
    uint8_t arity, form, variant;
    uint8_t unused[9];
};
_Static_assert(sizeof(struct entry_point) == ENTRY_SIZE, "entries.S counts on it");

enum { MPI_FUNCTION_COUNT = FUNCTION_COUNT - FUNCTION_FIRST_MPI };
extern struct entry_point entries[MPI_FUNCTION_COUNT * VARIANT_COUNT];
extern const char trampolines[];

#if defined(__x86_64__)
enum { REGISTER_ARGUMENTS = 6 };
struct frame {
    word registers[REGISTER_ARGUMENTS];
    const struct entry_point *entry;
    const void *return_address;
    word stack[12];
};
#else
enum { REGISTER_ARGUMENTS = 8 };
struct frame {
    const void *frame_pointer, *return_address;
    word registers[REGISTER_ARGUMENTS];
    const struct entry_point *entry;
    word padding;
    word stack[10];
};
#endif

/* Whether some MPI lacks the function, so that it is not exported. */
bool entry_is_newer(enum function_id function);

/* Binds the entry, and then calls its shape. */
shape entry_first_call;

ALWAYS_INLINE word argument(const struct frame *frame, unsigned index)
{
    return index < REGISTER_ARGUMENTS ? frame->registers[index]
                                      : frame->stack[index - REGISTER_ARGUMENTS];
}

ALWAYS_INLINE int int_argument(const struct frame *frame, unsigned index)
{
    return (int)argument(frame, index);
}

ALWAYS_INLINE void *pointer_argument(const struct frame *frame, unsigned index)
{
    return (void *)argument(frame, index); // NOLINT(performance-no-int-to-ptr)
}

/* The index of the last argument but `before`. */
ALWAYS_INLINE unsigned last_index(const struct frame *frame, unsigned before)
{
    return frame->entry->arity - 1 - before;
}

ALWAYS_INLINE int64_t count_argument(const struct frame *frame, unsigned index)
{
    word count = argument(frame, index);
    return frame->entry->form & FORM_LARGE ? (int64_t)count : (int)count;
}

/* Calls the next definition with `count` or more arguments, of which number `index` is `value`.
 * Passing too many is harmless: they are words of the caller's own stack. */
ALWAYS_INLINE word forward_replacing(const struct frame *frame, unsigned count, unsigned index,
                                     word value)
{
#define A(n) ((n) == index ? value : argument(frame, n))
    void *next = frame->entry->next;
    if (count <= 6)
        return ((word(*)(word, word, word, word, word, word))next)(A(0), A(1), A(2), A(3), A(4),
                                                                   A(5));
    if (count <= 8)
        return ((word(*)(word, word, word, word, word, word, word, word))next)(
            A(0), A(1), A(2), A(3), A(4), A(5), A(6), A(7));
    return ((word(*)(word, word, word, word, word, word, word, word, word, word, word, word, word,
                     word, word, word))next)(A(0), A(1), A(2), A(3), A(4), A(5), A(6), A(7), A(8),
                                             A(9), A(10), A(11), A(12), A(13), A(14), A(15));
#undef A
}

ALWAYS_INLINE word forward_some(const struct frame *frame, unsigned count)
{
    return forward_replacing(frame, count, UINT32_MAX, 0);
}

/* Passes the call on as it is. */
shape forward;

/* Every shape is a function shape_NAME in collector/shapes/. */
#define MPI_CALL(name, fortran, arity, group, pattern, shape_name, ...) shape shape_##shape_name;
#include "trace/mpi_calls.def"
shape shape_fortran, shape_fortran_alone;
#endif

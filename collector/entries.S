/* The exported MPI names: VARIANT_COUNT trampolines for each row of the table, in its order. */
#include "collector/entry.h"

    .set entry_number, 0
    .hidden entries, entry_first_call, trampolines

/* A program that is linked with -lVT must still be linked with its MPI, and the linker drops a
 * library that has nothing left to give. So some names have an empty, non-default version: the
 * linker passes over them, and the loader and dlsym do not. */
.macro trampoline name, exported, for_loader_only=0
    .balign TRAMPOLINE_SIZE
.if \exported
    .globl \name
    .type \name, %function
\name:
.endif
#if defined(__x86_64__)
    endbr64
    lea entries + ENTRY_SIZE * entry_number(%rip), %r11
    jmp dispatch
#else
    hint #34 /* bti c */
    adrp x16, entries + ENTRY_SIZE * entry_number
    add x16, x16, :lo12:entries + ENTRY_SIZE * entry_number
    b dispatch
#endif
.if \exported
    .size \name, . - \name
#ifndef ITAC_STATIC
.if \for_loader_only
    .symver \name, \name@
.endif
#endif
.endif
    .set entry_number, entry_number + 1
.endm

.macro row name, fortran, in_c, in_fortran
    .set left_to_mpi, 0
    .set left_to_binding, 1
.irp other, Finalize, Comm_rank
.ifc \name, \other
    .set left_to_mpi, 1
.endif
.endr
.irp other, Init, Init_thread
.ifc \name, \other
    .set left_to_binding, 0
.endif
.endr
#ifdef ITAC_STATIC /* the linker takes PMPI_* and most Fortran names from MPI itself */
    .set interposed, 0
    trampoline MPI_\name, 1
#else
    .set interposed, 1
    trampoline MPI_\name, \in_c, left_to_mpi
#endif
    trampoline PMPI_\name, (interposed&\in_c)
    trampoline mpi_\fortran\()_, \in_fortran, left_to_binding
    trampoline mpi_\fortran\()__, (interposed&\in_fortran), left_to_binding
    trampoline mpi_\fortran\()_f08_, (interposed&\in_fortran), left_to_binding
    trampoline mpi_\fortran\()_f08ts_, (interposed&\in_fortran), left_to_binding
.endm

    .text
    .balign TRAMPOLINE_SIZE
    .globl trampolines
trampolines:
    .cfi_startproc
#define ALWAYS 1, 1
#define OWN_BINDING 1, 1
#define C_ONLY 1, 0
#define NEWER 0, 0
#define MPI_CALL(name, fortran, arity, group, pattern, shape, form, export) row name, fortran, export
#include "trace/mpi_calls.def"
    .cfi_endproc

/* Builds a struct frame just below the caller's stack arguments. */
    .balign 64
    .type dispatch, %function
dispatch:
    .cfi_startproc
#if defined(__x86_64__)
    sub $56, %rsp
    .cfi_adjust_cfa_offset 56
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    mov %r11, 48(%rsp)
    mov %rsp, %rdi
    mov (%r11), %rax
    lea entry_first_call(%rip), %r10
    test %rax, %rax
    cmovz %r10, %rax
    call *%rax
    add $56, %rsp
    .cfi_adjust_cfa_offset -56
    ret
#else
    stp x29, x30, [sp, #-96]!
    .cfi_def_cfa_offset 96
    .cfi_offset x29, -96
    .cfi_offset x30, -88
    mov x29, sp
    stp x0, x1, [sp, #16]
    stp x2, x3, [sp, #32]
    stp x4, x5, [sp, #48]
    stp x6, x7, [sp, #64]
    str x16, [sp, #80]
    mov x0, sp
    ldar x17, [x16]
    cbnz x17, 1f
    adrp x17, entry_first_call
    add x17, x17, :lo12:entry_first_call
1:  blr x17
    ldp x29, x30, [sp], #96
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    ret
#endif
    .cfi_endproc
    .size dispatch, . - dispatch

    .section .note.GNU-stack, "", %progbits

/* Walks a copy of a thread's stack by the code's .eh_frame, so it needs no frame pointers. */
#pragma once

#include "aggregator/daemon/sampling/images.h"

/* The registers that a sample holds, as a mask of perf's numbers. */
#if defined(__x86_64__)
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#else
#define SAMPLED_REGISTERS UINT64_C(0x1ffffffff)
#endif

enum { STACK_DEPTH_LIMIT = 128 };

struct stack_copy {
    const uint64_t *registers;
    const uint8_t *bytes; /* from the stack pointer on */
    size_t size;
};

/* Gives at least one frame, innermost first. `*whole` says that the last is the thread's first. */
size_t unwind(struct address_space *space, const struct stack_copy *stack,
              struct code_place frames[STACK_DEPTH_LIMIT], bool *whole);

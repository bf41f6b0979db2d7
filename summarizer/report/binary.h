/* One executable or library, read through libdw. For symbols.c, which caches the answers. */
#pragma once

#include "common/basics.h"

enum { INLINE_DEPTH_LIMIT = 32 };

struct binary_frame {
    char *function, *file; /* for the caller to free; NULL if unknown */
    uint32_t line;
};

/* NULL unless the file is there and is the one that ran: it has the build id or, if it never had
 * one, was last changed no later than `ran_at`. */
struct binary *binary_open(const char *path, const char *build_id, time_t ran_at);
void binary_close(struct binary *binary);

/* Innermost first; at least one. */
size_t binary_frames(struct binary *binary, uint64_t address,
                     struct binary_frame frames[INLINE_DEPTH_LIMIT]);

/* A linker's name as its author wrote it, less the parameters. Free it. */
char *demangle(const char *symbol);

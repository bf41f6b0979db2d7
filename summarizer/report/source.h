/* A source file's lines, for symbols.c. */
#pragma once

#include "common/basics.h"

/* NULL unless `path` is named like source code, also behind any link, and was last changed no
 * later than `ran_at`. A trace may name any path, and reports are passed around. */
struct source *source_read(const char *path, time_t ran_at);
void source_free(struct source *source);

/* Printable, with tabs expanded. Free it. NULL past the end. */
char *source_line(const struct source *source, uint32_t line);

/* What `traceanalyzer --cli` and `stftool` share. */
#pragma once

#include "summarizer/convert/excerpt.h"
#include "summarizer/convert/print.h"

enum { TOOL_USAGE = 2 };

/* Prints "PROGRAM: TEXT" on stderr, and returns `status`. */
int tool_error(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

struct text_job {
    const char *trace;
    const char *output; /* NULL for stdout */
    struct excerpt_options options;
    bool needs_events;
    void (*print)(struct excerpt *excerpt, struct printer *out, const void *context);
    const void *context;
};

/* Returns the exit status. */
int tool_run(const struct text_job *job);

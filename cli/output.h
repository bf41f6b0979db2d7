/* --format and -o, for the commands that write a report. */
#pragma once

#include "summarizer/report/document.h"

/* Gathered in memory, so that a failure leaves an existing file as it was. */
struct output {
    const char *format_name, *path; /* NULL if not given */
    enum format format;
    FILE *stream;
    char *text;
    size_t size;
};

/* Without --format, the path's extension decides. */
bool output_open(struct output *output, struct failure *why);

/* Writes what was gathered, if anything, unless `keep` is false. */
bool output_close(struct output *output, bool keep, struct failure *why);

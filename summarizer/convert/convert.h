/* Writes a trace in another tool's format. docs/convert.md says what each one holds. */
#pragma once

#include "summarizer/convert/pairing.h"

/* What a format is given. It writes into a folder of its own, and the files are moved into place
 * once all are whole. */
struct conversion {
    struct excerpt *excerpt;
    struct pairing *pairing; /* NULL for a profile */
    const char *folder;
    const char *stem; /* a path in `folder`; see enum layout */
};

enum layout {
    LAYOUT_FILE,    /* the stem is the one file */
    LAYOUT_FILES,   /* the stem takes the format's extension, and others */
    LAYOUT_ARCHIVE, /* the user names a folder, which gets `traces` and its siblings */
};

struct trace_format {
    const char *name, *extension;
    enum layout layout;
    bool is_profile;    /* needs no events */
    bool holds_samples; /* nor does this, for a run with hotspots or locks */
    /* The reason for a failure is a short phrase, such as strerror gives. */
    bool (*write)(const struct conversion *conversion, struct failure *why);
    /* For an archive: whether the one in this folder is ours, so that it may be replaced. */
    bool (*may_replace)(const char *folder);
    struct trace_format *next;
};

void trace_format_register(struct trace_format *format);

#define TRACE_FORMAT(...)                                                                          \
    __attribute__((constructor)) static void register_format(void)                                 \
    {                                                                                              \
        static struct trace_format format = {__VA_ARGS__};                                         \
        trace_format_register(&format);                                                            \
    }

/* By name, in any letter case. NULL, with advice, if there is none. */
const struct trace_format *trace_format_named(const char *name, struct failure *why);

/* By the path's extension, or NULL. */
const struct trace_format *trace_format_of_path(const char *path);

struct converted {
    char *path; /* of the file to open; the caller frees it */
    struct pairing_totals totals;
    bool folded_polls;
};

bool convert(struct trace *trace, struct symbols *symbols, const struct trace_format *format,
             const struct excerpt_options *options, const char *output, struct converted *result,
             struct failure *why);

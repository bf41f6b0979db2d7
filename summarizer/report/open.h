/* The one way to open what a user names as TRACE. */
#pragma once

#include "trace/reader.h"

/* Takes a trace folder, a link to one, a file inside one, or whatever an importer takes. */
struct trace *trace_open_argument(const char *path, struct failure *why);

struct importer {
    const char *extension; /* ".otf2"; a folder that holds just one such file counts too */
    /* Makes a native trace of `path`, or finds one made before, and returns its folder, which the
     * caller frees. NULL on failure. */
    char *(*import)(const char *path, struct failure *why);
    struct importer *next;
};

void importer_register(struct importer *importer);

/* At file scope: TRACE_IMPORTER(otf2, .extension = ".otf2", .import = import_otf2) */
#define TRACE_IMPORTER(name, ...)                                                                  \
    __attribute__((constructor)) static void register_importer_##name(void)                        \
    {                                                                                              \
        static struct importer importer = {__VA_ARGS__};                                           \
        importer_register(&importer);                                                              \
    }

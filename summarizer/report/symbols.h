/* Turns sites and addresses into functions, files and lines, from local files alone.
 *
 * Answers are worked out when first asked for, and symbols_store keeps them in the trace's folder,
 * so that a later rebuild or edit changes nothing. A module whose build id is no longer the traced
 * one is never read. Any thread may call; results hold until symbols_close. */
#pragma once

#include "trace/reader.h"

/* Strings are never NULL; what is unknown is "" or 0. */
struct location {
    const char *function; /* demangled, without its parameters */
    const char *file;     /* the whole path */
    uint32_t line;
    const char *module; /* its path */
    uint64_t offset;    /* in the module */
};

struct symbols *symbols_open(const struct trace *trace);
void symbols_close(struct symbols *symbols);

/* Resolves every site of the trace too. Writes nothing if nothing is new. */
bool symbols_store(struct symbols *symbols, struct failure *why);

/* The user's code that made the call: wrappers inlined from system headers, and libraries without
 * lines where the site's stack goes on into code with lines, are passed over. Site 0 is unknown. */
struct location symbols_site(struct symbols *symbols, uint32_t site);

/* What was called: "MPI_Send", or the name of a region or counter. */
const char *symbols_site_name(struct symbols *symbols, uint32_t site_index);

/* The frames of the instruction at `offset`, as the ELF file counts it; so take 1 from a return
 * address. Inlined functions come first, innermost first. There is always at least one frame.
 * `build_id` is in hex, or "". */
size_t symbols_frames(struct symbols *symbols, const char *module_path, const char *build_id,
                      uint64_t offset, const struct location **result);

/* A line of source without its ending, or NULL. Only files named like source code are read. */
const char *symbols_source_line(struct symbols *symbols, const char *file, uint32_t line);

/* Whether code inlined from this file is a library's, and not the user's own. */
bool is_system_header(const char *file);

/* Whether a module that was asked about has been rebuilt or removed since the run. */
bool symbols_module_changed(struct symbols *symbols, const char *module);

/* "solve (jacobi.c:42)", "solve (libsolver.so)", "a.out+0x11f3" or "unknown code". The struct lets
 * a call stand as an argument: printf("%s", location_text(place).text). */
struct location_text {
    char text[400];
};
struct location_text location_text(struct location location);

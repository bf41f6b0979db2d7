/* Whose code an address is, and what to call it. */
#pragma once

#include "summarizer/hotspots/sampled.h"
#include "summarizer/report/report.h"

enum code_kind { CODE_USER, CODE_SYSTEM, CODE_MPI, CODE_RUNTIME, CODE_TRACER, CODE_KINDS };

extern const char *const code_kind_keys[CODE_KINDS];  /* "user" */
extern const char *const code_kind_names[CODE_KINDS]; /* "Your code and its libraries" */

enum code_kind module_kind(const char *path);

/* As symbols_frames, less the innermost ones that were inlined from the system's own source. */
size_t code_frames(struct report *report, struct code_address address,
                   const struct location **frames);

/* The first of those. */
struct location code_location(struct report *report, struct code_address address);

/* "solve.c:42" or, without a line, "libsolver.so". */
struct location_text short_place(struct location location);

/* How much of the period counts for the report, from 0 to 1. */
double period_share(const struct report *report, int32_t process, struct period period);

/* Whether the run asked for hotspots or locks. */
bool report_is_detailed(const struct report *report);

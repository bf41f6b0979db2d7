/* The findings of a summary.json, whichever part of the report made them, as the pages show them.
 */
#pragma once

#include "summarizer/report/report.h"

/* Each keeps its keys, but `ranks` becomes text, `locations` get their source, and `worst` is null
 * or {stream, begin, end}. A finding that names a line but no moment gets the longest call there.
 * The trace's clocks must be aligned. */
json_t *findings_describe(const struct trace *trace, struct symbols *symbols,
                          const json_t *summary);

/* The analysis in words, for the report and the viewer. */
#pragma once

#include "summarizer/analysis/analysis.h"
#include "summarizer/report/report.h"

/* "MPI_Recv at halo.c:12", or without lines "MPI_Recv in exchange". */
struct call_text {
    char text[520];
};
struct call_text call_text(const struct trace *trace, struct symbols *symbols, uint32_t site);

/* "from MPI_Recv at halo.c:12 to MPI_Send at halo.c:30", or "inside MPI_File_write at io.c:8". */
struct stretch_text {
    char text[1100];
};
struct stretch_text stretch_text(const struct trace *trace, struct symbols *symbols,
                                 struct stretch code);

/* The processes that are to blame for a cause, in ascending order. Free the items. */
struct process_list cause_culprits(const struct analysis *analysis, const struct cause *cause);

void report_add_cause(struct report *report, const struct analysis *analysis,
                      const struct cause *cause);

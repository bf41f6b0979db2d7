/* The pictures of report.html: SVG and plain elements, of a size that does not grow with the job.
 */
#pragma once

#include "summarizer/report/internals.h"

void chart_time_split(const struct report *report, struct section *section);

/* These need the survey. */
void chart_activity(const struct report *report, struct section *section);
void chart_matrix(const struct report *report, struct section *section);

void chart_balance(const struct report *report, struct section *section);

/* A round distance between at most `ticks` marks on an axis of this length. */
double chart_step(double length, int ticks);

/* The report's tables of waits, their causes and the critical path. */
#pragma once

#include "summarizer/report/report.h"

void report_add_wait_sections(struct report *report);

/* The reports that a trace's folder keeps. */
#pragma once

#include "summarizer/report/report.h"

extern const char *const report_file_names[FORMAT_COUNT];

/* Renames each into place, and summary.json last. Goes on after a failure, and reports the first.
 * The CSV is left out until the analysis is complete. */
bool report_store(const struct report *report, struct failure *why);

/* The folder's summary.json, or NULL. */
json_t *summary_load(const char *folder);

/* Whether the summary has the whole analysis, and no file of the trace has changed since. */
bool summary_is_current(const json_t *summary, const char *folder);

/* For work that follows a job's final report, such as publishing. It runs within the time that is
 * left (report_out_of_time), and must not write to stdout. */
struct finish_step {
    void (*run)(const struct report *report);
    struct finish_step *next;
};

void finish_step_register(struct finish_step *step);
void finish_steps_run(const struct report *report);

#define FINISH_STEP(function)                                                                      \
    __attribute__((constructor)) static void register_step_##function(void)                        \
    {                                                                                              \
        static struct finish_step step = {.run = (function)};                                      \
        finish_step_register(&step);                                                               \
    }

/* What `itac report` shows: the stored report if that answers the question, and else a new one,
 * which replaces a stored one that is missing or incomplete. */
bool report_print(const char *argument, const struct report_options *options, enum format format,
                  FILE *out, struct failure *why);

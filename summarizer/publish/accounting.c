/* Adds `accounting` to summary.json: which program ran, and what it cost. */
#include "summarizer/report/report.h"

static json_t *program_of(const struct trace *trace)
{
    const char *command = trace->processes.count ? trace->processes.items[0].command : "";
    if (!command[0])
        command = trace->job.command;
    char *path = format_text("%.*s", (int)strcspn(command, " "), command);
    json_t *name = summary_text(basename(path));
    free(path);
    return name;
}

static void add_accounting(struct report *report)
{
    const struct job_info *job = &report->trace->job;
    double cores = (double)report->selected_count * MAX(job->cpus_per_task, 1);
    double core_hours = cores * report->elapsed_seconds / 3600;
    json_t *accounting = json_object();
    json_object_set_new(accounting, "program", program_of(report->trace));
    json_object_set_new(accounting, "cores", json_integer((json_int_t)cores));
    json_object_set_new(accounting, "core_hours", summary_number(core_hours));
    json_object_set_new(accounting, "wasted_core_hours",
                        summary_number(core_hours * (1 - report->efficiency.parallel)));
    json_object_set_new(report->summary, "accounting", accounting);
}

REPORT_PART(accounting, .order = PART_SECTIONS, .add = add_accounting)

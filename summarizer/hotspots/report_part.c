/* Adds all that the sampler saw to a report. */
#include "summarizer/hotspots/profile.h"
#include "summarizer/threads/threads.h"

/* A thread's first sample comes only after a whole period. */
static void check_coverage(const struct thread_usage *usage, const struct profile *profile)
{
    enum { PERIODS = 5 };
    double period = profile->period_ns ? seconds_of(profile->period_ns) : 0.01, missed = usage->cpu;
    ARRAY_EACH (thread, usage->threads)
        missed -= thread->cpu > PERIODS * period ? thread->cpu : 0;
    if (!usage->refusal && usage->threads.count > PERIODS * usage->report->selected_count &&
        missed > 0.2 * usage->cpu && missed > 0.1 * (double)usage->report->selected_count)
        report_add_caveat(usage->report,
                          "%s of the CPU time went to threads too short-lived to be sampled well, "
                          "so the hotspots lack much of it.",
                          show_share(missed / usage->cpu).text);
}

/* Blocks go missing with the size limit, a full disk or an aggregator that died. */
static void check_gaps(const struct thread_usage *usage)
{
    struct report *report = usage->report;
    double covered = 0, window = 0;
    for (size_t i = 0; i < report->trace->processes.count; i++) {
        covered += usage->processes[i].covered;
        window += seconds_of(MAX(report->ranks[i].end - report->ranks[i].begin -
                                     report->trace->processes.items[i].paused_ns,
                                 0));
    }
    if (usage->measured && covered < 0.9 * window &&
        window - covered > (double)report->selected_count)
        report_add_caveat(report, "Hotspots, threads, locks and counters cover only %s of the run.",
                          show_share(covered / window).text);
}

static void add_sampled(struct report *report)
{
    if (report->silent)
        return;
    struct profile profile;
    struct thread_usage usage;
    usage_load(&usage, report);
    profile_load(&profile, &usage);
    check_gaps(&usage);
    check_coverage(&usage, &profile);
    bool lacks_cores = usage_find_crowding(&usage);
    struct lock_totals locks = report_add_locks(&usage);
    double explained = locks.contended_seconds + report_add_openmp(report, lacks_cores);
    double spin = profile.samples
                      ? seconds_of(profile.kind_ns[CODE_MPI] + profile.kind_ns[CODE_RUNTIME])
                      : NAN;
    profile_add_sections(&profile, usage.measured ? usage.cpu : NAN);
    usage_add_section(&usage, spin + locks.spin_seconds);
    usage_find_idle_cores(&usage, explained);
    report_add_counters(report);
    profile_add_findings(&profile);
    usage_free(&usage);
    profile_free(&profile);
}

REPORT_PART(sampled, .order = PART_FINDINGS + 10, .needs_events = true, .add = add_sampled)

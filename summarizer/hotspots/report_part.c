/* Adds all that the sampler saw to a report. */
#include "summarizer/hotspots/profile.h"
#include "summarizer/threads/threads.h"

static void add_sampled(struct report *report)
{
    if (report->silent)
        return;
    struct profile profile;
    struct thread_usage usage;
    profile_load(&profile, report);
    usage_load(&usage, report);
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

/* What the samples add to the findings. */
#include "summarizer/hotspots/profile.h"

enum { LEAST_LATE_SAMPLES = 3, LEAST_HOTSPOT_SAMPLES = 20 };
#define HOTSPOT_SHARE 0.3

static struct finding *finding_of(const struct report *report, const struct cause *cause)
{
    ARRAY_EACH (finding, report->findings)
        if ((*finding)->kind == wait_kind_keys[cause->waits.kind] &&
            (*finding)->seconds == seconds_of(cause->ns) &&
            (*finding)->worst_begin == cause->waits.worst.begin)
            return *finding;
    return NULL;
}

static void name_late_function(const struct profile *profile, const struct late_samples *late,
                               struct finding *finding)
{
    uint64_t *by_function = allocate(profile->functions.count, sizeof *by_function);
    uint32_t most = 0;
    for (size_t i = 0; i < profile->lines.count; i++) {
        uint32_t function = profile->lines.items[i].function;
        by_function[function] += map_get(&late->by_line, i + 1);
        most = by_function[function] > by_function[most] ? function : most;
    }
    uint64_t count = by_function[most], line_count = 0;
    free(by_function);
    const struct hot_line *hottest = NULL;
    for (size_t i = 0; i < profile->lines.count; i++) {
        if (profile->lines.items[i].function == most &&
            map_get(&late->by_line, i + 1) > line_count) {
            hottest = &profile->lines.items[i];
            line_count = map_get(&late->by_line, i + 1);
        }
    }
    if (!hottest || count < LEAST_LATE_SAMPLES || 3 * count < late->count)
        return;
    char *text = format_text("%s While late, the code most often running was %s, in %s of %s.",
                             finding->text, location_text(hottest->location).text,
                             show_count((double)count).text,
                             show_counted((double)late->count, "sample").text);
    free(finding->text);
    finding->text = text;
}

/* Somewhere to start, for a user who asked for hotspots and has nothing worse to mend. */
static void add_hotspot(const struct profile *profile)
{
    struct report *report = profile->report;
    const struct hot_function *hottest = profile->functions.items;
    ARRAY_EACH (function, profile->functions)
        if (function->kind == CODE_USER && function->self_ns > hottest->self_ns)
            hottest = function;
    double share = ratio((double)hottest->self_ns, (double)profile->total_ns);
    if (profile->samples < LEAST_HOTSPOT_SAMPLES || share < HOTSPOT_SHARE)
        return;
    const struct hot_line *line = &profile->lines.items[hottest->hottest_line - 1];
    struct finding *finding = report_add_finding(report, "hotspot");
    finding->title =
        format_text("%s of the CPU time is in %.80s", show_share(share).text, hottest->name);
    finding->seconds = seconds_of(hottest->self_ns);
    if (line->location.line)
        finding->text = format_text("%s takes %s itself, %s of it on one line.", hottest->name,
                                    show_seconds(finding->seconds).text,
                                    show_seconds(seconds_of(line->ns)).text);
    else
        finding->text = format_text("%s takes %s itself. Built with -g, it would show its lines.",
                                    hottest->name, show_seconds(finding->seconds).text);
    finding->advice =
        format_text("%s", "Start there: check that its inner loop walks through memory "
                          "in order, and that no work is done twice.");
    *ARRAY_ADD(finding->places) = (struct finding_place){"runs", line->location};
    for (int32_t i = 0; i < (int32_t)report->trace->processes.count; i++)
        if (hottest->ranks == report->selected_count ? report->ranks[i].selected
                                                     : i == hottest->most_process)
            *ARRAY_ADD(finding->processes) = i;
}

void profile_add_findings(const struct profile *profile)
{
    struct report *report = profile->report;
    for (size_t i = 0; i < TOP_CAUSES; i++) {
        struct finding *finding =
            profile->late[i].count ? finding_of(report, &report->analysis->causes.items[i]) : NULL;
        if (finding)
            name_late_function(profile, &profile->late[i], finding);
    }
    if ((report->trace->job.modes & MODE_HOTSPOTS) && !report->findings.count &&
        report->ending == ENDING_COMPLETED)
        add_hotspot(profile);
}

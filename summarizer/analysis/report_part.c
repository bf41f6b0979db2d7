/* Runs the analysis for a report, and puts its results into summary.json. */
#include "summarizer/analysis/report_sections.h"
#include "summarizer/analysis/team.h"
#include "summarizer/analysis/wording.h"

#include <sys/resource.h>
#include <unistd.h>

enum { SUMMARY_ROWS = 200, SUMMARY_CULPRITS = 64 };

static void show_progress(double fraction, void *report)
{
    report_progress(report, "finding waits", fraction);
}

/* NULL if this task is to work alone, or not at all. */
static struct team *join_tasks(struct report *report)
{
    struct failure why;
    if (!report->options.parallel || launched_task_count() < 2)
        return NULL;
    struct team *team = team_join_mpi(&why);
    report->silent = team ? team->member : launched_task();
    if (!team && !report->silent)
        fprintf(stderr, "itac: one task does the whole analysis, because %s\n", why.text);
    return team;
}

/* At the end of a step, RLIMIT_DATA is our share of the job's memory. */
static bool fits_in_memory(struct report *report)
{
    double needed = (double)analysis_memory(report->trace);
    double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 2;
    struct rlimit data;
    if (!getrlimit(RLIMIT_DATA, &data))
        limit = fmin(limit, (double)data.rlim_cur);
    if (needed <= limit)
        return true;
    report->unfinished = true;
    report_add_caveat(report,
                      "Waits and their causes are not analysed, as that takes about %s of memory. "
                      "`srun -n N itac report --parallel` shares it among N tasks.",
                      show_bytes(needed).text);
    return false;
}

static void run_analysis(struct report *report)
{
    struct trace *trace = report->trace;
    bool *selected = allocate(trace->processes.count + 1, sizeof(bool));
    for (size_t i = 0; i < trace->processes.count; i++)
        selected[i] = report->ranks[i].selected;
    struct analysis_options options = {
        .from = report->options.from,
        .to = report->options.to,
        .selected = report->selected_count < trace->processes.count ? selected : NULL,
        .deadline = report->options.deadline_ns,
        .recompute = report->options.recompute,
        .team = join_tasks(report),
        .progress = show_progress,
        .context = report};
    if (options.team || (!report->silent && fits_in_memory(report)))
        report->analysis = analysis_run(trace, &options);
    if (options.team)
        team_leave_mpi(options.team);
    free(selected);
}

REPORT_PART(clocks, .order = PART_CLOCKS, .needs_events = true, .add = run_analysis)

static json_t *summary_seconds(int64_t ns)
{
    return summary_number(ns < 0 ? NAN : seconds_of(ns));
}

static json_t *summary_call(struct report *report, uint32_t site)
{
    if (!site)
        return json_null();
    json_t *call =
        json_pack("{so}", "name", summary_text(symbols_site_name(report->symbols, site)));
    json_object_update_new(call, summary_location(symbols_site(report->symbols, site)));
    return call;
}

static json_t *summary_stretch(struct report *report, struct stretch code, int64_t ns)
{
    bool is_inside = code.after == STRETCH_INSIDE;
    return json_pack("{so so so so}", "seconds", summary_seconds(ns), "after",
                     summary_call(report, is_inside ? 0 : code.after), "before",
                     summary_call(report, is_inside ? 0 : code.before), "inside",
                     summary_call(report, is_inside ? code.before : 0));
}

static json_t *summary_shares(const struct report *report, struct part part)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(part.count, SUMMARY_CULPRITS); i++) {
        const struct process_share *share = &report->analysis->shares.items[part.first + i];
        json_array_append_new(list, json_pack("{si so}", "rank",
                                              report->trace->processes.items[share->process].rank,
                                              "seconds", summary_seconds(share->ns)));
    }
    return list;
}

static json_t *summary_causes(struct report *report)
{
    json_t *list = json_array();
    ARRAY_EACH (cause, report->analysis->causes) {
        json_t *object = summary_stretch(report, cause->code, cause->ns);
        json_object_update_new(
            object, json_pack("{ss so so so so so so}", "kind", wait_kind_keys[cause->waits.kind],
                              "direct_seconds", summary_seconds(cause->direct_ns),
                              "critical_seconds", summary_seconds(cause->critical_ns),
                              "gain_seconds", summary_seconds(cause->gain_ns),
                              "removal_gain_seconds", summary_seconds(cause->removal_gain_ns),
                              "late", summary_shares(report, cause->late), "waiting",
                              summary_shares(report, cause->waiting)));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *summary_wait_sites(struct report *report)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(report->analysis->wait_sites.count, SUMMARY_ROWS); i++) {
        const struct wait_site *waits = &report->analysis->wait_sites.items[i];
        json_array_append_new(
            list, json_pack("{ss so sI so so}", "kind", wait_kind_keys[waits->kind], "seconds",
                            summary_seconds(waits->ns), "count", (json_int_t)waits->count, "waits",
                            summary_call(report, waits->site), "late",
                            summary_call(report, waits->late_site)));
    }
    return list;
}

static json_t *summary_path(struct report *report)
{
    const struct analysis *analysis = report->analysis;
    json_t *ranks = json_array(), *codes = json_array();
    for (size_t i = 0; i < analysis->processes.count; i++)
        if (analysis->processes.items[i].critical_ns)
            json_array_append_new(
                ranks,
                json_pack("{si so}", "rank", report->trace->processes.items[i].rank, "seconds",
                          summary_seconds(analysis->processes.items[i].critical_ns)));
    for (size_t i = 0; i < MIN(analysis->path_codes.count, SUMMARY_ROWS); i++)
        json_array_append_new(codes, summary_stretch(report, analysis->path_codes.items[i].code,
                                                     analysis->path_codes.items[i].ns));
    return json_pack("{so so}", "ranks", ranks, "code", codes);
}

static void summarise(struct report *report)
{
    const struct analysis_totals *totals = &report->analysis->totals;
    const struct clock_summary *clocks = &totals->clocks;
    json_t *waits = json_object_get(report->summary, "waits");
    bool is_partial = totals->lossy || totals->end < totals->wanted_end;
    /* With calls missing, seeing no wait of a kind does not mean that there was none. */
    for (size_t kind = 0; kind < WAIT_KINDS; kind++)
        json_object_set_new(
            waits, wait_kind_keys[kind],
            summary_seconds(is_partial && !totals->wait_ns[kind] ? -1 : totals->wait_ns[kind]));
    json_object_update_new(json_object_get(report->summary, "messages"),
                           json_pack("{sI sI sI}", "matched", (json_int_t)totals->matched,
                                     "unmatched", (json_int_t)totals->unmatched, "reversed",
                                     (json_int_t)totals->reversed));
    json_object_update_new(
        report->summary,
        json_pack(
            "{s{so so so si} s{so so so so so so} so so so}", "clocks", "error_seconds",
            summary_seconds(clocks->error_ns), "largest_shift_seconds",
            summary_seconds(clocks->largest_shift_ns), "largest_drift_ppm",
            summary_number(clocks->largest_drift_ppm), "unaligned_nodes",
            (int)clocks->unaligned_nodes, "replay", "from", summary_seconds(totals->begin), "to",
            summary_seconds(totals->end), "ideal_seconds", summary_seconds(totals->ideal_ns),
            "compute_seconds", summary_seconds(totals->compute_ns), "imbalance_seconds",
            summary_seconds(totals->imbalance_ns), "interconnect_seconds",
            summary_seconds(totals->interconnect_ns), "wait_sites", summary_wait_sites(report),
            "causes", summary_causes(report), "critical_path", summary_path(report)));
}

/* The replay gives the transfer efficiency; serialisation is what is left of communication. */
static void set_efficiencies(struct report *report)
{
    const struct analysis_totals *totals = &report->analysis->totals;
    double transfer = ratio((double)totals->ideal_ns, (double)(totals->end - totals->begin));
    double communication = report->efficiency.communication;
    if (totals->ideal_ns <= 0 || totals->end < totals->wanted_end || isnan(communication))
        return;
    report->efficiency.transfer = fmax(transfer, communication);
    report->efficiency.serialisation = communication / report->efficiency.transfer;
}

static void add_caveats(struct report *report)
{
    const struct analysis_totals *totals = &report->analysis->totals;
    if (totals->end < totals->wanted_end) {
        report->unfinished = true;
        report_add_caveat(report,
                          "Time ran out, so waits and their causes cover only the first %s of %s. "
                          "`itac report` analyses all of it.",
                          show_seconds(seconds_of(totals->end - totals->begin)).text,
                          show_seconds(seconds_of(totals->wanted_end - totals->begin)).text);
    }
    if (totals->lossy)
        report_add_caveat(report, "Waits are counted only where the trace holds the calls on both "
                                  "sides, so they may have been longer.");
    if (totals->reversed)
        report_add_caveat(report,
                          "No steady correction of the nodes' clocks puts every send before its "
                          "receive: %s of %s seem to arrive early, and waits near them may be off.",
                          show_count((double)totals->reversed).text,
                          show_counted((double)totals->matched, "message").text);
}

static void add_analysis(struct report *report)
{
    const struct analysis *analysis = report->analysis;
    if (!analysis)
        return;
    summarise(report);
    set_efficiencies(report);
    add_caveats(report);
    report_add_wait_sections(report);
    /* After a crash or a deadlock, the times say more about that than about the program. */
    bool ran_its_course = report->ending != ENDING_FAILED && report->ending != ENDING_DEADLOCK;
    for (size_t i = 0; ran_its_course && i < analysis_finding_count(analysis); i++) {
        report_add_cause(report, analysis, &analysis->causes.items[i]);
        report->waits_explained = true;
    }
}

REPORT_PART(waits, .order = PART_ANALYSIS, .needs_events = true, .add = add_analysis)

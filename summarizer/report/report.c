/* Builds a report from its parts, and draws the conclusion. */
#include "config/settings.h"
#include "summarizer/analysis/analysis.h"
#include "summarizer/import/import.h"
#include "summarizer/report/internals.h"
#include "summarizer/report/page.h"
#include "summarizer/report/survey.h"

#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

/* A loss is notable from this share of all time, and this much on an average rank. */
#define NOTABLE_SHARE 0.05
#define NOTABLE_SECONDS 0.001

enum { COMMAND_LIMIT = 400, CAVEAT_LIMIT = 1500, CAVEAT_COUNT_LIMIT = 40 };

static struct report_part *parts;

void report_register(struct report_part *part)
{
    struct report_part **place = &parts;
    while (*place && (*place)->order <= part->order)
        place = &(*place)->next;
    part->next = *place;
    *place = part;
}

bool report_has_interval(const struct report *report)
{
    return report->from != INT64_MIN || report->to != INT64_MAX;
}

bool report_has_trace(const struct report *report)
{
    return !(report->trace->job.modes & MODE_PROFILE);
}

struct finding *report_add_finding(struct report *report, const char *kind)
{
    struct finding *finding = allocate(1, sizeof *finding);
    *finding =
        (struct finding){.kind = kind, .seconds = NAN, .gain_seconds = NAN, .worst_process = -1};
    return *ARRAY_ADD(report->findings) = finding;
}

void finding_add_site(struct report *report, struct finding *finding, const char *role,
                      uint32_t site)
{
    *ARRAY_ADD(finding->places) = (struct finding_place){role, symbols_site(report->symbols, site)};
}

bool report_is_notable(const struct report *report, double seconds)
{
    return seconds >= NOTABLE_SHARE * total_seconds(report) &&
           seconds >= NOTABLE_SECONDS * (double)report->selected_count;
}

void report_add_caveat(struct report *report, const char *format, ...)
{
    char text[CAVEAT_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (report->caveats.count < CAVEAT_COUNT_LIMIT)
        *ARRAY_ADD(report->caveats) = text_printable(text);
}

bool report_out_of_time(const struct report *report)
{
    return report->options.deadline_ns && clock_ns(CLOCK_MONOTONIC) >= report->options.deadline_ns;
}

void report_progress(const struct report *report, const char *doing, double done)
{
    if (!report->options.progress)
        return;
    int64_t now = clock_ns(CLOCK_MONOTONIC), due = report->internals->progress_due_ns;
    if (now < due)
        return;
    bool redraws = isatty(STDERR_FILENO);
    int64_t next = now + (redraws ? 200 * NS_PER_MS : 15 * NS_PER_SECOND);
    if (!atomic_compare_exchange_strong(&report->internals->progress_due_ns, &due, next))
        return;
    fprintf(stderr, redraws ? "\ritac: %s: %.0f%%\033[K" : "itac: %s: %.0f%%\n", doing, 100 * done);
    report->internals->progress_shown = redraws;
}

static bool select_ranks(struct report *report, struct failure *why)
{
    size_t count = report->trace->processes.count;
    bool *selected = allocate(count + 1, sizeof *selected);
    bool valid = ranks_select(report->trace, report->options.ranks, selected, why);
    for (size_t i = 0; i < count; i++) {
        report->ranks[i].selected = selected[i];
        report->selected_count += selected[i];
    }
    free(selected);
    return valid;
}

static bool check_interval(const struct report *report, struct failure *why)
{
    if (!report_has_interval(report))
        return true;
    if (!report->has_events || !report_has_trace(report))
        return fail(why, "an interval needs events, and this run has totals only");
    if (report->from >= report->to)
        return fail(why, "the interval must end after it begins");
    int64_t begin = INT64_MAX, end = 0;
    for (uint32_t i = 0; i < report->trace->processes.count; i++) {
        const struct trace_process *process = &report->trace->processes.items[i];
        begin = MIN(begin, MAX(process->init_end, 0));
        end = MAX(end, process->finalize_begin != TIME_NEVER ? process->finalize_begin
                                                             : process_last_seen(report->trace, i));
    }
    return (report->from < end && report->to > begin) ||
           fail(why, "the interval misses the run, which lasts from %s to %s of the job",
                show_seconds(seconds_of(MIN(begin, end))).text, show_seconds(seconds_of(end)).text);
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static int worst_first(const void *a, const void *b)
{
    const struct finding *x = *(struct finding *const *)a, *y = *(struct finding *const *)b;
    double x_cost = fmax(x->seconds, 0), y_cost = fmax(y->seconds, 0);
    if (x->fatal != y->fatal)
        return COMPARE(y->fatal, x->fatal);
    return x_cost != y_cost ? COMPARE(y_cost, x_cost) : strcmp(x->text, y->text);
}

static void order_findings(struct report *report)
{
    ARRAY_EACH (each, report->findings) {
        struct finding *finding = *each;
        finding->text = finding->text ? finding->text : format_text("%s", finding->kind);
        finding->title = finding->title ? finding->title : format_text("%s", finding->text);
        finding->advice = finding->advice ? finding->advice : format_text("%s", "");
        size_t length = strlen(finding->title), kept = 0;
        if (length && !strchr(".?!", finding->title[length - 1])) {
            char *sentence = format_text("%s.", finding->title);
            free(finding->title);
            finding->title = sentence;
        }
        ARRAY_SORT(finding->processes, by_number);
        ARRAY_EACH (process, finding->processes)
            if (!kept || *process != finding->processes.items[kept - 1])
                finding->processes.items[kept++] = *process;
        finding->processes.count = kept;
    }
    ARRAY_SORT(report->findings, worst_first);
}

static char *time_verdict(const struct report *report, const struct finding *worst)
{
    const struct report_internals *internals = report->internals;
    struct shown share = show_share(ratio(report->mpi_seconds, total_seconds(report)));
    struct shown elapsed = show_seconds(report->elapsed_seconds);
    const char *conclusion = "Nothing to fix.";
    if (worst)
        conclusion = worst->title;
    else if (report->ending != ENDING_COMPLETED)
        conclusion = "";
    else if (internals->is_partial || report->unfinished || !report->has_events)
        conclusion = "Nothing to fix in what was analysed.";
    const char *space = *conclusion ? " " : "";
    if (!internals->has_mpi || total_seconds(report) <= 0)
        return format_text("%s%sThe run took %s, with no MPI calls.", conclusion, space,
                           elapsed.text);
    return format_text("%s%sMPI took %s of %s.", conclusion, space, share.text, elapsed.text);
}

static char *make_verdict(const struct report *report)
{
    const struct finding *worst = report->findings.count ? report->findings.items[0] : NULL;
    const char *ending = report->ending_text ? report->ending_text : "";
    char *text;
    if (!report->trace->processes.count) {
        text = format_text("No rank was traced.");
    } else if (worst && worst->fatal) {
        bool says_all = report->ending == ENDING_DEADLOCK || !*ending;
        text = format_text("%s%s%s", worst->title, says_all ? "" : " ", says_all ? "" : ending);
    } else if (report->ending == ENDING_FAILED || report->ending == ENDING_DEADLOCK) {
        text = format_text("%s", ending);
    } else {
        char *time = time_verdict(report, worst);
        text = format_text("%s%s%s", ending, *ending ? " " : "", time);
        free(time);
    }
    char *verdict = text_printable(text);
    free(text);
    return verdict;
}

static void add_totals(struct report *report)
{
    measure_spans(report);
    if (report_has_interval(report))
        report->internals->survey = survey_events(report);
    measure_totals(report);
    measure_ending(report);
}

REPORT_PART(totals, .order = PART_TOTALS, .add = add_totals)

/* Late, since the other parts have first call on the time. */
static void add_survey(struct report *report)
{
    if (report->has_events && report_has_trace(report) && !report->internals->survey &&
        !report->silent)
        report->internals->survey = survey_events(report);
    measure_completeness(report);
    summarise_totals(report);
}

REPORT_PART(survey, .order = PART_FINDINGS - 1, .add = add_survey)

struct report *report_build(struct trace *trace, struct symbols *symbols,
                            const struct report_options *options, struct failure *why)
{
    struct report *report = allocate(1, sizeof *report);
    *report = (struct report){
        .trace = trace,
        .symbols = symbols,
        .options = *options,
        .from = options->from ? options->from : INT64_MIN,
        .to = options->to ? options->to : INT64_MAX,
        .ranks = allocate(trace->processes.count + 1, sizeof *report->ranks),
        .has_events = !options->totals_only,
        .efficiency = {NAN, NAN, NAN, NAN, NAN},
        .summary = summary_create(),
        .internals = allocate(1, sizeof *report->internals),
    };
    report->internals->progress_due_ns = clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND;
    ARRAY_EACH (process, trace->processes)
        report->world_count = MAX(report->world_count, process->world + 1);
    if (!select_ranks(report, why) || !check_interval(report, why)) {
        report_free(report);
        return NULL;
    }
    if (report->has_events)
        trace_load_index(trace);
    if (report->has_events && options->recompute)
        trace_verify(trace);

    /* Made here, so that their titles do not depend on which part comes first. */
    document_section(&report->document, SECTION_ENDING, "ending", "How the job ended");
    document_section(&report->document, SECTION_TIME, "time", "Where the time went");
    document_section(&report->document, SECTION_ABOUT, "about", "About this report");
    for (const struct report_part *part = parts; part; part = part->next)
        if (report->has_events || !part->needs_events)
            part->add(report);
    if (report->internals->progress_shown)
        fputs("\r\033[K", stderr);

    order_findings(report);
    report->verdict = make_verdict(report);
    describe_findings(report);
    summarise_conclusions(report);
    return report;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    ARRAY_EACH (each, report->findings) {
        struct finding *finding = *each;
        free(finding->title);
        free(finding->text);
        free(finding->advice);
        ARRAY_FREE(finding->processes);
        ARRAY_FREE(finding->places);
        free(finding);
    }
    ARRAY_FREE(report->findings);
    ARRAY_EACH (caveat, report->caveats)
        free(*caveat);
    ARRAY_FREE(report->caveats);
    document_free(&report->document);
    json_decref(report->summary);
    survey_free(report->internals->survey);
    if (report->analysis)
        analysis_free(report->analysis);
    ARRAY_FREE(report->internals->by_name);
    ARRAY_FREE(report->internals->by_line);
    free(report->internals->rank_kinds);
    free(report->internals->nodes);
    free(report->internals);
    free(report->ranks);
    free(report->sites);
    free(report->ending_text);
    free(report->verdict);
    free(report);
}

static enum tone tone_of(const struct report *report)
{
    if (report->findings.count && report->findings.items[0]->fatal)
        return TONE_BAD;
    if (report->ending != ENDING_COMPLETED)
        return report->ending == ENDING_RUNNING ? TONE_NEUTRAL : TONE_BAD;
    return report->findings.count ? TONE_SLOW : TONE_GOOD;
}

static char *describe_job(const struct job_info *job)
{
    return format_text("%.40s%s%.20s%s%.100s%s%s%.60s%s%.60s", job->job_id,
                       *job->step_id ? "." : "", job->step_id, *job->job_name ? " (" : "",
                       job->job_name, *job->job_name ? ")" : "", *job->user ? " of " : "",
                       job->user, *job->cluster ? " on " : "", job->cluster);
}

static void add_facts(const struct report *report, struct page *page, bool with_figures)
{
    const struct trace *trace = report->trace;
    const struct job_info *job = &trace->job;
    struct shown ranks = show_counted((double)report->internals->expected_ranks, "rank");
    struct shown nodes = show_counted((double)MAX(job->node_count, trace->nodes.count), "node");
    if (*job->command)
        page_add_fact(page, "Command", false,
                      format_text("%.*s%s", COMMAND_LIMIT, job->command,
                                  strlen(job->command) > COMMAND_LIMIT ? "..." : ""));
    if (*job->job_id)
        page_add_fact(page, "Job", false, describe_job(job));
    time_t start = trace->start_realtime_ns / NS_PER_SECOND;
    struct tm utc;
    char date[64] = "";
    if (start > 1000000000 && gmtime_r(&start, &utc))
        strftime(date, sizeof date, ", started %Y-%m-%d %H:%M:%S UTC", &utc);
    page_add_fact(page, "Run", false, format_text("%s on %s%s", ranks.text, nodes.text, date));
    page_add_fact(page, "Elapsed", true,
                  format_text("%s", show_seconds(report->elapsed_seconds).text));
    if (!with_figures)
        return;
    page_add_fact(page, "Ranks", true,
                  format_text("%s", show_count((double)report->selected_count).text));
    page_add_fact(
        page, "Time in MPI", true,
        format_text("%s", show_share(ratio(report->mpi_seconds, total_seconds(report))).text));
    page_add_fact(page, "Load balance", true,
                  format_text("%s", show_share(report->efficiency.load_balance).text));
    page_add_fact(page, "Core-hours", true,
                  format_text("%s", show_core_hours(report, total_seconds(report)).text));
}

void report_write(const struct report *report, enum format format, FILE *out)
{
    if (format == FORMAT_JSON) {
        summary_write(report->summary, out);
        return;
    }
    const char *command = report->trace->job.command;
    const char *origin = import_origin(report->trace->path);
    char *program = format_text("%.*s", (int)MIN(strcspn(command, " "), PATH_MAX), command);
    struct page page = {.kind = "MPI job report",
                        .subject = basename(*program ? program
                                            : origin ? origin
                                                     : report->trace->path),
                        .verdict = report->verdict,
                        .tone = tone_of(report),
                        .caveats = report->caveats.items,
                        .caveat_count = report->caveats.count,
                        .document = &report->document};
    add_facts(report, &page, format == FORMAT_HTML);
    page_write(&page, format, out);
    free(program);
}

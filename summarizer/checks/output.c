/* Runs the checks, and puts what they find into the summary, the report and ITAC's format. */
#include "config/wording.h"
#include "summarizer/checks/checks.h"
#include "summarizer/checks/errors.h"
#include "summarizer/report/store.h"

enum { SHOWN_CALLS = 8, FINDING_LIMIT = 10, ORDER = PART_ANALYSIS + 90 };

static const char *const severities[] = {"note", "warning", "error", "fatal error"};
static const char *const prefixes[] = {"INFO", "WARNING", "ERROR", "ERROR"};

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static enum severity severity_of(const json_t *error)
{
    enum severity severity = SEVERITY_NOTE;
    while (severity < SEVERITY_FATAL &&
           strcmp(severities[severity], text_of(error, "severity")) != 0)
        severity++;
    return severity;
}

static void print_line(FILE *out, const char *lead, char *text)
{
    fprintf(out, "%s%s\n", lead, make_printable(text));
    free(text);
}

static char *place_text(const json_t *location)
{
    json_int_t line = json_integer_value(json_object_get(location, "line"));
    const char *function =
        *text_of(location, "function") ? text_of(location, "function") : "unknown code";
    return line ? format_text("      %s (%s:%lld)", function, text_of(location, "file"), line)
                : format_text("      %s", function);
}

/* Errors of other parts have locations but no calls. */
static void print_details(FILE *out, const char *lead, const json_t *error)
{
    const json_t *calls = json_object_get(error, "calls"),
                 *places = json_object_get(error, "locations");
    size_t count = json_array_size(places);
    for (size_t i = 0; i < MIN(count, SHOWN_CALLS); i++) {
        const json_t *call = json_array_get(calls, i);
        if (call)
            print_line(out, lead,
                       format_text("   [%lld] %s",
                                   json_integer_value(json_object_get(call, "rank")),
                                   text_of(call, "call")));
        print_line(out, lead, place_text(json_array_get(places, i)));
    }
    if (count > SHOWN_CALLS)
        print_line(out, lead, format_text("   ... and %zu more calls", count - SHOWN_CALLS));
}

static void print_error(FILE *out, const json_t *error)
{
    enum severity severity = severity_of(error);
    const json_t *ranks = json_object_get(error, "ranks");
    json_int_t count = json_integer_value(json_object_get(error, "count"));
    char *lead = format_text("[%lld] %s: ", json_integer_value(json_array_get(ranks, 0)),
                             prefixes[severity]);
    print_line(out, lead, format_text("%s: %s", text_of(error, "check"), severities[severity]));
    print_line(out, lead, format_text("   %s", text_of(error, "text")));
    print_details(out, lead, error);
    if (count > 1)
        print_line(out, lead,
                   format_text("   Seen %lld times, on %zu rank%s.", count, json_array_size(ranks),
                               json_array_size(ranks) > 1 ? "s" : ""));
    free(lead);
}

bool errors_print_stored(const char *folder, FILE *out)
{
    json_t *summary = summary_load(folder);
    const json_t *errors = json_object_get(summary, "errors"),
                 *about = json_object_get(summary, "checks");
    size_t limit = (size_t)json_integer_value(json_object_get(about, "max_reports")) ?: SIZE_MAX;
    size_t counts[SEVERITY_FATAL + 1] = {0};
    for (size_t i = 0; about && i < json_array_size(errors); i++) {
        counts[severity_of(json_array_get(errors, i))]++;
        /* The aggregator has said that one already. */
        if (i < limit && strcmp(text_of(json_array_get(errors, i), "check"),
                                check_names[CHECK_DEADLOCK_HARD]) != 0)
            print_error(out, json_array_get(errors, i));
    }
    size_t wrong = counts[SEVERITY_ERROR] + counts[SEVERITY_FATAL],
           warnings = counts[SEVERITY_WARNING];
    if (about && wrong + warnings)
        fprintf(out, "[0] INFO: Error checking found %zu error%s and %zu warning%s.\n", wrong,
                wrong == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
    else if (about)
        fprintf(out, "[0] INFO: Error checking completed without finding any problems%s.\n",
                json_is_true(json_object_get(about, "complete"))
                    ? ""
                    : " in the part of the run that it covered");
    json_decref(summary);
    return wrong;
}

static json_t *error_json(const struct report *report, const struct error *error)
{
    json_t *locations = json_array(), *calls = json_array();
    ARRAY_EACH (call, error->calls) {
        json_array_append_new(locations,
                              summary_location(symbols_site(report->symbols, call->site)));
        json_array_append_new(calls, json_pack("{s:i, s:o}", "rank",
                                               report->trace->processes.items[call->process].rank,
                                               "call", summary_text(call->call)));
    }
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:I}", "check", check_names[error->check],
                     "severity", severities[error->severity], "text", summary_text(error->text),
                     "ranks",
                     summary_ranks(report->trace, error->processes.items, error->processes.count),
                     "locations", locations, "calls", calls, "count", (json_int_t)error->count);
}

static void add_finding(struct report *report, const struct error *error)
{
    struct finding *finding = report_add_finding(report, "mpi_error");
    finding->fatal = true;
    finding->title = format_text("MPI is used wrongly: %s.", check_names[error->check]);
    finding->text = format_text("%s", error->text);
    finding->advice =
        format_text("Correct these calls; their arguments are listed under MPI errors.");
    ARRAY_EACH (process, error->processes)
        *ARRAY_ADD(finding->processes) = *process;
    for (size_t i = 0; i < MIN(error->calls.count, SHOWN_CALLS); i++)
        finding_add_site(report, finding, i ? "with" : "at", error->calls.items[i].site);
    if (error->time != TIME_NEVER && error->calls.count) {
        finding->worst_process = error->calls.items[0].process;
        finding->worst_begin = error->time;
        finding->worst_end = error->time + 1000;
    }
}

static void describe(struct report *report, struct section *section, const struct error *error)
{
    section_paragraph(
        section, "%s, %s on %s, %llu time%s. %s", check_names[error->check],
        severities[error->severity],
        ranks_text(report->trace, error->processes.items, error->processes.count).text,
        (unsigned long long)error->count, error->count == 1 ? "" : "s", error->text);
    char *listing = format_text("%s", "");
    for (size_t i = 0; i < MIN(error->calls.count, SHOWN_CALLS); i++) {
        const struct involved *call = &error->calls.items[i];
        char *longer = format_text("%s[%s] %s\n    %s\n", listing,
                                   rank_name(report->trace, call->process).text, call->call,
                                   location_text(symbols_site(report->symbols, call->site)).text);
        free(listing);
        listing = longer;
    }
    if (*listing)
        section_listing(section, listing);
    free(listing);
}

static int worst_first(const void *a, const void *b)
{
    const struct error *first = *(struct error *const *)a, *second = *(struct error *const *)b;
    return COMPARE(MIN(second->severity, SEVERITY_ERROR), MIN(first->severity, SEVERITY_ERROR))
               ?: COMPARE((uint64_t)first->time, (uint64_t)second->time);
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static bool note_coverage(const struct checks *checks)
{
    size_t cut = 0, count = checks->trace->processes.count;
    for (size_t i = 0; i < count; i++)
        cut += checks->logs[i].cut || !checks->logs[i].steps.count;
    if (cut)
        report_add_caveat(
            checks->report,
            "The checks across ranks cover only the first part of the run on %zu of %zu "
            "ranks, whose logs were too long or incomplete.",
            cut, count);
    return !cut;
}

static void publish(struct checks *checks)
{
    struct report *report = checks->report;
    struct section *section =
        document_section(&report->document, SECTION_ERRORS, "errors", "MPI errors");
    if (!json_is_array(json_object_get(report->summary, "errors")))
        json_object_set_new(report->summary, "errors", json_array());
    json_t *errors = json_object_get(report->summary, "errors");
    json_object_set_new(report->summary, "checks",
                        json_pack("{s:b, s:I}", "complete", note_coverage(checks), "max_reports",
                                  (json_int_t)checks->report_limit));
    ARRAY_SORT(checks->errors, worst_first);
    for (size_t i = 0; i < checks->errors.count; i++) {
        struct error *error = checks->errors.items[i];
        ARRAY_SORT(error->processes, ascending);
        json_array_append_new(errors, error_json(report, error));
        if (!checks->report_limit || i < checks->report_limit)
            describe(report, section, error);
        if (error->severity >= SEVERITY_ERROR && i < FINDING_LIMIT &&
            error->check != CHECK_EARLY_EXIT)
            add_finding(report, error);
    }
    if (checks->report_limit && checks->errors.count > checks->report_limit)
        section_paragraph(section, "summary.json lists %zu more.",
                          (size_t)(checks->errors.count - checks->report_limit));
    if (!json_array_size(errors))
        section_paragraph(section, "The checks found no problem.");
}

static void checks_free(struct checks *checks)
{
    for (size_t i = 0; i < checks->trace->processes.count; i++)
        ARRAY_FREE(checks->logs[i].steps);
    ARRAY_EACH (allocation, checks->allocations)
        free(*allocation);
    ARRAY_EACH (error, checks->errors) {
        ARRAY_EACH (call, (*error)->calls)
            free(call->call);
        ARRAY_FREE((*error)->calls);
        ARRAY_FREE((*error)->processes);
        free((*error)->text);
        free(*error);
    }
    ARRAY_FREE(checks->errors);
    ARRAY_FREE(checks->allocations);
    map_free(&checks->errors_by_key);
    map_free(&checks->processes_of_errors);
    free(checks->logs);
}

static void add_checks(struct report *report)
{
    struct checks checks = {.report = report,
                            .trace = report->trace,
                            .logs = allocate(report->trace->processes.count, sizeof(struct log))};
    logs_load(&checks);
    if (checks.any_log) {
        check_processes(&checks);
        check_windows(&checks);
        check_messages(&checks);
        check_collectives(&checks);
        if (check_is_on(checks.selection, CHECK_DEADLOCK_POTENTIAL))
            check_without_buffering(&checks);
        publish(&checks);
    }
    checks_free(&checks);
}

REPORT_PART(checks, .order = ORDER, .needs_events = true, .add = add_checks)

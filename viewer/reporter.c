#include "viewer/reporter.h"

#include "summarizer/report/open.h"
#include "summarizer/report/report.h"
#include "viewer/longest_call.h"
#include "viewer/query.h"

#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOURCE_REACH = 20, NICENESS = 10, MOST_FINDINGS = 200 };

static json_t *describe_worst(const struct report *report, const struct finding *finding)
{
    struct moment worst = {0, finding->worst_begin, finding->worst_end};
    if (finding->worst_process >= 0)
        worst.stream = report->trace->processes.items[finding->worst_process].first_stream;
    else if (report->options.to || !find_longest_call(report, finding, &worst))
        return json_null();
    return json_pack("{sisIsI}", "stream", worst.stream, "begin", (json_int_t)worst.begin, "end",
                     (json_int_t)worst.end);
}

static json_t *describe_finding(const struct report *report, const struct finding *finding)
{
    json_t *places = json_array();
    ARRAY_EACH (place, finding->places) {
        json_t *described = describe_location(report->symbols, place->location, SOURCE_REACH);
        json_object_set_new(described, "role", summary_text(place->role));
        json_array_append_new(places, described);
    }
    const struct process_list *ranks = &finding->processes;
    return json_pack(
        "{sososososbsososososo}", "kind", summary_text(finding->kind), "title",
        summary_text(finding->title ?: ""), "text", summary_text(finding->text ?: ""), "advice",
        summary_text(finding->advice ?: ""), "fatal", finding->fatal, "seconds",
        summary_number(finding->seconds), "gain", summary_number(finding->gain_seconds), "ranks",
        summary_text(ranks->count ? ranks_text(report->trace, ranks->items, ranks->count).text
                                  : ""),
        "places", places, "worst", describe_worst(report, finding));
}

static json_t *describe_report(struct report *report)
{
    json_t *findings = json_array();
    ARRAY_EACH (finding, report->findings)
        if (json_array_size(findings) < MOST_FINDINGS)
            json_array_append_new(findings, describe_finding(report, *finding));
    json_t *caveats = json_array();
    ARRAY_EACH (caveat, report->caveats)
        json_array_append_new(caveats, summary_text(*caveat));
    json_t *path = json_array();
    const struct analysis *analysis = report->analysis;
    for (size_t i = 0; analysis && i < analysis->path.count; i++) {
        const struct path_segment *segment = &analysis->path.items[i];
        json_array_append_new(path, json_pack("[IIi]", (json_int_t)segment->begin,
                                              (json_int_t)segment->end, segment->stream));
    }
    char *page = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&page, &size);
    report_write(report, FORMAT_HTML, out);
    fclose(out);
    json_t *result = json_pack(
        "{sIsososososo}", "pathStep", (json_int_t)(analysis ? analysis->totals.path_step_ns : 0),
        "verdict", summary_text(report->verdict ?: ""), "caveats", caveats, "findings", findings,
        "path", path, "page", json_stringn(page, size));
    free(page);
    return result;
}

int reporter_main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    struct report_options options = {.from = strtoll(arguments[1], NULL, 10),
                                     .to = strtoll(arguments[2], NULL, 10),
                                     .ranks = *arguments[3] ? arguments[3] : NULL};
    struct failure why;
    struct trace *trace = trace_open_argument(arguments[0], &why);
    struct symbols *symbols = trace ? symbols_open(trace) : NULL;
    struct report *report = trace ? report_build(trace, symbols, &options, &why) : NULL;
    json_t *result =
        report ? describe_report(report) : json_pack("{so}", "error", summary_text(why.text));
    int status = json_dumpf(result, stdout, JSON_COMPACT) != 0 || fflush(stdout) != 0;
    json_decref(result);
    if (report)
        report_free(report);
    if (trace) {
        symbols_close(symbols);
        trace_close(trace);
    }
    return status;
}

void reporter_stop(struct reporter *reporter)
{
    if (reporter->child) {
        kill(reporter->child, SIGKILL);
        waitpid(reporter->child, NULL, 0);
        close(reporter->output);
    }
    free(reporter->question);
    json_decref(reporter->result);
    *reporter = (struct reporter){0};
}

static void start(struct reporter *reporter, const char *trace_path, const json_t *parameters)
{
    const char *arguments[] = {"traceanalyzer",
                               REPORTER_OPTION,
                               trace_path,
                               parameter(parameters, "from"),
                               parameter(parameters, "to"),
                               parameter(parameters, "ranks"),
                               NULL};
    reporter->output = memfd_create("report", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, reporter->output, STDOUT_FILENO)
                    ?: posix_spawn(&reporter->child, "/proc/self/exe", &actions, NULL,
                                   (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (!error)
        return;
    reporter->child = 0;
    close(reporter->output);
    reporter->result =
        json_pack("{so}", "error", json_sprintf("Cannot start the analysis: %s", strerror(error)));
}

static void collect(struct reporter *reporter)
{
    if (!reporter->child || waitpid(reporter->child, NULL, WNOHANG) == 0)
        return;
    reporter->child = 0;
    lseek(reporter->output, 0, SEEK_SET);
    FILE *in = fdopen(reporter->output, "r");
    reporter->result = json_loadf(in, 0, NULL)
                           ?: json_pack("{ss}", "error", "The analysis ended without a result");
    fclose(in);
}

const json_t *reporter_poll(struct reporter *reporter, const char *trace_path,
                            const json_t *parameters)
{
    char *question = format_text("%s\n%s\n%s", parameter(parameters, "from"),
                                 parameter(parameters, "to"), parameter(parameters, "ranks"));
    if (reporter->question && strcmp(reporter->question, question) == 0) {
        free(question);
    } else {
        reporter_stop(reporter);
        reporter->question = question;
        start(reporter, trace_path, parameters);
    }
    collect(reporter);
    return reporter->result;
}

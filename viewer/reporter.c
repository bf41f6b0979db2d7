#include "viewer/reporter.h"

#include "common/files.h"
#include "summarizer/report/open.h"
#include "summarizer/report/report.h"
#include "summarizer/report/store.h"
#include "viewer/findings.h"
#include "viewer/query.h"

#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NICENESS = 10, PAGE_LIMIT = 64 << 20 };

static json_t *describe_run(const struct trace *trace, struct symbols *symbols,
                            const json_t *summary, const struct analysis *analysis)
{
    json_t *path = json_array();
    for (size_t i = 0; analysis && i < analysis->path.count; i++) {
        const struct path_segment *segment = &analysis->path.items[i];
        json_array_append_new(path, json_pack("[IIi]", (json_int_t)segment->begin,
                                              (json_int_t)segment->end, segment->stream));
    }
    json_t *caveats = json_object_get(json_object_get(summary, "completeness"), "caveats");
    return json_pack("{sssososIso}", "verdict", parameter(summary, "verdict"), "caveats",
                     json_is_array(caveats) ? json_incref(caveats) : json_array(), "findings",
                     findings_describe(trace, symbols, summary), "pathStep",
                     (json_int_t)(analysis ? analysis->totals.path_step_ns : 0), "path", path);
}

static json_t *read_stored(struct trace *trace, struct symbols *symbols, const json_t *summary)
{
    char path[PATH_MAX];
    size_t size;
    char *page = summary_is_current(summary, trace->path) &&
                         path_join(path, trace->path, report_file_names[FORMAT_HTML])
                     ? file_read(path, PAGE_LIMIT, &size)
                     : NULL;
    struct analysis *analysis = page ? analysis_load(trace) : NULL;
    json_t *result = NULL;
    if (analysis) {
        result = describe_run(trace, symbols, summary, analysis);
        json_object_set_new(result, "page", json_stringn(page, size));
        analysis_free(analysis);
    }
    free(page);
    return result;
}

static json_t *build(struct trace *trace, struct symbols *symbols,
                     const struct report_options *options, bool is_whole, struct failure *why)
{
    struct report *report = report_build(trace, symbols, options, why);
    if (!report)
        return NULL;
    json_t *result =
        is_whole ? describe_run(trace, symbols, report->summary, report->analysis) : json_object();
    char *page = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&page, &size);
    report_write(report, FORMAT_HTML, out);
    fclose(out);
    json_object_set_new(result, "page", json_stringn(page, size));
    free(page);
    report_free(report);
    return result;
}

static json_t *answer(char **arguments, struct failure *why)
{
    struct trace *trace = trace_open_argument(arguments[0], why);
    if (!trace)
        return NULL;
    struct symbols *symbols = symbols_open(trace);
    json_t *summary = summary_load(trace->path);
    struct report_options options = {.from = strtoll(arguments[1], NULL, 10),
                                     .to = strtoll(arguments[2], NULL, 10),
                                     .ranks = *arguments[3] ? arguments[3] : NULL,
                                     .ended = summary != NULL};
    bool is_whole = !options.to && !options.ranks;
    json_t *result = is_whole ? read_stored(trace, symbols, summary) : NULL;
    json_decref(summary);
    if (!result)
        result = build(trace, symbols, &options, is_whole, why);
    symbols_close(symbols);
    trace_close(trace);
    return result;
}

int reporter_main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    struct failure why;
    json_t *result = answer(arguments, &why) ?: json_pack("{so}", "error", summary_text(why.text));
    int status = json_dumpf(result, stdout, JSON_COMPACT) != 0 || fflush(stdout) != 0;
    json_decref(result);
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

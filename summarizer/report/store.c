#include "summarizer/report/store.h"

#include "common/files.h"
#include "summarizer/analysis/analysis.h"
#include "summarizer/import/import.h"
#include "summarizer/report/open.h"
#include "trace/block.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STORED_SIZE_LIMIT = 1 << 30 };

const char *const report_file_names[FORMAT_COUNT] = {"report.txt", "summary.json", "report.html",
                                                     "report.csv"};

static struct finish_step *finish_steps;

void finish_step_register(struct finish_step *step)
{
    step->next = finish_steps;
    finish_steps = step;
}

void finish_steps_run(const struct report *report)
{
    for (const struct finish_step *step = finish_steps; step; step = step->next)
        step->run(report);
}

static bool store_format(const struct report *report, enum format format, struct failure *why)
{
    char *text = NULL, path[PATH_MAX];
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out)
        report_write(report, format, out);
    bool stored = out && !fclose(out) &&
                  path_join(path, report->trace->path, report_file_names[format]) &&
                  file_replace(path, text, size);
    if (!stored)
        fail(why, "cannot write %s/%s: %m", report->trace->path, report_file_names[format]);
    free(text);
    return stored;
}

bool report_store(const struct report *report, struct failure *why)
{
    bool stored = store_format(report, FORMAT_TEXT, why);
    /* If there is no room for these, they are worked out again on request, as is the CSV. */
    symbols_store(report->symbols, NULL);
    if (report->analysis)
        analysis_store(report->trace, report->analysis);
    stored &= store_format(report, FORMAT_HTML, stored ? why : NULL);
    char path[PATH_MAX];
    if (!(report->has_events && !report->unfinished && store_format(report, FORMAT_CSV, NULL)) &&
        path_join(path, report->trace->path, report_file_names[FORMAT_CSV]))
        unlink(path);
    return store_format(report, FORMAT_JSON, stored ? why : NULL) && stored;
}

static char *read_stored(const char *folder, enum format format, size_t *size)
{
    char path[PATH_MAX];
    return path_join(path, folder, report_file_names[format])
               ? file_read(path, STORED_SIZE_LIMIT, size)
               : NULL;
}

json_t *summary_load(const char *folder)
{
    size_t size;
    char *text = read_stored(folder, FORMAT_JSON, &size);
    json_t *summary = text ? json_loadb(text, size, 0, NULL) : NULL;
    free(text);
    return summary;
}

static bool is_complete(json_t *summary)
{
    const char *analysis;
    return !json_unpack(summary, "{s{ss}}", "completeness", "analysis", &analysis) &&
           !strcmp(analysis, "complete");
}

static bool lacks_nodes(json_t *summary)
{
    return json_integer_value(
        json_object_get(json_object_get(summary, "completeness"), "lost_nodes"));
}

static bool is_later(const struct stat *a, const struct stat *b)
{
    return a->st_mtim.tv_sec != b->st_mtim.tv_sec ? a->st_mtim.tv_sec > b->st_mtim.tv_sec
                                                  : a->st_mtim.tv_nsec > b->st_mtim.tv_nsec;
}

static bool is_trace_file(const char *name)
{
    return strstr(name, TRACE_SUFFIX) || strstr(name, TOTALS_SUFFIX);
}

bool summary_is_current(const json_t *summary, const char *folder)
{
    DIR *listing = is_complete((json_t *)summary) ? opendir(folder) : NULL;
    struct stat made, status;
    bool current = listing && !fstatat(dirfd(listing), report_file_names[FORMAT_JSON], &made, 0);
    for (const struct dirent *entry; current && (entry = readdir(listing));)
        current = !is_trace_file(entry->d_name) ||
                  fstatat(dirfd(listing), entry->d_name, &status, 0) || !is_later(&status, &made);
    if (listing)
        closedir(listing);
    return current;
}

static bool asks_for_all(const struct report_options *options)
{
    return !options->from && !options->to && !options->ranks && !options->totals_only;
}

static bool print_stored(const json_t *summary, const char *folder, enum format format, FILE *out)
{
    size_t size;
    char *text = summary_is_current(summary, folder) ? read_stored(folder, format, &size) : NULL;
    bool found = text;
    if (found)
        fwrite(text, 1, size, out);
    free(text);
    return found;
}

/* A whole report is never replaced by one of a trace that has since been damaged or pruned. */
static bool should_store(const struct report *report, json_t *stored)
{
    struct stat status;
    return asks_for_all(&report->options) && report->ending != ENDING_RUNNING &&
           !import_origin(report->trace->path) && !stat(report->trace->path, &status) &&
           status.st_uid == geteuid() && (!is_complete(stored) || lacks_nodes(stored));
}

bool report_print(const char *argument, const struct report_options *asked, enum format format,
                  FILE *out, struct failure *why)
{
    struct report_options options = *asked;
    bool takes_stored = asks_for_all(asked) && !asked->recompute && !asked->parallel;
    json_t *stored = summary_load(argument);
    if (takes_stored && print_stored(stored, argument, format, out)) {
        json_decref(stored);
        return true;
    }
    struct trace *trace = trace_open_argument(argument, why);
    if (trace && !stored)
        stored = summary_load(trace->path);
    options.ended |= stored != NULL;
    struct symbols *symbols = trace ? symbols_open(trace) : NULL;
    struct report *report = trace ? report_build(trace, symbols, &options, why) : NULL;
    bool built = report;
    if (built && !report->silent) {
        if (should_store(report, stored))
            report_store(report, NULL);
        report_write(report, format, out);
    }
    report_free(report);
    symbols_close(symbols);
    if (trace)
        trace_close(trace);
    json_decref(stored);
    return built;
}

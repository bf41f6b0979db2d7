#include "cli/command.h"
#include "common/files.h"
#include "config/settings.h"
#include "config/wording.h"
#include "summarizer/hangs/waiting.h"
#include "summarizer/report/open.h"

#include <getopt.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_DEADLOCK = 3, RECENT_TRACES = 200 };

/* What the aggregator passes on to the job's stderr. */
static int print_deadlock(struct trace *trace, struct symbols *symbols)
{
    struct waiting *waiting = waiting_find(trace);
    bool found = waiting->deadlocked.count;
    if (found) {
        char *prefix =
            trace->job.modes & MODE_CHECK
                ? format_text("[%d] ERROR: ", trace->processes.items[waiting->cycle.items[0]].rank)
                : format_text("itac: ");
        printf("%s%s\n", prefix,
               trace->job.modes & MODE_CHECK ? "GLOBAL:DEADLOCK:HARD: fatal error"
                                             : "The job is deadlocked.");
        char *text = deadlock_text(waiting, trace, symbols, "\n");
        char *rest = text;
        for (char *line; (line = strsep(&rest, "\n"));)
            printf("%s  %s\n", prefix, make_printable(line));
        free(text);
        free(prefix);
    }
    waiting_free(waiting, trace);
    return found ? EXIT_DEADLOCK : EXIT_SUCCESS;
}

static void describe_run(const struct report *report, struct section *section)
{
    const struct trace *trace = report->trace;
    int64_t oldest = INT64_MAX;
    ARRAY_EACH (node, trace->nodes)
        oldest = node->flags & NODE_FINISHED ? oldest : MIN(oldest, node->last_seen);
    double share = ratio(report->mpi_seconds, report->mpi_seconds + report->useful_seconds);
    section_paragraph(section, "%s: %s on %s, %s %s. MPI has taken %s of the time.",
                      trace->job.command, show_counted((double)trace->processes.count, "rank").text,
                      show_counted((double)trace->nodes.count, "node").text,
                      report->ending == ENDING_RUNNING ? "running for" : "ended after",
                      show_seconds(report->elapsed_seconds).text, show_share(share).text);
    if (report->ending == ENDING_RUNNING)
        section_paragraph(
            section, "As of %.0f s ago.",
            MAX(seconds_of(clock_ns(CLOCK_REALTIME) - trace->start_realtime_ns - oldest), 0));
    else if (report->ending_text)
        section_paragraph(section, "%s", report->ending_text);
}

static int print_status(struct trace *trace, struct symbols *symbols)
{
    struct failure why;
    struct report *report =
        report_build(trace, symbols, &(struct report_options){.totals_only = true}, &why);
    if (!report)
        return command_error("%s", why.text);
    struct document document = {0};
    char *title = text_printable(trace->path);
    struct section *section = document_section(&document, 0, "status", title);
    struct waiting *waiting = waiting_find(trace);
    describe_run(report, section);
    waiting_describe(waiting, trace, symbols, section);
    bool deadlocked = waiting->deadlocked.count;
    if (deadlocked) {
        char *text = deadlock_text(waiting, trace, symbols, " ");
        section_paragraph(section, "This is a deadlock. %s", text);
        free(text);
    }
    document_write_text(&document, stdout);
    document_free(&document);
    free(title);
    waiting_free(waiting, trace);
    report_free(report);
    return EXIT_SUCCESS;
}

static int show(struct trace *trace, bool deadlock_only)
{
    struct symbols *symbols = symbols_open(trace);
    int status = deadlock_only ? print_deadlock(trace, symbols) : print_status(trace, symbols);
    symbols_close(symbols);
    trace_close(trace);
    return status;
}

static int newest_first(const void *a, const void *b)
{
    struct stat first = {0};
    struct stat second = {0};
    stat(*(char *const *)a, &first);
    stat(*(char *const *)b, &second);
    return COMPARE(second.st_mtim.tv_sec, first.st_mtim.tv_sec)
               ?: COMPARE(second.st_mtim.tv_nsec, first.st_mtim.tv_nsec);
}

/* Shows the running steps of `job`, or of any job if it is NULL; failing that, the newest ended
 * one. Returns whether there was any. */
static bool show_below(const char *directory, const char *job)
{
    glob_t found = {0};
    if (chdir(directory) != 0)
        return false;
    glob("*/run-id", GLOB_NOSORT, NULL, &found);
    glob("*/*/run-id", GLOB_NOSORT | GLOB_APPEND, NULL, &found);
    if (found.gl_pathc)
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof(char *), newest_first);
    struct trace *ended = NULL;
    bool shown = false;
    for (size_t i = 0; i < MIN(found.gl_pathc, RECENT_TRACES); i++) {
        char *folder = found.gl_pathv[i];
        char summary[PATH_MAX];
        struct stat status;
        *strrchr(folder, '/') = '\0';
        bool running = path_join(summary, folder, "summary.json") && access(summary, F_OK) != 0;
        bool is_link = lstat(folder, &status) == 0 && S_ISLNK(status.st_mode);
        struct trace *trace = !is_link && (running || !ended) ? trace_open(folder, NULL) : NULL;
        if (trace && job && strcmp(trace->job.job_id, job) != 0) {
            trace_close(trace);
        } else if (trace && running) {
            fputs(shown ? "\n" : "", stdout);
            show(trace, false);
            shown = true;
        } else if (trace) {
            ended = trace;
        }
    }
    globfree(&found);
    if (ended && !shown)
        show(ended, false);
    else
        trace_close(ended);
    return shown || ended;
}

/* `job` is all digits. */
static bool show_in_job_directory(const char *job)
{
    char directory[PATH_MAX] = "";
    char *command = format_text("squeue --noheader --format=%%Z --jobs=%s 2>/dev/null", job);
    FILE *answer = popen(command, "re"); // NOLINT(cert-env33-c)
    free(command);
    bool known = answer && fgets(directory, sizeof directory, answer);
    if (answer)
        pclose(answer);
    directory[strcspn(directory, "\n")] = '\0';
    return known && show_below(directory, job);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"deadlock", no_argument, NULL, 'd'}, {0}};
    bool deadlock_only = false;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option != 'd')
            return command_usage_error(NULL);
        deadlock_only = true;
    }
    const char *what = argv[optind];
    if (argc - optind > 1 || (deadlock_only && !what))
        return command_usage_error(deadlock_only ? "name one trace"
                                                 : "name at most one job or trace");
    if (!what)
        return show_below(".", NULL) ? EXIT_SUCCESS
                                     : command_error("no trace here; name a job or a trace folder");
    if (!deadlock_only && what[0] && !what[strspn(what, "0123456789")] && access(what, F_OK) != 0)
        return show_below(".", what) || show_in_job_directory(what)
                   ? EXIT_SUCCESS
                   : command_error("no trace of job %s here or in its directory; it may not have "
                                   "started MPI yet, or name its folder",
                                   what);
    struct failure why;
    struct trace *trace = trace_open_argument(what, &why);
    return trace ? show(trace, deadlock_only) : command_error("%s", why.text);
}

COMMAND(.name = "status", .summary = "Show what each rank of a running job is doing",
        .usage = "[--deadlock] [JOB|TRACE]",
        .help = "Shows the share of time in MPI so far, and which call each rank is in, for how\n"
                "long and waiting for whom. JOB is a Slurm job id. With no argument, shows the\n"
                "running jobs whose traces are in this directory.\n\n"
                "  --deadlock  print only a deadlock of TRACE, if any, and then exit with 3\n",
        .run = run)

/* Writes a run's reports when its step ends. The work is done in a child, so that this process can
 * print its one line on time whatever happens: a crash, a stalled file system, a long analysis. */
#include "cli/command.h"
#include "common/files.h"
#include "config/settings.h"
#include "config/values.h"
#include "config/wording.h"
#include "summarizer/checks/errors.h"
#include "summarizer/publish/spool.h"
#include "summarizer/report/follow_up.h"
#include "summarizer/report/store.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LEAST_MEMORY_MIB = 256 };

/* Small enough for a pipe to pass whole. */
struct outcome {
    char verdict[1024];
    struct failure failure; /* "" if the reports were written */
    bool is_complete;
    bool was_cut_short; /* the child crashed or ran out of time */
};

static struct settings settings;

static void spool(const json_t *summary)
{
    struct failure why;
    if (summary && !spool_submit(summary, settings.spool, &why))
        fprintf(stderr, "itac: %s\n", make_printable(why.text));
}

static void tell(int pipe_end, const struct report *report)
{
    struct outcome outcome = {.is_complete = report->has_events && !report->unfinished};
    snprintf(outcome.verdict, sizeof outcome.verdict, "%s", report->verdict);
    report_store(report, &outcome.failure);
    write_all(pipe_end, &outcome, sizeof outcome);
}

static bool tell_stored(int pipe_end, const char *folder)
{
    json_t *summary = summary_load(folder);
    const char *verdict = json_string_value(json_object_get(summary, "verdict"));
    struct outcome outcome = {.is_complete = true};
    if (!verdict || !summary_is_current(summary, folder))
        return false;
    snprintf(outcome.verdict, sizeof outcome.verdict, "%s", verdict);
    return write_all(pipe_end, &outcome, sizeof outcome);
}

static uint64_t slurm_number(const char *variable)
{
    uint64_t number = 0;
    const char *text = getenv(variable);
    return text && parse_count(text, &number, NULL) ? MIN(number, INT32_MAX) : 0;
}

/* Better that the analysis fails than that the kernel finds the job out of memory. */
static void limit_memory(void)
{
    uint64_t mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) >> 20;
    uint64_t granted = MAX(slurm_number("SLURM_MEM_PER_NODE"),
                           slurm_number("SLURM_MEM_PER_CPU") * slurm_number("SLURM_CPUS_ON_NODE"));
    mib = granted ? MIN(mib, granted) : mib;
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit))
        return;
    limit.rlim_cur = MIN(limit.rlim_cur, MAX(mib / 2, LEAST_MEMORY_MIB) << 20);
#ifndef __SANITIZE_ADDRESS__ /* which maps terabytes */
    setrlimit(RLIMIT_DATA, &limit);
#endif
}

/* The process ends right after this, so the last report is not freed. */
static void write_reports(int pipe_end, const char *folder, int64_t deadline)
{
    char reserve[PATH_MAX];
    if (path_join(reserve, folder, "reserve"))
        unlink(reserve);
    if (tell_stored(pipe_end, folder))
        return;
    struct outcome outcome = {.verdict = ""};
    struct trace *trace = trace_open(folder, &outcome.failure);
    if (!trace) {
        write_all(pipe_end, &outcome, sizeof outcome);
        return;
    }
    struct symbols *symbols = symbols_open(trace);
    struct report_options options = {.totals_only = true, .ended = true};
    int64_t began = clock_ns(CLOCK_MONOTONIC);
    struct report *report = report_build(trace, symbols, &options, NULL);
    tell(pipe_end, report);

    /* The second report will take at least as long to put together and write as the first. */
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    options.totals_only = false;
    options.deadline_ns = deadline - (now - began) - (deadline - now) / 5;
    if (options.deadline_ns > now) {
        report_free(report);
        limit_memory();
        /* An "out of memory" from here would read as if it were about the job. */
        int errors = dup(STDERR_FILENO);
        dup2(STDOUT_FILENO, STDERR_FILENO);
        report = report_build(trace, symbols, &options, NULL);
        tell(pipe_end, report);
        dup2(errors, STDERR_FILENO);
    }
    spool(report->summary);
    report->options.deadline_ns = deadline;
    finish_steps_run(report);
}

static void spool_stored(int pipe_end, const char *folder, int64_t deadline)
{
    (void)pipe_end;
    (void)deadline;
    spool(summary_load(folder));
}

/* Keeps the latest outcome, unless it failed to write over one that succeeded. */
static void listen_until(int pipe_end, int64_t deadline, struct outcome *outcome)
{
    struct outcome latest;
    for (int64_t left; (left = deadline - clock_ns(CLOCK_MONOTONIC)) > 0;) {
        if (poll(&(struct pollfd){pipe_end, POLLIN, 0}, 1, (int)MIN(left / NS_PER_MS + 1, 1000)) <=
            0)
            continue;
        if (read(pipe_end, &latest, sizeof latest) != sizeof latest) {
            if (!*outcome->verdict && !*outcome->failure.text)
                fail(&outcome->failure, "the summarizer failed");
            return;
        }
        if (!*latest.failure.text || *outcome->failure.text || !*outcome->verdict)
            *outcome = latest;
    }
    if (!*outcome->verdict && !*outcome->failure.text)
        fail(&outcome->failure, "time ran out; `itac report` on the folder writes it");
}

static struct outcome supervise(void (*work)(int, const char *, int64_t), const char *folder,
                                int64_t deadline)
{
    struct outcome outcome = {.verdict = ""};
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (child < 0) {
        fail(&outcome.failure, "cannot start the summarizer: %m");
        return outcome;
    }
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* Whoever reads our line must not wait for a child that is stuck in the file system. */
        int nowhere = open("/dev/null", O_WRONLY);
        dup2(nowhere, STDOUT_FILENO);
        work(ends[1], folder, deadline);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    listen_until(ends[0], deadline, &outcome);
    kill(child, SIGKILL);
    int status = -1;
    for (int tries = 0; tries < 200 && !waitpid(child, &status, WNOHANG); tries++)
        sleep_ns(NS_PER_MS);
    outcome.was_cut_short = status != 0;
    close(ends[0]);
    return outcome;
}

static char *describe_rest(const char *folder, int64_t deadline)
{
    struct failure why;
    if (!*settings.follow_up)
        return format_text(" `itac report` completes the analysis.");
    if (follow_up_submit(settings.follow_up, folder, deadline, &why))
        return format_text(" A follow-up job completes the analysis.");
    return format_text(" `itac report` completes the analysis; a follow-up job was refused (%s).",
                       why.text);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"seconds", required_argument, NULL, 's'}, {0}};
    struct failure why;
    settings_load(&settings, environ, NULL);
    int64_t allowed = settings.finish_timeout_ns, began = clock_ns(CLOCK_MONOTONIC);
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option != 's')
            return command_usage_error(NULL);
        if (!parse_duration(optarg, &allowed, &why))
            return command_usage_error("--seconds: %s", why.text);
    }
    if (optind + 1 != argc)
        return command_usage_error("name one trace folder");
    const char *folder = argv[optind];
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    allowed = MIN(allowed, INT64_MAX / 4);
    int64_t for_handover =
        *settings.follow_up || *settings.spool ? MIN(allowed / 4, 3 * NS_PER_SECOND) : 0;
    struct outcome outcome = supervise(write_reports, folder, began + allowed - for_handover);
    if (outcome.was_cut_short && *settings.spool)
        supervise(spool_stored, folder, began + allowed - for_handover / 2);
    bool written = !*outcome.failure.text;
    char *rest = written && !outcome.is_complete ? describe_rest(folder, began + allowed)
                                                 : format_text("%s", "");
    char *line =
        written ? format_text("itac: %s%s Report: %s/report.txt", outcome.verdict, rest, folder)
                : format_text("itac: %s%sNo report (%s). Trace: %s", outcome.verdict,
                              *outcome.verdict ? " " : "", outcome.failure.text, folder);
    bool found_errors = written && errors_print_stored(folder, stdout);
    puts(make_printable(line));
    free(line);
    free(rest);
    return found_errors ? EXIT_MPI_ERRORS : written ? EXIT_SUCCESS : EXIT_FAILURE;
}

COMMAND(.name = "finish", .usage = "FOLDER [--seconds N]",
        .help = "Writes the reports of a run that has ended, within N seconds, and prints the\n"
                "verdict. The last node of a step runs this by itself.\n",
        .run = run)

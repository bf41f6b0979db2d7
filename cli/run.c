#include "aggregator/launcher.h"
#include "cli/command.h"
#include "cli/setting_options.h"
#include "common/files.h"
#include "config/layers/layers.h"
#include "config/layers/preload.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

static void say(const char *line)
{
    fprintf(stderr, "%s\n", line);
}

static int execute(char **command, const struct variables *variables)
{
    execvpe(command[0], command, variables->entries ? variables->entries : environ);
    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    command_error("%s: %m", command[0]);
    return status;
}

static int execute_untraced(char **command, struct variables *variables, const char *reason)
{
    if (reason)
        command_error("running untraced: %s", reason);
    preload_remove(getenv("LD_PRELOAD"), variables_set, variables);
    return execute(command, variables);
}

static bool is_launcher(const char *program)
{
    static const char *const beginnings[] = {"mpirun", "mpiexec", "srun", "orterun", "prterun"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (strncmp(basename(program), beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

/* Whether we are one rank of several. A step of one task is often just somebody's shell. */
static bool inside_launcher(void)
{
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    return getenv("OMPI_COMM_WORLD_RANK") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
           getenv(ARENA_VARIABLE) || (tasks && strcmp(tasks, "1") != 0);
}

/* Passes on the signals that a process sends us. Those from the terminal reach the child anyway. */
static int wait_for_child(pid_t child, const sigset_t *signals)
{
    for (int status;;) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child)
            return status;
        if (number > 0 && number != SIGCHLD && (info.si_code != SI_KERNEL || number == SIGALRM))
            kill(child, number);
    }
}

/* Gives the wait status, or -1 if no child could be made. The signals stay blocked, so that a
 * second Ctrl-C does not cost the report. */
static int run_child(char **command, struct variables *variables, const struct host *host)
{
    static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};
    sigset_t signals, original;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    sigprocmask(SIG_BLOCK, &signals, &original);
    sighandler_t child_handler = signal(SIGCHLD, SIG_DFL);

    pid_t child = fork();
    if (child > 0)
        return wait_for_child(child, &signals);
    signal(SIGCHLD, child_handler);
    sigprocmask(SIG_SETMASK, &original, NULL);
    if (child < 0)
        return -1;
    char arena[64];
    host_task_variable(host, arena, sizeof arena);
    variables_set(variables, ARENA_VARIABLE, arena);
    _exit(execute(command, variables));
}

/* Ends as the command did, so that shells and scripts see no difference. */
static int end_like(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    return EXIT_SIGNAL_BASE + WTERMSIG(status);
}

static int host_command(char **command, struct variables *variables, const char *prefix,
                        const struct settings *settings)
{
    char id[RUN_ID_SIZE], directory[PATH_MAX];
    struct failure why;
    struct host host;
    if (!getcwd(directory, sizeof directory))
        return execute_untraced(command, variables, "the working directory is gone");
    run_id_generate(id);
    variables_set(variables, RUN_ID_VARIABLE, id);
    struct launch launch = {.prefix = prefix,
                            .directory = directory,
                            .environment = variables->entries,
                            .umask = umask(0)};
    umask(launch.umask);
    if (!host_open(&host, &why) || !host_start(&host, &launch, &why))
        return execute_untraced(command, variables, why.text);

    int status = run_child(command, variables, &host);
    int timeout_ms = (int)(settings->finish_timeout_ns / NS_PER_MS);
    if (status == -1)
        return command_error("cannot start %s: %m", command[0]);
    /* Our own lines must not change the status, if nobody reads them or there is no room. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    host_task_ended(&host, -1, status);
    host_finish(&host, &launch, timeout_ms, say);
    bool found_errors = run_finish_unreported(&launch, timeout_ms, say);
    return found_errors && status == 0 ? EXIT_FAILURE : end_like(status);
}

static int trace_command(char **command, struct variables *variables)
{
    static struct settings settings;
    char prefix[PATH_MAX] = "";
    struct failure why;
    /* The aggregator tells the user of faults in the files. */
    settings_load(&settings, variables->entries, NULL);
    if (!settings.enabled)
        return execute_untraced(command, variables, "the site has switched tracing off");
    if (!settings.modes)
        return execute_untraced(command, variables, NULL);
    if (settings_exclude_program(&settings, command[0]))
        return execute_untraced(command, variables, "the site excludes this program");
    install_prefix(prefix, ITAC_BIN_DIR);
    if (!preload_check_collector(prefix, &why))
        return execute_untraced(command, variables, why.text);

    preload_add(getenv("LD_PRELOAD"), prefix, &settings, say, variables_set, variables);
    if (inside_launcher() && !is_launcher(command[0]))
        return execute(command, variables);
    return host_command(command, variables, prefix, &settings);
}

static int run(int argc, char **argv)
{
    struct request request = {.values[SETTING_modes] = ""};
    struct variables variables;
    int status = setting_options_read(argc, argv, &request, &variables);
    if (status != OPTIONS_READ)
        return status;
    status = argv[optind] ? trace_command(argv + optind, &variables)
                          : command_usage_error("name a command, as in: itac run -- mpirun ./app");
    variables_free(&variables);
    return status;
}

COMMAND(.name = "run", .summary = "Trace a command without the Slurm plugin",
        .usage = "[OPTION...] -- COMMAND [ARGUMENT...]",
        .help = "Runs COMMAND, traces the MPI programs that it starts, and writes a report.\n"
                "It can stand outside the launcher or inside it:\n\n"
                "  itac run -- mpirun -n 4 ./app\n"
                "  srun -n 4 itac run -- ./app\n\n"
                "The exit status is the command's, or 1 if the mode `check` found errors.\n",
        .print_more_help = setting_options_print_help, .run = run, .takes_command = true)

#include "summarizer/report/follow_up.h"

#include "common/basics.h"
#include "common/files.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCRIPT_NAME "follow-up.sh"
#define LOG_NAME "follow-up.log"

static const char script[] =
    "#!/bin/sh\n"
    "#SBATCH --job-name=itac-report --output=" LOG_NAME " --open-mode=append\n"
    "export ITAC_MODE=off\n"
    "if [ \"${SLURM_NTASKS:-1}\" -gt 1 ]; then\n"
    "    exec srun \"$1\" report --parallel .\n"
    "fi\n"
    "exec \"$1\" report .\n";

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* What describes the step that has just ended must not shape the new job. */
static bool is_passed_on(const char *variable)
{
    static const char *const prefixes[] = {"SLURM_", "_SLURM_",     "SRUN_",      "SBATCH_",
                                           "PMI",    "LD_PRELOAD=", "ITAC_ARENA="};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(variable, prefixes[i]))
            return starts_with(variable, "SLURM_CONF") || starts_with(variable, "SLURM_MPI_TYPE=");
    return true;
}

static int start(const char *command, const char *folder, const char *program, pid_t *child)
{
    ARRAY(const char *) words = {0}, environment = {0};
    char *copy = format_text("%s", command), *rest = copy;
    for (const char *word; (word = strtok_r(NULL, " \t", &rest));)
        *ARRAY_ADD(words) = word;
    *ARRAY_ADD(words) = SCRIPT_NAME;
    *ARRAY_ADD(words) = program;
    *ARRAY_ADD(words) = NULL;
    for (char **variable = environ; *variable; variable++)
        if (is_passed_on(*variable))
            *ARRAY_ADD(environment) = *variable;
    *ARRAY_ADD(environment) = NULL;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, LOG_NAME,
                                     O_WRONLY | O_CREAT | O_APPEND, 0666);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int error = posix_spawnp(child, words.items[0], &actions, NULL, (char **)words.items,
                             (char **)environment.items);
    posix_spawn_file_actions_destroy(&actions);
    ARRAY_FREE(words);
    ARRAY_FREE(environment);
    free(copy);
    return error;
}

bool follow_up_submit(const char *command, const char *folder, int64_t deadline_ns,
                      struct failure *why)
{
    char path[PATH_MAX], program[PATH_MAX];
    if (!path_join(path, folder, SCRIPT_NAME) || !realpath("/proc/self/exe", program))
        return fail(why, "%m");
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno == EEXIST || fail(why, "cannot write " SCRIPT_NAME ": %m");
    bool written = write_all(fd, script, strlen(script));
    pid_t child = 0;
    int status = 0, error = close(fd) || !written ? errno : start(command, folder, program, &child);
    while (!error && !waitpid(child, &status, WNOHANG)) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline_ns) {
            kill(child, SIGKILL);
            error = ETIMEDOUT;
        }
        sleep_ns(5 * NS_PER_MS);
    }
    if (!error && !status)
        return true;
    unlink(path);
    return error ? fail(why, "%s: %s", command, strerror(error)) : fail(why, "see " LOG_NAME);
}

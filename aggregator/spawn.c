#include "aggregator/spawn.h"

#include "aggregator/meeting.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum { ERROR_FD = LISTENER_FD + 1, FIRST_SPARE_FD };

struct plan {
    const struct launch *launch;
    struct spawn spawn;
    char *arguments[6];
    char **environment;
    struct meeting_place place;
    cpu_set_t cores;
    bool has_cores;
    int error_pipe;
};

/* Without libc's fork, which would run other people's handlers. */
static pid_t clone_process(int signal_on_exit)
{
    return (pid_t)syscall(SYS_clone, signal_on_exit, NULL, NULL, NULL, NULL);
}

/* Runs `body` in a child that has all signals blocked, and waits for it. */
static pid_t run_in_child(void (*body)(const void *), const void *context)
{
    sigset_t all;
    sigset_t original;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    pid_t child = clone_process(0);
    if (child == 0) {
        body(context);
        _exit(0);
    }
    int error = errno;
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, __WCLONE));
    errno = error;
    return child;
}

/* By system calls: libc's versions would wait for threads that this copy does not have. */
static bool become_user(const struct launch *launch)
{
    if (!launch->become_user)
        return true;
    if (syscall(SYS_setresuid, -1, 0, -1) != 0)
        return false;
    int score = open("/proc/self/oom_score_adj", O_WRONLY); /* slurmstepd's makes it unkillable */
    if (score >= 0) {
        (void)!write(score, "0", 1);
        close(score);
    }
    return syscall(SYS_setgroups, launch->group_count, launch->groups) == 0 &&
           syscall(SYS_setresgid, launch->gid, launch->gid, launch->gid) == 0 &&
           syscall(SYS_setresuid, launch->uid, launch->uid, launch->uid) == 0 &&
           (launch->uid == 0 || syscall(SYS_setuid, 0) != 0);
}

static void close_from(int first)
{
    struct rlimit limit;
    if (syscall(SYS_close_range, first, ~0U, 0) != 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        for (int fd = first; (rlim_t)fd < MIN(limit.rlim_max, 1 << 20); fd++)
            close(fd);
}

static bool arrange_descriptors(const struct plan *plan, int *error_pipe)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    int null = open("/dev/null", O_RDWR);
    int listener = plan->spawn.listen_for ? meeting_listen(&plan->place) : plan->spawn.listener;
    int wanted[FIRST_SPARE_FD] = {
        null, null, null, plan->spawn.arena, plan->spawn.control, listener, *error_pipe};
    for (int fd = 0; fd < FIRST_SPARE_FD; fd++)
        if ((wanted[fd] = fcntl(wanted[fd] < 0 ? null : wanted[fd], F_DUPFD, FIRST_SPARE_FD)) < 0)
            return false;
    for (int fd = 0; fd < FIRST_SPARE_FD; fd++)
        dup2(wanted[fd], fd);
    *error_pipe = ERROR_FD;
    fcntl(ERROR_FD, F_SETFD, FD_CLOEXEC);
    close_from(FIRST_SPARE_FD);
    return true;
}

/* The step's end must not end it: it has the step's last moments to write. */
static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        bool ignored = number == SIGTERM || number == SIGINT || number == SIGHUP ||
                       number == SIGQUIT || number == SIGPIPE || number == SIGXFSZ ||
                       number == SIGUSR1 || number == SIGUSR2 || number == SIGTSTP;
        sigaction(number, &(struct sigaction){.sa_handler = ignored ? SIG_IGN : SIG_DFL}, NULL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void detach_and_execute(const void *context)
{
    const struct plan *plan = context;
    int error_pipe = plan->error_pipe;
    pid_t child = setsid() < 0 ? -1 : clone_process(SIGCHLD);
    if (child > 0)
        return;
    if (child == 0 && become_user(plan->launch) && arrange_descriptors(plan, &error_pipe)) {
        if (plan->has_cores)
            sched_setaffinity(0, sizeof plan->cores, &plan->cores);
        umask(plan->launch->umask);
        reset_signals();
        execve(plan->arguments[0], plan->arguments, plan->environment);
    }
    int error = errno ?: EPERM;
    (void)!write(error_pipe, &error, sizeof error);
}

/* All else stays behind, secrets and LD_PRELOAD included. */
static bool is_needed(const char *entry)
{
    static const char *const beginnings[] = {"SLURM_JOB_",
                                             "SLURM_STEP_",
                                             "SLURM_CLUSTER_NAME=",
                                             "SLURM_CPUS_",
                                             "SLURM_CONF=",
                                             "SLURM_ITAC_",
                                             "SLURM_HET_SIZE=",
                                             "SLURM_TASKS_PER_NODE=",
                                             "SLURM_MEM_PER_",
                                             "HOME=",
                                             "USER=",
                                             "PATH=",
                                             "TMPDIR=",
                                             "TZ=",
                                             "OMPI_COMM_WORLD_SIZE=",
                                             "MPI_LOCALNRANKS="};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (strncmp(entry, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return settings_reads_variable(entry);
}

static char **needed_variables(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    char **needed = (char **)calloc(count + 1, sizeof(char *));
    for (size_t i = 0, kept = 0; needed && i < count; i++)
        if (is_needed(environment[i]))
            needed[kept++] = environment[i];
    return needed;
}

pid_t spawn_aggregator(const struct launch *launch, struct spawn spawn, struct failure *why)
{
    char program[PATH_MAX];
    char place[64];
    snprintf(program, sizeof program, "%s/" ITAC_LIBEXEC_DIR "/itac-aggregator", launch->prefix);
    snprintf(place, sizeof place, "%d/%d/%d", launch->node_index, launch->node_count,
             launch->quiet_if_unused);
    struct plan plan = {
        .launch = launch,
        .spawn = spawn,
        .arguments = {program, (char *)spawn.role, (char *)launch->directory, place, NULL},
        .environment = needed_variables(launch->environment),
    };
    if (spawn.listen_for)
        plan.place = meeting_place(launch->become_user ? launch->uid : geteuid(), spawn.listen_for);
    /* A rank is often bound to one core, and its launcher is not. */
    plan.has_cores =
        spawn.listener >= 0 && sched_getaffinity(getppid(), sizeof plan.cores, &plan.cores) == 0;

    int ends[2];
    pid_t group = -1;
    if (plan.environment && pipe2(ends, O_CLOEXEC) == 0) {
        plan.error_pipe = ends[1];
        group = run_in_child(detach_and_execute, &plan);
        int error = errno;
        close(ends[1]);
        if (group > 0 && TEMP_FAILURE_RETRY(read(ends[0], &error, sizeof error)) > 0)
            group = -1;
        close(ends[0]);
        errno = error;
    }
    if (group < 0)
        fail(why, "cannot start %s: %m", program);
    free((void *)plan.environment);
    return group;
}

struct signal_order {
    const struct launch *launch;
    pid_t group;
    int number;
};

static void send_signal(const void *context)
{
    const struct signal_order *order = context;
    if (become_user(order->launch))
        kill(-order->group, order->number);
}

void spawn_signal(const struct launch *launch, pid_t group, int signal_number)
{
    if (group > 1)
        run_in_child(send_signal, &(struct signal_order){launch, group, signal_number});
}

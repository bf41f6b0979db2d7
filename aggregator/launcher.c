#include "aggregator/launcher.h"

#include "aggregator/arena_setup.h"
#include "aggregator/control.h"
#include "aggregator/spawn.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

bool host_open(struct host *host, struct failure *why)
{
    struct stat status;
    *host = (struct host){.arena = arena_create(why), .control = {-1, -1}, .owner = getpid()};
    if (host->arena < 0)
        return false;
    if (fstat(host->arena, &status) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, host->control) == 0) {
        host->inode = status.st_ino;
        return true;
    }
    fail(why, "cannot make a socket: %m");
    close(host->arena);
    return false;
}

bool host_start(struct host *host, const struct launch *launch, struct failure *why)
{
    const char *run_id = environment_get(launch->environment, RUN_ID_VARIABLE);
    if (!run_id || !arena_assign(host->arena, run_id, true))
        return fail(why, "the run has no name in " RUN_ID_VARIABLE);
    struct spawn spawn = {"hosted", host->arena, host->control[1], -1, run_id};
    host->aggregator = spawn_aggregator(launch, spawn, why);
    /* Under contain_spank this closes a copy only; a dead aggregator then shows as a silent one. */
    close(host->control[1]);
    return host->aggregator > 0;
}

void host_task_variable(const struct host *host, char *value, size_t size)
{
    fcntl(host->arena, F_SETFD, 0);
    snprintf(value, size, "%d:%llu:%d", host->arena, (unsigned long long)host->inode, host->owner);
}

void host_task_ended(const struct host *host, int task, int wait_status)
{
    struct task_ending ending = {task, wait_status, clock_ns(CLOCK_MONOTONIC)};
    size_t slot = task < 0 ? WHOLE_COMMAND_SLOT : (size_t)task % TASK_SLOTS;
    size_t offset = NOTES_OFFSET + offsetof(struct arena_notes, tasks) + slot * sizeof ending;
    (void)!pwrite(host->arena, &ending, sizeof ending, (off_t)offset);
}

void host_finish(struct host *host, const struct launch *launch, int timeout_ms,
                 void (*say)(const char *line))
{
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS;
    if (!control_finish(host->control[0], launch, host->aggregator, deadline, say) &&
        !control_run_to_end("resume", host->arena, launch, deadline, say))
        say("itac: this node's aggregator did not finish; its part of the trace may be missing");
    close(host->arena);
}

bool run_finish_unreported(const struct launch *launch, int timeout_ms,
                           void (*say)(const char *line))
{
    return control_run_to_end("fallback", -1, launch,
                              clock_ns(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS,
                              say) == OUTCOME_CHECKS_FAILED;
}

/* Starts and stops a node's aggregator. The plugin and `itac run` host one: they hold its shared
 * memory, so the rings outlive it. Without a host, a node's first rank starts it the same way.
 *
 * Safe in slurmstepd: nothing here exits, installs a handler, or opens a path as root. */
#pragma once

#include "common/failure.h"
#include "trace/arena.h"

#include <stdint.h>
#include <sys/types.h>

/* The run's name, the same on all nodes. Slurm passes SLURM_* on even under --export=NONE. */
#define RUN_ID_VARIABLE "SLURM_ITAC_RUN_ID"
/* For a host's tasks: "FD:INODE:PID" of the inherited shared memory. See host_task_variable. */
#define ARENA_VARIABLE "ITAC_ARENA"

void run_id_generate(char id[RUN_ID_SIZE]);

struct launch {
    const char *prefix;    /* of the installed tree */
    const char *directory; /* the step's working directory */
    /* The aggregator reads its settings, RUN_ID_VARIABLE and Slurm's variables from this. All
     * that it does not need is left out of what it gets. */
    char *const *environment;
    mode_t umask;
    int node_index, node_count; /* over the whole step; a count of 0 if unknown */
    bool quiet_if_unused;       /* say nothing if no rank was traced */

    bool become_user; /* from root, for good */
    uid_t uid;
    gid_t gid;
    const gid_t *groups;
    int group_count;
};

struct host {
    int arena;      /* the sealed memfd */
    int control[2]; /* our end, and the aggregator's until it has started */
    uint64_t inode; /* of the arena */
    pid_t owner;
    pid_t aggregator; /* its process group */
};

/* Makes the shared memory and the control socket. All descriptors are close-on-exec. */
bool host_open(struct host *host, struct failure *why);

/* Returns once the aggregator runs. It is no child of the caller. */
bool host_start(struct host *host, const struct launch *launch, struct failure *why);

/* In a task, between fork and exec: lets it inherit the arena, and gives ARENA_VARIABLE's value. */
void host_task_variable(const struct host *host, char *value, size_t size);

/* Notes how a task ended: `task` as in SLURM_PROCID, or -1 for the whole command. */
void host_task_ended(const struct host *host, int task, int wait_status);

/* Lets the aggregator drain the rings and, on the last node, write the report. One that has died
 * is started again first. `say` gets each line for the user, without a newline and with control
 * characters removed. The aggregator is killed after `timeout_ms`. Closes the host. */
void host_finish(struct host *host, const struct launch *launch, int timeout_ms,
                 void (*say)(const char *line));

/* The fallback, for srun's exit hook and `itac run`, as the user: if the run has a folder but no
 * node wrote its report, does so now. If it has none, says that no rank was traced.
 * Returns whether the checker found errors, for which the command is to fail. */
bool run_finish_unreported(const struct launch *launch, int timeout_ms,
                           void (*say)(const char *line));

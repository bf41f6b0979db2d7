/* Runs the aggregator's program, detached and as the user. Between fork and exec there are only
 * system calls, since the caller is slurmstepd or a user's program, with threads of its own. */
#pragma once

#include "aggregator/launcher.h"

/* Where the program finds what it is given. One that is not given is /dev/null. */
enum { ARENA_FD = 3, CONTROL_FD, LISTENER_FD };

struct spawn {
    const char *role;             /* "hosted", "alone", "resume" or "fallback" */
    int arena, control, listener; /* -1 for none */
    const char *listen_for;       /* a run id: the child makes the listener, as the user */
};

/* Returns its process group once the program runs, or -1. The caller gets no SIGCHLD. */
pid_t spawn_aggregator(const struct launch *launch, struct spawn spawn, struct failure *why);

/* As the user, so that root can never be led to signal anything else. */
void spawn_signal(const struct launch *launch, pid_t group, int signal_number);

/* How a rank that has inherited no arena finds its node's aggregator, or starts it: through an
 * abstract socket named after the user and the run. Both ends check the other's uid. */
#pragma once

#include "aggregator/arena_setup.h"
#include "aggregator/launcher.h"

#include <sys/socket.h>
#include <sys/un.h>

struct meeting_place {
    struct sockaddr_un address;
    socklen_t size;
};

struct meeting_place meeting_place(uid_t uid, const char *run_id);

/* -1 if somebody listens already. Makes system calls only. */
int meeting_listen(const struct meeting_place *place);

/* For the aggregator: takes a caller of its own user and hands it the arena; otherwise -1. */
int meeting_admit(int listener, int arena);

/* For a rank: a descriptor of the arena, or -1. `install` is the installed tree. */
int meeting_join(const char *run_id, const char *install, struct failure *why);

/* For the last rank of a node without a host. If the aggregator has died, starts another. Returns
 * whether the checker found errors. */
bool meeting_await_report(const char *run_id, int arena, int timeout_ms,
                          void (*say)(const char *line));

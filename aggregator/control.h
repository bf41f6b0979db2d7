/* The end of a run, as whoever waits for the report sees it. The request is a `struct
 * finish_request`; the answer is CONTROL_ACCEPTED, lines for the user, and CONTROL_DONE. */
#pragma once

#include "aggregator/launcher.h"

#define CONTROL_ACCEPTED '\x06'
#define CONTROL_DONE '\x04'
#define CONTROL_FAILED '\x15' /* done, and the checker found errors */

enum outcome { OUTCOME_UNFINISHED, OUTCOME_DONE, OUTCOME_CHECKS_FAILED };

struct finish_request {
    int32_t timeout_ms;
};

/* Asks on `socket`, until `deadline_ns` of CLOCK_MONOTONIC, and closes it. `group` is signalled
 * if it does not answer, unless it is 0. */
enum outcome control_finish(int socket, const struct launch *launch, pid_t group,
                            int64_t deadline_ns, void (*say)(const char *line));

/* Starts an aggregator in `role` and has it finish at once. */
enum outcome control_run_to_end(const char *role, int arena, const struct launch *launch,
                                int64_t deadline_ns, void (*say)(const char *line));

/* Hands an unfinished analysis to a batch job. */
#pragma once

#include "common/failure.h"

#include <stdint.h>

/* Runs `command`, such as "sbatch --time=30", on a script that completes the folder's report. Does
 * so at most once a folder, and waits for it until `deadline_ns` on CLOCK_MONOTONIC. */
bool follow_up_submit(const char *command, const char *folder, int64_t deadline_ns,
                      struct failure *why);

/* Notes when and how each traced process ends. */
#pragma once

#include "aggregator/daemon/node.h"

/* Sets the process's `pid`, and later `dead`. */
void watch_process(struct traced_process *process);

/* Asks without waiting, for a process whose watcher may be late or missing. */
void watch_check(struct traced_process *process);

/* From all that is known by now: its own word, the kernel's, and the host's. */
struct process_exit watch_exit_of(const struct traced_process *process);

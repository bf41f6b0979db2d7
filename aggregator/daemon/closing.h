/* The end of a run: who writes the report, and running `itac` to do it. */
#pragma once

#include "aggregator/daemon/node.h"

/* On CLOCK_MONOTONIC. Whatever runs then is cut short. */
extern _Atomic int64_t closing_deadline_ns;

/* After the node's final totals are stored, or with NULL if it has no files. */
void close_run(const struct node_totals *totals);

/* For srun and `itac run`, when the nodes have had their turn. */
void close_unreported_run(void);

/* The checker found errors, so the job is to fail. */
extern _Atomic bool checks_failed;

/* The `itac` that is running, or 0. */
extern _Atomic pid_t itac_child;

/* Runs `itac` with up to four arguments, and returns what it printed, or NULL. */
char *run_itac(const char *const *arguments, int *status);

/* What a process can tell of its run from its environment, before MPI starts and without asking
 * any other process. */
#pragma once

#include "aggregator/launcher.h"

/* The same in all processes of one launch, on every node. */
void run_identify(char *const *environment, char id[RUN_ID_SIZE]);

/* -1 if no launcher says. */
int launcher_rank(char *const *environment);
int launcher_size(char *const *environment);

/* Differs between the worlds of one run, where the launcher lets it. */
uint64_t launcher_world(char *const *environment);

/* Whether mpirun started the process, so that Slurm's step, if any, is only mpirun's helper. */
bool launcher_is_mpirun(char *const *environment);

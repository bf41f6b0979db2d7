/* What the parts of the plugin share. Every hook returns success: an error from a hook can drain
 * a node, so trouble means a warning and an untraced run. */
#pragma once

#include "config/layers/request.h"

#include <limits.h>
#include <stdint.h>

#include <slurm/spank.h>

/* srun's name for the step, which becomes the run id where the plugin hosts an aggregator. Only
 * names that start with SLURM_ pass --export=NONE. */
#define STEP_NAME_VARIABLE "SLURM_ITAC_STEP"

struct plugin {
    char prefix[PATH_MAX];
    char site_file[PATH_MAX];
    struct request request;
};

extern struct plugin plugin;

/* options.c */
void options_register(spank_t spank);
/* Takes what sbatch was given from the job's variables, for options that did not arrive. */
void options_recover(char *const *environment);
/* In srun, sbatch and salloc: notes where the files are that options name by relative paths. */
void options_anchor_files(void);
/* Makes those paths absolute, so that they hold after `cd` or --chdir. */
void options_resolve_files(char *const *environment);

/* client.c: srun, sbatch and salloc, as the user. */
void client_check_options(void);
void client_step_launched(spank_t spank);
void client_exit(void);

/* step.c: slurmstepd. */
void step_prepare(spank_t spank);
void step_start(spank_t spank);
void step_enter_task(spank_t spank);
void step_task_ended(spank_t spank);
void step_finish(void);

/* shape.c: what kind of step this is, and this node's place in it. */

/* Whether it is the batch script, or salloc's shell. */
bool step_is_script(spank_t spank);
/* Whether its tasks only start the ranks: a script, or mpirun's daemons. */
bool step_starts_others(spank_t spank);
const char *step_program(spank_t spank);
/* In srun: the working directory that the tasks get. */
bool step_find_directory(spank_t spank, char directory[PATH_MAX]);
void step_find_node(spank_t spank, char *const *environment, int *index, int *count);

/* One line on the user's stderr. */
void say(const char *line);

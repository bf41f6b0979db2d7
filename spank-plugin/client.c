/* In srun, sbatch and salloc: refuses bad options, names the step, and writes the report if no
 * node could. */
#include "spank-plugin/plugin.h"

#include "aggregator/launcher.h"
#include "config/layers/layers.h"
#include "config/layers/preload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A fingerprint of the options that the job was submitted with. */
#define ACCEPTED_VARIABLE "SLURM_ITAC_ACCEPTED"

static char step_name[RUN_ID_SIZE];
static uint32_t job_id, step_id;
static bool launched_ranks;
static char directory[PATH_MAX];

static void refuse(const struct failure *why)
{
    /* Slurm ignores what an optional plugin returns. Nothing has been allocated yet. */
    slurm_error("%s", why->text);
    exit(EXIT_FAILURE);
}

/* The environment as the tasks will have it. */
static void task_variables(struct variables *variables)
{
    variables_copy(variables, environ);
    variables_set(variables, SITE_FILE_VARIABLE, plugin.site_file);
    request_export(&plugin.request, variables->entries, variables_set, variables);
}

/* A file may have changed since the job was submitted. That must not fail its steps: the node
 * warns of it, and goes on. */
static void check_files_once(void)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (plugin.request.values[i])
            hash = hash_text(hash_mix(hash, i), plugin.request.values[i]);
    char fingerprint[24];
    snprintf(fingerprint, sizeof fingerprint, "%" PRIx64, hash);
    const char *accepted = spank_context() == S_CTX_LOCAL ? getenv(ACCEPTED_VARIABLE) : NULL;
    if (!hash || (accepted && strcmp(accepted, fingerprint) == 0))
        return;

    struct variables variables;
    struct failure why;
    task_variables(&variables);
    if (!request_check_files(&plugin.request, variables.entries, setting_slurm_option, &why))
        refuse(&why);
    variables_free(&variables);
    setenv(ACCEPTED_VARIABLE, fingerprint, 1);
}

/* Inside a job, the options may be meant for other steps. */
static void note_if_options_do_nothing(void)
{
    static struct resolved site;
    size_t given = 0;
    while (given < SETTING_COUNT && !plugin.request.values[given])
        given++;
    if (given == SETTING_COUNT || request_asked(&plugin.request) != ASKED_NOTHING ||
        getenv("SLURM_JOB_ID") || preload_has_collector(getenv("LD_PRELOAD")))
        return;
    char name[SETTING_NAME_SIZE];
    layers_resolve_site(&site, plugin.site_file, getuid(), environ, &(struct faults){0});
    setting_slurm_option(&setting_table[given], name);
    if (!site.values.settings.every_job)
        slurm_spank_log("itac: %s does nothing without --itac-trace", name);
}

void client_check_options(void)
{
    struct failure why;
    options_anchor_files();
    options_resolve_files(environ);
    if (!request_check_values(&plugin.request, setting_slurm_option, &why))
        refuse(&why);
    check_files_once();

    /* This runs once for each component of a heterogeneous step. */
    if (spank_context() == S_CTX_LOCAL && !step_name[0]) {
        note_if_options_do_nothing();
        run_id_generate(step_name);
        setenv(STEP_NAME_VARIABLE, step_name, 1);
    }
}

void client_step_launched(spank_t spank)
{
    if (launched_ranks)
        return;
    spank_get_item(spank, S_JOB_ID, &job_id);
    spank_get_item(spank, S_JOB_STEPID, &step_id);
    launched_ranks = request_asked(&plugin.request) == ASKED_ON && !step_starts_others(spank) &&
                     step_find_directory(spank, directory);
}

static void set_number(struct variables *variables, const char *name, uint32_t number)
{
    char text[16];
    snprintf(text, sizeof text, "%" PRIu32, number);
    variables_set(variables, name, text);
}

/* For errors that the checker found. Slurm gives a plugin no say in srun's exit status. */
static void turn_success_into_failure(int status, void *unused)
{
    (void)unused;
    fflush(NULL);
    if (status == EXIT_SUCCESS)
        _exit(EXIT_FAILURE);
}

void client_exit(void)
{
    if (!launched_ranks)
        return;

    struct variables variables;
    struct settings settings;
    task_variables(&variables);
    variables_set(&variables, RUN_ID_VARIABLE, step_name);
    set_number(&variables, "SLURM_JOB_ID", job_id);
    set_number(&variables, "SLURM_STEP_ID", step_id);
    settings_load(&settings, variables.entries, NULL);
    struct launch launch = {.prefix = plugin.prefix,
                            .directory = directory,
                            .environment = variables.entries,
                            .umask = umask(0),
                            .quiet_if_unused = true};
    umask(launch.umask);
    if (variables.entries && settings.modes &&
        run_finish_unreported(&launch, (int)(settings.finish_timeout_ns / NS_PER_MS), say))
        on_exit(turn_success_into_failure, NULL);
    variables_free(&variables);
}

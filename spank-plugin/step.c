/* In slurmstepd. All but step_enter_task runs as root, so it reads only the site's file, and treats
 * the user's options and variables as text to pass on. */
#include "spank-plugin/plugin.h"

#include "aggregator/launcher.h"
#include "config/layers/layers.h"
#include "config/layers/preload.h"
#include "config/values.h"
#include "config/wording.h"

#include <inttypes.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum role {
    LEAVE_ALONE,
    SWITCH_OFF,   /* also takes out a collector that the batch script's environment brought */
    PRELOAD_ONLY, /* the ranks come later, and the node's first starts the aggregator */
    HOST,
};

static struct {
    enum role role;
    bool asked; /* by the user, who then hears of any trouble */
    struct failure warning;
    int64_t finish_timeout_ns;

    struct host host;
    bool host_running;
    struct launch launch;
    struct variables variables;
    char directory[PATH_MAX];
    uint32_t tasks_left;
    int *task_offset; /* of this component in the whole step; shared, as only tasks learn it */
} step;

static char **job_environment(spank_t spank)
{
    char **environment = NULL;
    spank_get_item(spank, S_JOB_ENV, &environment);
    return environment;
}

static void set_job_variable(void *spank, const char *name, const char *value)
{
    if (value)
        spank_setenv(spank, name, value, 1);
    else
        spank_unsetenv(spank, name);
}

static void log_site_fault(const char *line)
{
    slurm_error("itac: %s", line);
}

static void give_up(const char *reason)
{
    fail(&step.warning, "itac: running untraced: %s", reason);
    make_printable(step.warning.text);
    step.role = SWITCH_OFF;
}

/* A user can shorten the wait but not lengthen it: a long one would drain the node. */
static int64_t finish_timeout(struct settings *site, char *const *environment)
{
    int64_t most = site->finish_timeout_ns;
    setting_apply_variable(&setting_table[SETTING_finish_timeout_ns], site, environment, NULL);
    return MIN(most, site->finish_timeout_ns);
}

static void choose_role(spank_t spank, const struct settings *site, char *const *environment)
{
    enum asked asked = request_asked(&plugin.request);
    bool by_hand = preload_has_collector(environment_get(environment, "LD_PRELOAD")) &&
                   !environment_get(environment, UNASKED_VARIABLE);
    struct failure why;
    step.asked = asked == ASKED_ON;
    if (asked == ASKED_NOTHING && (!site->every_job || by_hand))
        step.role = LEAVE_ALONE;
    else if (asked == ASKED_OFF)
        step.role = SWITCH_OFF;
    else if (!site->enabled)
        give_up("the site has switched tracing off");
    else if (!request_check_values(&plugin.request, setting_slurm_option, &why))
        give_up(why.text);
    else if (step_starts_others(spank))
        step.role = PRELOAD_ONLY;
    else if (settings_exclude_program(site, step_program(spank)))
        give_up("the site excludes this program");
    else
        step.role = HOST;
}

void step_prepare(spank_t spank)
{
    static struct resolved site;
    struct faults faults = {.report = log_site_fault};
    char **environment = job_environment(spank);
    uint32_t id = 0;
    spank_get_item(spank, S_JOB_STEPID, &id);
    if (id == SLURM_EXTERN_CONT || spank_get_item(spank, S_JOB_UID, &step.launch.uid))
        return;

    options_recover(environment);
    options_resolve_files(environment);
    layers_resolve_site(&site, plugin.site_file, step.launch.uid, environment, &faults);
    choose_role(spank, &site.values.settings, environment);
    if (step.role != HOST)
        return;

    /* Made now, while we are surely in slurmstepd itself and not in a clone of it. */
    struct failure why;
    step.finish_timeout_ns = finish_timeout(&site.values.settings, environment);
    step.task_offset = mmap(NULL, sizeof *step.task_offset, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (step.task_offset == MAP_FAILED)
        give_up("out of memory");
    else if (!host_open(&step.host, &why))
        give_up(why.text);
}

/* Slurm moves a step whose directory is missing to /tmp, where nobody would find the report. */
static bool find_directory(char *const *environment, struct failure *why)
{
    const char *wanted = environment_get(environment, "PWD");
    const char *output = setting_variable_text(&setting_table[SETTING_output], environment);
    if (!getcwd(step.directory, sizeof step.directory))
        return fail(why, "the working directory is gone: %m");
    return strcmp(step.directory, "/tmp") != 0 || (wanted && strcmp(wanted, "/tmp") == 0) ||
           (output && output[0] == '/') ||
           fail(why, "the step runs in the node's /tmp; give --itac-output an absolute path");
}

static void export_run(spank_t spank)
{
    char name[SETTING_NAME_SIZE], value[MAX(VALUE_TEXT_SIZE, RUN_ID_SIZE)];
    if (spank_getenv(spank, STEP_NAME_VARIABLE, value, sizeof value) != ESPANK_SUCCESS) {
        uint32_t job = 0, id = 0;
        spank_get_item(spank, S_JOB_ID, &job);
        spank_get_item(spank, S_JOB_STEPID, &id);
        snprintf(value, sizeof value, "%" PRIu32 "-%" PRIu32, job, id);
    }
    set_job_variable(spank, RUN_ID_VARIABLE, value);
    setting_variable(&setting_table[SETTING_finish_timeout_ns], name);
    format_exact_duration(step.finish_timeout_ns, value);
    set_job_variable(spank, name, value);
}

static bool start_host(spank_t spank, struct failure *why)
{
    struct launch *launch = &step.launch;
    export_run(spank);
    variables_copy(&step.variables, job_environment(spank));
    if (!step.variables.entries)
        return fail(why, "out of memory");
    if (!find_directory(step.variables.entries, why))
        return false;

    launch->prefix = plugin.prefix;
    launch->directory = step.directory;
    launch->environment = step.variables.entries;
    launch->umask = umask(0);
    umask(launch->umask);
    launch->quiet_if_unused = !step.asked;
    launch->become_user = getuid() == 0;
    step_find_node(spank, launch->environment, &launch->node_index, &launch->node_count);
    if (spank_get_item(spank, S_JOB_GID, &launch->gid) ||
        spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &launch->groups, &launch->group_count) ||
        spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.tasks_left))
        return fail(why, "Slurm does not say whose step this is");
    return host_start(&step.host, launch, why);
}

static bool is_first_node(spank_t spank)
{
    uint32_t node = 0;
    spank_get_item(spank, S_JOB_NODEID, &node);
    return node == 0;
}

void step_start(spank_t spank)
{
    struct failure why;
    /* What step_prepare found is the same on every node. */
    bool speaks = is_first_node(spank) || step.role == HOST;
    request_export(&plugin.request, job_environment(spank), set_job_variable, spank);
    if (step.role == LEAVE_ALONE)
        return;

    set_job_variable(spank, SITE_FILE_VARIABLE, plugin.site_file);
    set_job_variable(spank, ARENA_VARIABLE, NULL);
    if (!step.asked)
        set_job_variable(spank, UNASKED_VARIABLE, "1");
    if (step_is_script(spank))
        set_job_variable(spank, RUN_ID_VARIABLE, NULL);
    if (step.role == HOST && !(step.host_running = start_host(spank, &why)))
        give_up(why.text);
    if (step.warning.text[0] && step.asked && speaks)
        say(step.warning.text);
}

static void say_from_task(const char *line)
{
    dprintf(STDERR_FILENO, "%s\n", line);
}

static void say_nothing(const char *line)
{
    (void)line;
}

static void note_task_offset(spank_t spank)
{
    const char *rank = environment_get(job_environment(spank), "SLURM_PROCID");
    uint32_t within_component = 0;
    spank_get_item(spank, S_TASK_GLOBAL_ID, &within_component);
    if (rank)
        *step.task_offset = (int)(strtoul(rank, NULL, 10) - within_component);
}

/* In the task, as the user, and inside its container if an earlier plugin made one. */
void step_enter_task(spank_t spank)
{
    if (step.role == LEAVE_ALONE)
        return;
    static struct settings settings;
    struct failure why, line;
    int task = 0;
    spank_get_item(spank, S_TASK_ID, &task);
    void (*warn)(const char *) = task == 0 && step.asked ? say_from_task : say_nothing;
    if (step.role != SWITCH_OFF)
        settings_load(&settings, job_environment(spank), NULL);
    if (settings.modes && !preload_check_collector(plugin.prefix, &why)) {
        fail(&line, "itac: running untraced: %s", why.text);
        warn(line.text);
        settings.modes = 0;
    }

    const char *old = environment_get(job_environment(spank), "LD_PRELOAD");
    if (settings.modes)
        preload_add(old, plugin.prefix, &settings, warn, set_job_variable, spank);
    else
        preload_remove(old, set_job_variable, spank);
    if (step.host_running) {
        char arena[64];
        note_task_offset(spank);
        host_task_variable(&step.host, arena, sizeof arena);
        set_job_variable(spank, ARENA_VARIABLE, arena);
    }
}

void step_task_ended(spank_t spank)
{
    if (!step.host_running)
        return;
    uint32_t task = 0;
    int status = 0;
    spank_get_item(spank, S_TASK_GLOBAL_ID, &task);
    spank_get_item(spank, S_TASK_EXIT_STATUS, &status);
    host_task_ended(&step.host, (int)(task + (uint32_t)*step.task_offset), status);
    /* Slurm kills what is left of the step right after this, and srun waits for it. */
    if (--step.tasks_left == 0)
        step_finish();
}

void step_finish(void)
{
    if (!step.host_running)
        return;
    step.host_running = false;
    host_finish(&step.host, &step.launch, (int)(step.finish_timeout_ns / NS_PER_MS), say);
    variables_free(&step.variables);
}

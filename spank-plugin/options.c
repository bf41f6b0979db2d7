/* The options of srun, sbatch and salloc, from the table of settings. */
#include "spank-plugin/plugin.h"

#include "common/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VARIABLE_SIZE = 128 };

static char *owned_values[SETTING_COUNT];

static void set_option(size_t index, const char *value)
{
    /* A bare option arrives in any of three forms. */
    char *copy = strdup(!value || strcmp(value, "(null)") == 0 ? "" : value);
    free(owned_values[index]);
    plugin.request.values[index] = owned_values[index] = copy;
}

/* What sbatch or salloc was given comes first, so that srun's own option wins. */
static int take_option(int index, const char *value, int remote)
{
    (void)remote;
    set_option((size_t)index, value);
    return ESPANK_SUCCESS;
}

static void register_option(spank_t spank, size_t index, const char *name, const char *usage)
{
    enum { REQUIRED = 1, OPTIONAL = 2 };
    struct spank_option option = {
        .name = (char *)name,
        .arginfo = (char *)setting_placeholder(&setting_table[index]),
        .usage = (char *)usage,
        .has_arg = index == SETTING_modes ? OPTIONAL : REQUIRED,
        .val = (int)index,
        .cb = take_option,
    };
    spank_option_register(spank, &option);
}

void options_register(spank_t spank)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        char name[SETTING_NAME_SIZE];
        setting_slurm_option(&setting_table[i], name);
        if (setting_table[i].flags & ON_COMMAND_LINE)
            register_option(spank, i, name + strlen("--"), setting_table[i].help);
    }
    register_option(spank, SETTING_modes, "trace", "The same as --itac-trace.");
}

/* `beginning`, and then the option's name as it stands in a variable. */
static void option_variable(const char *beginning, size_t index, char variable[VARIABLE_SIZE])
{
    char name[SETTING_NAME_SIZE];
    setting_slurm_option(&setting_table[index], name);
    snprintf(variable, VARIABLE_SIZE, "%s%s", beginning, name + strlen("--"));
    for (char *dash = variable; (dash = strchr(dash, '-'));)
        *dash = '_';
}

#define INHERITED "SLURM_SPANK__SLURM_SPANK_OPTION_itac_"

void options_recover(char *const *environment)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        char variable[VARIABLE_SIZE];
        option_variable(INHERITED, i, variable);
        const char *value = environment_get(environment, variable);
        if (!value && i == SETTING_modes)
            value = environment_get(environment, INHERITED "trace");
        if (value && !plugin.request.values[i] && (setting_table[i].flags & ON_COMMAND_LINE))
            set_option(i, value);
    }
}

#define ANCHOR "SLURM_ITAC_PATH_"

/* The part of the option that is a relative path to a file that we read, or NULL. */
static const char *relative_file(size_t index)
{
    const char *value = plugin.request.values[index], *path = NULL;
    if (value && index == SETTING_config)
        path = value;
    if (value && index == SETTING_filter && value[0] == '@')
        path = value + 1;
    return path && path[0] && path[0] != '/' ? path : NULL;
}

void options_anchor_files(void)
{
    char here[PATH_MAX], path[PATH_MAX], variable[VARIABLE_SIZE];
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const char *file = relative_file(i);
        option_variable(ANCHOR, i, variable);
        if (file && access(file, F_OK) == 0 && getcwd(here, sizeof here) &&
            path_join(path, here, file))
            setenv(variable, path, 1);
    }
}

void options_resolve_files(char *const *environment)
{
    char variable[VARIABLE_SIZE], value[PATH_MAX + 1];
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        option_variable(ANCHOR, i, variable);
        const char *file = relative_file(i), *path = environment_get(environment, variable);
        if (!file || !path || strlen(path) <= strlen(file))
            continue;
        /* It may be left from an outer command that named another file. */
        const char *tail = path + strlen(path) - strlen(file);
        if (tail[-1] != '/' || strcmp(tail, file) != 0)
            continue;
        snprintf(value, sizeof value, "%s%s", i == SETTING_filter ? "@" : "", path);
        set_option(i, value);
    }
}

#include "config/settings.h"

#include "config/table.h"
#include "config/values.h"
#include "config/vt_environment.h"

#include <fnmatch.h>
#include <string.h>

void settings_defaults(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        setting_parse(&setting_table[i], settings, setting_table[i].fallback, NULL);
}

bool settings_apply_environment(struct settings *settings, char *const *environment,
                                struct failure *why)
{
    bool sound = vt_apply_environment(settings, environment, why);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        sound &=
            setting_apply_variable(&setting_table[i], settings, environment, sound ? why : NULL);
    if (!settings->enabled)
        settings->modes = 0;
    return sound;
}

bool settings_reads_variable(const char *name_equals_value)
{
    static const char *const beginnings[] = {
        "ITAC_", "VT_", "HOME=", "XDG_CONFIG_HOME=", "SLURM_JOB_PARTITION=", "SLURM_JOB_ACCOUNT=",
    };
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (strncmp(name_equals_value, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

bool settings_exclude_program(const struct settings *settings, const char *program)
{
    char pattern[SETTING_TEXT_SIZE];
    for (const char *list = settings->exclude; list_next(&list, ",", pattern, sizeof pattern);)
        if (fnmatch(pattern, strchr(pattern, '/') ? program : basename(program), 0) == 0)
            return true;
    return false;
}

bool settings_set(struct settings *settings, const char *name, const char *text,
                  struct failure *why)
{
    const struct setting *setting = setting_find(name);
    return setting ? setting_parse(setting, settings, text, why)
                   : fail(why, "there is no setting called %.80s", name);
}

const char *environment_get(char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

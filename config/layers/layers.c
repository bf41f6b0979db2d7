#include "config/layers/layers.h"

#include "common/files.h"
#include "config/layers/settings_file.h"
#include "config/values.h"
#include "config/vt_environment.h"

#include <string.h>
#include <unistd.h>

enum { SITE_FILE, USER_FILE, JOB_FILE, FILE_COUNT };

static bool is_set(const char *text)
{
    return text && text[0];
}

void site_file_path(char *const *environment, char path[PATH_MAX])
{
    const char *named = environment_get(environment, SITE_FILE_VARIABLE);
    snprintf(path, PATH_MAX, "%s", is_set(named) ? named : ITAC_SITE_FILE);
    if (is_set(named) || path[0] == '/')
        return;
    /* This code is linked into programs in each of these. */
    static const char *const homes[] = {ITAC_BIN_DIR, ITAC_LIBEXEC_DIR, ITAC_PLUGIN_DIR};
    char prefix[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (install_prefix(prefix, homes[i]) && path_join(path, prefix, ITAC_BIN_DIR "/itac") &&
            access(path, F_OK) == 0 && path_join(path, prefix, ITAC_SITE_FILE))
            return;
    path[0] = '\0';
}

bool user_file_path(char *const *environment, char path[PATH_MAX])
{
    const char *config_home = environment_get(environment, "XDG_CONFIG_HOME");
    const char *home = environment_get(environment, "HOME");
    if (is_set(config_home))
        return path_join(path, config_home, "itac/itac.yaml");
    return is_set(home) && path_join(path, home, ".config/itac/itac.yaml");
}

static void start_from_defaults(struct resolved *resolved)
{
    memset(resolved, 0, sizeof *resolved);
    settings_defaults(&resolved->values.settings);
}

/* A file that was not opened stays an empty one. */
static void apply_file(struct settings_file *file, const char *path, bool optional, uid_t uid,
                       char *const *environment, struct resolved *resolved, struct faults *faults)
{
    struct audience audience = {environment_get(environment, "SLURM_JOB_PARTITION"),
                                environment_get(environment, "SLURM_JOB_ACCOUNT"), uid};
    if ((!optional || access(path, F_OK) == 0) && yaml_file_open(&file->yaml, path, faults))
        settings_file_apply(file, &audience, resolved);
}

static void apply_presets(struct settings_file *files, const char *names, struct resolved *resolved,
                          struct faults *faults)
{
    for (char name[128]; list_next(&names, ", ", name, sizeof name);) {
        bool found = false;
        for (size_t i = 0; i < FILE_COUNT; i++)
            found |= settings_file_apply_preset(&files[i], name, resolved);
        if (found)
            continue;
        snprintf(resolved->unknown_preset, sizeof resolved->unknown_preset, "%s", name);
        faults_add(faults, "there is no preset '%s'", name);
    }
}

static void apply_environment(struct layer *values, char *const *environment, struct faults *faults)
{
    struct settings before = values->settings;
    struct failure why;
    if (!vt_apply_environment(&values->settings, environment, &why))
        faults_add(faults, "%s", why.text);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (memcmp((char *)&before + setting->offset, (char *)&values->settings + setting->offset,
                   setting->size) != 0)
            snprintf(values->origins[i], ORIGIN_SIZE, "VT_* or VT_CONFIG");
        if (!setting_apply_variable(setting, &values->settings, environment, &why))
            faults_add(faults, "%s", why.text);
        else if (setting_variable_text(setting, environment))
            setting_variable(setting, values->origins[i]);
    }
}

static void apply_limits(struct resolved *resolved)
{
    struct layer *values = &resolved->values, *limits = &resolved->limits;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (!limits->origins[i][0])
            continue;
        uint64_t *value = (void *)((char *)&values->settings + setting_table[i].offset);
        const uint64_t *limit = (void *)((char *)&limits->settings + setting_table[i].offset);
        if (*value > *limit) {
            *value = *limit;
            snprintf(values->origins[i], ORIGIN_SIZE, "the limit at %s", limits->origins[i]);
        }
    }
    if (!values->settings.enabled) {
        values->settings.modes = values->settings.every_job = 0;
        snprintf(values->origins[SETTING_modes], ORIGIN_SIZE, "the kill switch at %s",
                 values->origins[SETTING_enabled]);
    }
}

void layers_resolve(struct resolved *resolved, char *const *environment, struct faults *faults)
{
    struct settings_file files[FILE_COUNT] = {[SITE_FILE].is_site = true};
    struct settings *settings = &resolved->values.settings;
    char site_file[PATH_MAX], user_file[PATH_MAX];
    const char *job_file = setting_variable_text(&setting_table[SETTING_config], environment);
    const char *presets = setting_variable_text(&setting_table[SETTING_preset], environment);

    start_from_defaults(resolved);
    site_file_path(environment, site_file);
    apply_file(&files[SITE_FILE], site_file, true, getuid(), environment, resolved, faults);
    if (user_file_path(environment, user_file))
        apply_file(&files[USER_FILE], user_file, true, getuid(), environment, resolved, faults);
    if (is_set(job_file))
        apply_file(&files[JOB_FILE], job_file, false, getuid(), environment, resolved, faults);
    if (environment_get(environment, UNASKED_VARIABLE)) {
        setting_apply_variable(&setting_table[SETTING_every_job], settings, environment, NULL);
        settings->modes = settings->every_job;
    }
    if (presets)
        apply_presets(files, presets, resolved, faults);
    apply_environment(&resolved->values, environment, faults);
    apply_limits(resolved);
    for (size_t i = 0; i < FILE_COUNT; i++)
        yaml_file_close(&files[i].yaml);
}

void layers_resolve_site(struct resolved *resolved, const char *site_file, uid_t uid,
                         char *const *environment, struct faults *faults)
{
    struct settings_file file = {.is_site = true};
    start_from_defaults(resolved);
    apply_file(&file, site_file, true, uid, environment, resolved, faults);
    apply_limits(resolved);
    yaml_file_close(&file.yaml);
}

void layers_check_file(const char *path, bool is_site, struct faults *faults)
{
    struct settings_file file = {.is_site = is_site};
    struct resolved unused;
    start_from_defaults(&unused);
    if (yaml_file_open(&file.yaml, path, faults))
        settings_file_apply(&file, NULL, &unused);
    yaml_file_close(&file.yaml);
}

bool settings_load(struct settings *settings, char *const *environment, struct failure *why)
{
    struct resolved resolved;
    struct faults faults = {0};
    layers_resolve(&resolved, environment, &faults);
    *settings = resolved.values.settings;
    return !faults.count || fail(why, "%s", faults.first.text);
}

/* Directives that stand for a setting are applied here. The others are left for the filter. */
#include "config/vt_environment.h"

#include "config/table.h"
#include "config/values.h"
#include "config/vt_syntax.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool add_words(struct settings *settings, const char *name, const char *values,
                      struct failure *why)
{
    char text[SETTING_TEXT_SIZE];
    setting_format(setting_find(name), settings, text);
    for (char word[VT_WORD_SIZE]; vt_next_word(&values, word);) {
        size_t used = strlen(text), room = sizeof text - used;
        if ((size_t)snprintf(text + used, room, "%s%s", used ? " " : "", word) >= room)
            return fail(why, "too many rules");
    }
    return settings_set(settings, name, text, why);
}

static bool apply_directive(void *settings, const char *name, const char *values,
                            struct failure *why)
{
    const struct vt_directive *directive = vt_directive_find(name);
    if (!directive || !vt_directive_sets(directive))
        return true;
    if (directive->role == VT_ROLE_MORE)
        return add_words(settings, directive->setting, values, why);
    char value[VT_WORD_SIZE];
    vt_whole_value(values, value);
    if (directive->role == VT_ROLE_TIME) {
        int64_t ns;
        if (!vt_parse_time(value, &ns, why))
            return false;
        format_exact_duration(ns, value);
    }
    return settings_set(settings, directive->setting, value, why);
}

static bool leave_for_filter(struct settings *settings, const char *name, const char *values,
                             struct failure *why)
{
    size_t used = strlen(settings->vt_variables), room = sizeof settings->vt_variables - used;
    char *line = settings->vt_variables + used;
    int length = snprintf(line, room, "%s %s\n", name, values);
    if ((size_t)length >= room) {
        *line = '\0';
        return fail(why, "too long; put the rules into a file, and name it in VT_CONFIG");
    }
    for (int i = 0; i < length - 1; i++)
        if (strchr("\r\n", line[i]))
            line[i] = ' ';
    return true;
}

/* Gives the directive's name, as a file would have it, for an entry of the form VT_NAME=value. */
static bool directive_name(const char *entry, char name[SETTING_NAME_SIZE])
{
    if (strncmp(entry, "VT_", 3) != 0 || !strchr(entry, '='))
        return false;
    snprintf(name, SETTING_NAME_SIZE, "%.*s", (int)strcspn(entry + 3, "="), entry + 3);
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    return true;
}

static bool apply_variable(struct settings *settings, const struct vt_directive *directive,
                           const char *entry, struct failure *why)
{
    char variable[SETTING_NAME_SIZE];
    struct failure reason;
    const char *value = strchr(entry, '=') + 1;
    snprintf(variable, sizeof variable, "%.*s", (int)(value - 1 - entry), entry);
    bool sound = vt_directive_sets(directive)
                     ? apply_directive(settings, directive->name, value, &reason)
                     : leave_for_filter(settings, variable,
                                        directive->role == VT_ROLE_NONE ? "" : value, &reason);
    return sound || fail(why, "%s: %s", variable, reason.text);
}

/* Other programs have VT_* variables too, so only a near miss is worth a notice. */
static void note_misspelt(struct settings *settings, char *const *environment)
{
    char name[SETTING_NAME_SIZE];
    for (; *environment; environment++) {
        size_t distance;
        if (directive_name(*environment, name) && strlen(name) > 5 &&
            vt_directive_nearest(name, &distance) && distance > 0 && distance <= 2 &&
            strcmp(name, "CONFIG") != 0)
            leave_for_filter(settings, name, "", NULL);
    }
}

bool vt_apply_environment(struct settings *settings, char *const *environment, struct failure *why)
{
    if (!environment)
        return true;
    if (!getcwd(settings->filter_directory, sizeof settings->filter_directory))
        settings->filter_directory[0] = '\0';

    const char *file = environment_get(environment, "VT_CONFIG");
    struct failure reason;
    bool sound = true;
    if (file && *file) {
        if (vt_read_file("", file, apply_directive, settings, &reason))
            snprintf(settings->vt_config, sizeof settings->vt_config, "%s", file);
        else
            sound = fail(why, "VT_CONFIG: %s", reason.text);
    }

    char name[SETTING_NAME_SIZE];
    settings->vt_variables[0] = '\0';
    for (const struct vt_directive *directive = vt_directives; directive->name; directive++)
        for (char *const *entry = environment; *entry; entry++)
            if (directive_name(*entry, name) && same_key(name, directive->name) &&
                strchr(*entry, '=')[1])
                sound &= apply_variable(settings, directive, *entry, sound ? why : NULL);
    note_misspelt(settings, environment);
    return sound;
}

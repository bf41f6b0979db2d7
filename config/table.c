#include "config/table.h"

#include "config/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const struct setting setting_table[SETTING_COUNT] = {
#define SETTING(field, name, kind, fallback, flags, check, help)                                   \
    {name,                                                                                         \
     fallback,                                                                                     \
     help,                                                                                         \
     KIND_##kind,                                                                                  \
     flags,                                                                                        \
     offsetof(struct settings, field),                                                             \
     sizeof(((struct settings *)0)->field),                                                        \
     check},
#include "config/table.inc"
#undef SETTING
};

/* As the letter stands in a variable's name. Not toupper, which follows the program's locale. */
static char variable_letter(char letter)
{
    if (letter >= 'a' && letter <= 'z')
        return (char)(letter - 'a' + 'A');
    return (char)(letter == '-' ? '_' : letter);
}

bool same_key(const char *a, const char *b)
{
    for (; variable_letter(*a) == variable_letter(*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

const struct setting *setting_find(const char *name)
{
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (same_key(setting_table[i].name, name))
            return &setting_table[i];
    return NULL;
}

static bool parse_value(enum setting_kind kind, const char *text, void *value, struct failure *why)
{
    switch (kind) {
    case KIND_FLAG:
        return parse_flag(text, value, why);
    case KIND_COUNT:
        return parse_count(text, value, why);
    case KIND_SIZE:
        return parse_size(text, value, why);
    case KIND_DURATION:
        return parse_duration(text, value, why);
    case KIND_MODES:
        return parse_modes(text, value, why);
    default:
        if (strlen(text) >= SETTING_TEXT_SIZE)
            return fail(why, "expected at most %d characters", SETTING_TEXT_SIZE - 1);
        list_next(&text, "", value, SETTING_TEXT_SIZE);
        return true;
    }
}

bool setting_parse(const struct setting *setting, struct settings *settings, const char *text,
                   struct failure *why)
{
    _Alignas(uint64_t) char value[SETTING_TEXT_SIZE] = "";
    if (!parse_value(setting->kind, text, value, why))
        return false;
    bool is_text = setting->size == SETTING_TEXT_SIZE;
    bool unset = is_text && !value[0];
    if (!unset && !setting->check(is_text ? value : text, why))
        return false;
    memcpy((char *)settings + setting->offset, value, setting->size);
    return true;
}

void setting_format(const struct setting *setting, const struct settings *settings,
                    char text[SETTING_TEXT_SIZE])
{
    const void *value = (const char *)settings + setting->offset;
    switch (setting->kind) {
    case KIND_FLAG:
        snprintf(text, SETTING_TEXT_SIZE, "%s", *(const bool *)value ? "true" : "false");
        break;
    case KIND_COUNT:
        snprintf(text, SETTING_TEXT_SIZE, "%" PRIu64, *(const uint64_t *)value);
        break;
    case KIND_SIZE:
        format_exact_size(*(const uint64_t *)value, text);
        break;
    case KIND_DURATION:
        format_exact_duration(*(const int64_t *)value, text);
        break;
    case KIND_MODES:
        format_modes(*(const unsigned *)value, text);
        break;
    default:
        snprintf(text, SETTING_TEXT_SIZE, "%s", (const char *)value);
    }
}

void setting_variable(const struct setting *setting, char name[SETTING_NAME_SIZE])
{
    snprintf(name, SETTING_NAME_SIZE, "ITAC_%s", setting->name);
    for (char *at = name; *at; at++)
        *at = variable_letter(*at);
}

void setting_slurm_option(const struct setting *setting, char name[SETTING_NAME_SIZE])
{
    snprintf(name, SETTING_NAME_SIZE, "--itac-%s",
             setting == &setting_table[SETTING_modes] ? "trace" : setting->name);
}

const char *setting_placeholder(const struct setting *setting)
{
    static const char *const by_kind[] = {
        [KIND_FLAG] = "BOOL",  [KIND_COUNT] = "N",   [KIND_SIZE] = "SIZE", [KIND_DURATION] = "TIME",
        [KIND_MODES] = "MODE", [KIND_TEXT] = "TEXT", [KIND_PATH] = "PATH", [KIND_LIST] = "LIST",
    };
    return by_kind[setting->kind];
}

const char *setting_variable_text(const struct setting *setting, char *const *environment)
{
    char name[SETTING_NAME_SIZE];
    setting_variable(setting, name);
    const char *text = environment_get(environment, name);
    if (!text || (setting->flags & (SITE_ONLY | INTERNAL)))
        return NULL;
    return text[0] || setting->size == SETTING_TEXT_SIZE ? text : NULL;
}

bool setting_apply_variable(const struct setting *setting, struct settings *settings,
                            char *const *environment, struct failure *why)
{
    char name[SETTING_NAME_SIZE];
    struct failure reason;
    const char *text = setting_variable_text(setting, environment);
    if (!text || setting_parse(setting, settings, text, &reason))
        return true;
    setting_variable(setting, name);
    return fail(why, "%s=%.80s: %s", name, text, reason.text);
}

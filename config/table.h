/* The table of settings as data, for loaders, option parsers and help. */
#pragma once

#include "config/settings.h"

enum setting_kind {
    KIND_FLAG,
    KIND_COUNT,
    KIND_SIZE,
    KIND_DURATION,
    KIND_MODES,
    KIND_TEXT,
    KIND_PATH,
    KIND_LIST,
};

enum setting_flag {
    ON_COMMAND_LINE = 1 << 0,
    SITE_ONLY = 1 << 1,    /* only the site file can set it */
    LIMITABLE = 1 << 2,    /* a count, size or duration that the site can cap */
    NOT_IN_FILES = 1 << 3, /* it chooses among the files */
    INTERNAL = 1 << 4,     /* filled in by our own code; users never see it */
};

typedef bool setting_check(const char *text, struct failure *why);

#define SETTING(field, name, kind, fallback, flags, check, help) setting_check check;
#include "config/table.inc"
#undef SETTING

enum setting_index {
#define SETTING(field, name, kind, fallback, flags, check, help) SETTING_##field,
#include "config/table.inc"
#undef SETTING
    SETTING_COUNT
};

struct setting {
    const char *name, *fallback, *help;
    enum setting_kind kind;
    unsigned flags;
    size_t offset, size; /* of its field */
    setting_check *check;
};

extern const struct setting setting_table[SETTING_COUNT];

enum { SETTING_NAME_SIZE = 64 };

/* Letter case, and _ for -, make no difference. */
bool same_key(const char *a, const char *b);

/* NULL if there is none. */
const struct setting *setting_find(const char *name);

/* On failure the old value stays, and `why` says what is allowed without naming the setting. */
bool setting_parse(const struct setting *setting, struct settings *settings, const char *text,
                   struct failure *why);

/* Gives text that setting_parse reads back as the same value. */
void setting_format(const struct setting *setting, const struct settings *settings,
                    char text[SETTING_TEXT_SIZE]);

/* ITAC_MAX_SIZE for max-size. */
void setting_variable(const struct setting *setting, char name[SETTING_NAME_SIZE]);

/* --itac-max-size for max-size. */
void setting_slurm_option(const struct setting *setting, char name[SETTING_NAME_SIZE]);

/* What stands for the value in help, such as SIZE. */
const char *setting_placeholder(const struct setting *setting);

/* The value of the setting's ITAC_* variable, or NULL if it is unset or users may not set it. An
 * empty value unsets a text, and counts as absent for other kinds. */
const char *setting_variable_text(const struct setting *setting, char *const *environment);

/* Applies that value, if there is one. */
bool setting_apply_variable(const struct setting *setting, struct settings *settings,
                            char *const *environment, struct failure *why);

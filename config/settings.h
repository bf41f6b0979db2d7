/* The one table of settings. Each row of config/table/AREA.def,
 *
 *     SETTING(field, "name", KIND, "default", flags, check, "Help.")
 *
 * gives a field of `struct settings`, the YAML key `name`, the variable ITAC_NAME, a line in the
 * reference and, with ON_COMMAND_LINE, the options `srun --itac-name` and `itac run --name`.
 * `check` is any_value, or a function in config/ that refuses a well-formed but unusable text.
 *
 * Nothing here exits, and all but settings_load needs only libc. */
#pragma once

#include "common/basics.h"
#include "common/failure.h"

enum mode {
    MODE_TRACE = 1 << 0,
    MODE_PROFILE = 1 << 1, /* never together with MODE_TRACE */
    MODE_HOTSPOTS = 1 << 2,
    MODE_LOCKS = 1 << 3,
    MODE_CHECK = 1 << 4,
};

enum { SETTING_TEXT_SIZE = 4096 };

/* The kinds, and the field that each gives. Texts are "" when unset. */
#define FIELD_FLAG(field) bool field
#define FIELD_COUNT(field) uint64_t field
#define FIELD_SIZE(field) uint64_t field    /* bytes */
#define FIELD_DURATION(field) int64_t field /* nanoseconds */
#define FIELD_MODES(field) unsigned field   /* of enum mode; 0 is off */
#define FIELD_TEXT(field) char field[SETTING_TEXT_SIZE]
#define FIELD_PATH(field) char field[SETTING_TEXT_SIZE]
#define FIELD_LIST(field) char field[SETTING_TEXT_SIZE] /* comma-separated; a YAML list too */

/* Flat, so that it can be copied into shared memory. */
struct settings {
#define SETTING(field, name, kind, fallback, flags, check, help) FIELD_##kind(field);
#include "config/table.inc"
#undef SETTING
};

void settings_defaults(struct settings *settings);

/* Applies VT_* and then ITAC_*. A bad value keeps the earlier one; the first is reported. May
 * open the file that VT_CONFIG names, so root must not call it for a user. */
bool settings_apply_environment(struct settings *settings, char *const *environment,
                                struct failure *why);

/* All layers: built-in, site file, user file, environment; then the site's limits. Always leaves
 * usable settings, and reports the first fault. As the user only. In the library itac_config. */
bool settings_load(struct settings *settings, char *const *environment, struct failure *why);

/* Whether settings_load looks at this entry of an environment. */
bool settings_reads_variable(const char *name_equals_value);

/* Whether the site keeps `program`, a name or a path, from being traced. */
bool settings_exclude_program(const struct settings *settings, const char *program);

/* Sets one value from text, as a user would write it. On failure the old value stays. */
bool settings_set(struct settings *settings, const char *name, const char *text,
                  struct failure *why);

/* NULL if `environment` lacks the variable. */
const char *environment_get(char *const *environment, const char *name);

/* How the values in force come about. In order: built-in; the site's file, then its overrides by
 * partition, account and user; the user's file; --itac-config; presets; VT_*; ITAC_*, which also
 * carries the command line; and last the site's limits. */
#pragma once

#include "config/layers/yaml_file.h"
#include "config/table.h"

#include <limits.h>

/* Names the site's file in place of the installed one. The plugin sets it from plugstack.conf. */
#define SITE_FILE_VARIABLE "ITAC_SITE_CONFIG"
/* Set if only the site's every-job asked for this run, whose mode then holds. */
#define UNASKED_VARIABLE "ITAC_UNASKED"

enum { ORIGIN_SIZE = 320 };

struct layer {
    struct settings settings;
    char origins[SETTING_COUNT][ORIGIN_SIZE]; /* such as FILE:LINE; "" if never set */
};

struct resolved {
    struct layer values, limits;
    char preset_names[512]; /* for messages; filled in once a preset has been looked for */
    char unknown_preset[128];
};

/* The file that this installation reads, unless SITE_FILE_VARIABLE says otherwise. */
void site_file_path(char *const *environment, char path[PATH_MAX]);

/* False if the environment names no home. */
bool user_file_path(char *const *environment, char path[PATH_MAX]);

/* Every layer, for the calling user. A faulty value is skipped, and a file that is not YAML. */
void layers_resolve(struct resolved *resolved, char *const *environment, struct faults *faults);

/* The site's layers alone, for any user. Opens no file but `site_file`, so root may call it. */
void layers_resolve_site(struct resolved *resolved, const char *site_file, uid_t uid,
                         char *const *environment, struct faults *faults);

/* Finds every fault in a file, also in parts that do not apply to the caller. */
void layers_check_file(const char *path, bool is_site, struct faults *faults);

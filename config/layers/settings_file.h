/* What a file of settings means. Internal to the layers. */
#pragma once

#include "config/layers/layers.h"

/* Whose overrides apply. A NULL matches none. */
struct audience {
    const char *partition, *account;
    uid_t uid;
};

/* In the order in which they apply. */
enum section { LIMITS, PARTITIONS, ACCOUNTS, USERS, PRESETS, SECTION_COUNT };

struct settings_file {
    struct yaml_file yaml;
    bool is_site;
    yaml_node_t *sections[SECTION_COUNT]; /* found by settings_file_apply */
};

/* Applies the file's own values, and in a site file the audience's overrides and the limits. With
 * no audience it checks every override and preset instead, and the result means nothing. */
void settings_file_apply(struct settings_file *file, const struct audience *audience,
                         struct resolved *resolved);

/* Applies the preset, if the file has it. Adds the names of all its presets to `resolved`. */
bool settings_file_apply_preset(struct settings_file *file, const char *name,
                                struct resolved *resolved);

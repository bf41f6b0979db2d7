#include "config/layers/settings_file.h"

#include "config/values.h"
#include "config/wording.h"

#include <pwd.h>
#include <string.h>

static const char *const section_names[SECTION_COUNT] = {"limits", "partitions", "accounts",
                                                         "users", "presets"};

enum place { AT_TOP, IN_OVERRIDE, IN_PRESET, IN_LIMITS };

/* One mapping of settings, as it is being read. */
struct block {
    struct settings_file *file;
    struct resolved *resolved;
    enum place place;
    const yaml_node_t *given[SETTING_COUNT];
    yaml_node_t *sections[SECTION_COUNT];
};

/* A mapping of names to blocks, such as `users`. */
struct choice {
    struct settings_file *file;
    struct resolved *resolved;
    enum place place;
    const char *wanted; /* NULL for all */
    bool found;
};

/* Why the key cannot stand in this block, or NULL. */
static const char *setting_objection(const struct block *block, const struct setting *setting)
{
    if (block->place == IN_LIMITS)
        return setting->flags & LIMITABLE ? NULL : "cannot be limited";
    if (setting->flags & (NOT_IN_FILES | INTERNAL))
        return "cannot be set in a file";
    if ((setting->flags & SITE_ONLY) && !block->file->is_site)
        return "can only be set in the site's file";
    if ((setting->flags & SITE_ONLY) && block->place == IN_PRESET)
        return "cannot be set in a preset";
    return NULL;
}

static const char *section_objection(const struct block *block, enum section section)
{
    if (section != PRESETS && !block->file->is_site)
        return "can only be set in the site's file";
    if (block->place == AT_TOP || (section == LIMITS && block->place == IN_OVERRIDE))
        return NULL;
    return "cannot be nested here; check its indentation";
}

static const char *nearest_key(const struct block *block, const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (!setting_objection(block, &setting_table[i]))
            nearest_consider(&nearest, setting_table[i].name);
    for (enum section section = 0; section < SECTION_COUNT; section++)
        if (!section_objection(block, section))
            nearest_consider(&nearest, section_names[section]);
    return nearest.best;
}

static void read_setting(struct block *block, const struct setting *setting,
                         const struct yaml_entry *entry)
{
    size_t index = (size_t)(setting - setting_table);
    struct layer *layer =
        block->place == IN_LIMITS ? &block->resolved->limits : &block->resolved->values;
    const yaml_node_t *earlier = block->given[index];
    /* Exact repeats are YAML's own business; these are two spellings of one key. */
    if (earlier && strcmp((const char *)earlier->data.scalar.value, entry->name) != 0)
        yaml_file_fault(entry->file, entry->key, "'%s' is already given on line %zu", entry->name,
                        earlier->start_mark.line + 1);
    block->given[index] = entry->key;

    char text[SETTING_TEXT_SIZE];
    struct failure why;
    if (!yaml_entry_text(entry, setting->kind == KIND_LIST || setting->kind == KIND_MODES, text))
        return;
    if (!text[0] && setting->size != SETTING_TEXT_SIZE)
        return;
    if (setting_parse(setting, &layer->settings, text, &why))
        snprintf(layer->origins[index], ORIGIN_SIZE, "%s:%zu", entry->file->path,
                 entry->key->start_mark.line + 1);
    else
        yaml_file_fault(entry->file, entry->value, "%s: '%.80s': %s", setting->name, text,
                        why.text);
}

static void read_entry(const struct yaml_entry *entry, void *context)
{
    struct block *block = context;
    const struct setting *setting = setting_find(entry->name);
    enum section section = 0;
    while (section < SECTION_COUNT && !same_key(section_names[section], entry->name))
        section++;
    if (!setting && section == SECTION_COUNT) {
        yaml_entry_unknown(entry, nearest_key(block, entry->name));
        return;
    }
    const char *objection =
        setting ? setting_objection(block, setting) : section_objection(block, section);
    if (objection)
        yaml_file_fault(entry->file, entry->key, "'%s' %s", entry->name, objection);
    else if (setting)
        read_setting(block, setting, entry);
    else
        block->sections[section] = entry->value;
}

static void read_block(struct block *block, yaml_node_t *node)
{
    struct block limits = {.file = block->file, .resolved = block->resolved, .place = IN_LIMITS};
    yaml_file_visit(&block->file->yaml, node, read_entry, block);
    yaml_file_visit(&block->file->yaml, block->sections[LIMITS], read_entry, &limits);
}

/* A key can name several, as in `debug, short:`. */
static bool key_names(const char *key, const char *wanted, enum place place)
{
    for (char name[256]; list_next(&key, ",", name, sizeof name);)
        if (place == IN_PRESET ? same_key(name, wanted) : strcmp(name, wanted) == 0)
            return true;
    return false;
}

static void read_if_chosen(const struct yaml_entry *entry, void *context)
{
    struct choice *choice = context;
    struct block block = {
        .file = choice->file, .resolved = choice->resolved, .place = choice->place};
    if (choice->place == IN_PRESET && is_mode_name(entry->name)) {
        yaml_file_fault(entry->file, entry->key, "a preset cannot have the name of a mode");
        return;
    }
    if (choice->place == IN_PRESET) {
        char *names = choice->resolved->preset_names;
        size_t length = strlen(names);
        if (!key_names(names, entry->name, IN_PRESET))
            snprintf(names + length, sizeof choice->resolved->preset_names - length, "%s%s",
                     length ? ", " : "", entry->name);
    }
    if (!choice->wanted || key_names(entry->name, choice->wanted, choice->place)) {
        choice->found = true;
        read_block(&block, entry->value);
    }
}

static bool read_chosen(struct settings_file *file, enum section section, const char *wanted,
                        struct resolved *resolved)
{
    struct choice choice = {file, resolved, section == PRESETS ? IN_PRESET : IN_OVERRIDE, wanted,
                            false};
    yaml_file_visit(&file->yaml, file->sections[section], read_if_chosen, &choice);
    return choice.found;
}

void settings_file_apply(struct settings_file *file, const struct audience *audience,
                         struct resolved *resolved)
{
    struct block top = {.file = file, .resolved = resolved, .place = AT_TOP};
    read_block(&top, yaml_document_get_root_node(&file->yaml.document));
    memcpy(file->sections, top.sections, sizeof top.sections);
    if (!audience) {
        for (enum section section = PARTITIONS; section < SECTION_COUNT; section++)
            read_chosen(file, section, NULL, resolved);
        return;
    }

    /* Looking a user up can mean a trip to a directory server. */
    struct passwd entry, *user = NULL;
    char strings[4096];
    if (file->sections[USERS])
        getpwuid_r(audience->uid, &entry, strings, sizeof strings, &user);
    const char *wanted[SECTION_COUNT] = {[PARTITIONS] = audience->partition,
                                         [ACCOUNTS] = audience->account,
                                         [USERS] = user ? user->pw_name : NULL};
    for (enum section section = PARTITIONS; section <= USERS; section++)
        if (wanted[section])
            read_chosen(file, section, wanted[section], resolved);
}

bool settings_file_apply_preset(struct settings_file *file, const char *name,
                                struct resolved *resolved)
{
    return read_chosen(file, PRESETS, name, resolved);
}

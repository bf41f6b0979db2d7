/* Reads a YAML file of keys and values, and reports each fault with its line and column. */
#pragma once

#include "config/settings.h"

#include <yaml.h>

/* Where faults go. All zero only counts them and keeps the first. */
struct faults {
    void (*report)(const char *line);
    int count;
    struct failure first;
};

void faults_add(struct faults *faults, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct yaml_file {
    const char *path;
    struct faults *faults;
    yaml_document_t document;
    int entries_left; /* aliases can make a small file endless */
};

/* False, with a fault, if the file cannot be read or is not one YAML document. */
bool yaml_file_open(struct yaml_file *file, const char *path, struct faults *faults);
void yaml_file_close(struct yaml_file *file);

void yaml_file_fault(struct yaml_file *file, const yaml_node_t *node, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

struct yaml_entry {
    struct yaml_file *file;
    const char *name;
    yaml_node_t *key, *value;
};

typedef void yaml_visitor(const struct yaml_entry *entry, void *context);

/* Visits the entries of a mapping in order, those merged in with `<<` first. An empty value counts
 * as an empty mapping. A key that comes twice is a fault. */
void yaml_file_visit(struct yaml_file *file, yaml_node_t *mapping, yaml_visitor *visit,
                     void *context);

/* The value as text: "" if it is empty, and a list's items with commas between them. */
bool yaml_entry_text(const struct yaml_entry *entry, bool may_be_list,
                     char text[SETTING_TEXT_SIZE]);

void yaml_entry_unknown(const struct yaml_entry *entry, const char *nearest_valid_key);

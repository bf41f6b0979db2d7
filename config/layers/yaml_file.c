#include "config/layers/yaml_file.h"

#include "common/files.h"
#include "config/wording.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_FILE_MIB = 1, MAX_ENTRIES = 200000, MAX_NESTING = 16 };

void faults_add(struct faults *faults, const char *format, ...)
{
    struct failure fault;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.text, sizeof fault.text, format, arguments);
    va_end(arguments);
    make_printable(fault.text);
    if (!faults->count++)
        faults->first = fault;
    if (faults->report)
        faults->report(fault.text);
}

static bool fault_at(struct yaml_file *file, yaml_mark_t mark, const char *text, const char *hint)
{
    faults_add(file->faults, "%s:%zu:%zu: %s%s", file->path, mark.line + 1, mark.column + 1, text,
               hint);
    return false;
}

void yaml_file_fault(struct yaml_file *file, const yaml_node_t *node, const char *format, ...)
{
    struct failure fault;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.text, sizeof fault.text, format, arguments);
    va_end(arguments);
    fault_at(file, node->start_mark, fault.text, "");
}

static bool syntax_fault(struct yaml_file *file, const yaml_parser_t *parser)
{
    const char *problem = parser->problem ? parser->problem : "out of memory", *hint = "";
    if (parser->error == YAML_READER_ERROR) {
        faults_add(file->faults, "%s: %s at byte %zu; save the file as UTF-8", file->path, problem,
                   parser->problem_offset);
        return false;
    }
    if (strstr(problem, "cannot start any token"))
        hint = "; indent with spaces, not tabs, and quote a value that starts with @ or %";
    else if (strstr(problem, "alias") || (parser->context && strstr(parser->context, "alias")))
        hint = "; quote a value that starts with *";
    return fault_at(file, parser->problem_mark, problem, hint);
}

static const char *scalar_text(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool is_empty(const yaml_node_t *node)
{
    const char *text = node ? scalar_text(node) : NULL;
    return !node || (text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                     (!text[0] || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0));
}

/* libyaml's time grows with the square of the nesting, so look at that before loading. */
static bool check_nesting(struct yaml_file *file, yaml_parser_t *parser)
{
    int depth = 0;
    for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return syntax_fault(file, parser);
        type = event.type;
        yaml_mark_t mark = event.start_mark;
        yaml_event_delete(&event);
        depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        if (depth > MAX_NESTING)
            return fault_at(file, mark, "nested too deeply", "");
    }
    return true;
}

static bool load_only_document(struct yaml_file *file, yaml_parser_t *parser)
{
    for (;;) {
        yaml_document_t next;
        if (!yaml_parser_load(parser, &next))
            return syntax_fault(file, parser);
        yaml_node_t *root = yaml_document_get_root_node(&next);
        bool last = !root, empty = is_empty(root);
        if (!empty && !yaml_document_get_root_node(&file->document)) {
            file->document = next;
            continue;
        }
        yaml_mark_t start = next.start_mark;
        yaml_document_delete(&next);
        if (!empty)
            return fault_at(file, start, "a second document starts here; remove the ---", "");
        if (last)
            return true;
    }
}

static bool parse_with(bool (*step)(struct yaml_file *, yaml_parser_t *), struct yaml_file *file,
                       const char *data, size_t size)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return syntax_fault(file, &parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)data, size);
    bool sound = step(file, &parser);
    yaml_parser_delete(&parser);
    return sound;
}

bool yaml_file_open(struct yaml_file *file, const char *path, struct faults *faults)
{
    *file = (struct yaml_file){.path = path, .faults = faults, .entries_left = MAX_ENTRIES};
    size_t size;
    char *data = file_read(path, (size_t)MAX_FILE_MIB << 20, &size);
    if (!data) {
        if (errno == EFBIG)
            faults_add(faults, "%s: a file of settings may have at most %d MiB", path,
                       MAX_FILE_MIB);
        else
            faults_add(faults, "%s: %s", path,
                       errno == EINVAL ? "not a regular file" : strerror(errno));
        return false;
    }
    bool sound = parse_with(check_nesting, file, data, size) &&
                 parse_with(load_only_document, file, data, size);
    free(data);
    if (!sound)
        yaml_file_close(file);
    return sound;
}

void yaml_file_close(struct yaml_file *file)
{
    yaml_document_delete(&file->document);
}

static struct yaml_entry entry_of(struct yaml_file *file, const yaml_node_pair_t *pair)
{
    yaml_node_t *key = yaml_document_get_node(&file->document, pair->key);
    return (struct yaml_entry){file, scalar_text(key), key,
                               yaml_document_get_node(&file->document, pair->value)};
}

static int compare_keys(const void *a, const void *b)
{
    const yaml_node_t *left = *(yaml_node_t *const *)a, *right = *(yaml_node_t *const *)b;
    int order = strcmp(scalar_text(left), scalar_text(right));
    return order ? order : COMPARE(left, right);
}

/* Sorts, because a site can have thousands of users. */
static void report_repeated_keys(struct yaml_file *file, const yaml_node_pair_t *pairs,
                                 size_t count)
{
    yaml_node_t **keys = calloc(count + 1, sizeof *keys);
    size_t named = 0;
    if (!keys)
        return;
    for (size_t i = 0; i < count; i++) {
        struct yaml_entry entry = entry_of(file, &pairs[i]);
        if (entry.name)
            keys[named++] = entry.key;
    }
    qsort(keys, named, sizeof *keys, compare_keys);
    for (size_t i = 1; i < named; i++)
        if (strcmp(scalar_text(keys[i - 1]), scalar_text(keys[i])) == 0)
            yaml_file_fault(file, keys[i], "'%.80s' is already given on line %zu",
                            scalar_text(keys[i]), keys[i - 1]->start_mark.line + 1);
    free(keys);
}

static bool spend(struct yaml_file *file, const yaml_node_t *node, ptrdiff_t entries, int depth)
{
    if (file->entries_left < 0)
        return false;
    file->entries_left = depth > MAX_NESTING ? -1 : file->entries_left - (int)entries - 1;
    if (file->entries_left < 0)
        yaml_file_fault(file, node, "there are too many entries, or an alias refers to itself");
    return file->entries_left >= 0;
}

static void visit_merged(struct yaml_file *file, yaml_node_t *node, yaml_visitor *visit,
                         void *context, int depth)
{
    if (is_empty(node))
        return;
    if (depth && node->type == YAML_SEQUENCE_NODE) {
        /* In a list of merges the first wins, so it comes last. */
        for (yaml_node_item_t *item = node->data.sequence.items.top;
             item > node->data.sequence.items.start && spend(file, node, 0, depth); item--)
            visit_merged(file, yaml_document_get_node(&file->document, item[-1]), visit, context,
                         depth + 1);
        return;
    }
    if (node->type != YAML_MAPPING_NODE) {
        yaml_file_fault(file, node, "expected lines of 'key: value', with a space after the colon");
        return;
    }
    yaml_node_pair_t *pairs = node->data.mapping.pairs.start, *end = node->data.mapping.pairs.top;
    if (!spend(file, node, end - pairs, depth))
        return;
    report_repeated_keys(file, pairs, (size_t)(end - pairs));
    for (yaml_node_pair_t *pair = pairs; pair < end; pair++) {
        struct yaml_entry entry = entry_of(file, pair);
        if (entry.name && strcmp(entry.name, "<<") == 0)
            visit_merged(file, entry.value, visit, context, depth + 1);
    }
    for (yaml_node_pair_t *pair = pairs; pair < end; pair++) {
        struct yaml_entry entry = entry_of(file, pair);
        if (!entry.name)
            yaml_file_fault(file, entry.key, "expected a plain word as the key");
        else if (strcmp(entry.name, "<<") != 0)
            visit(&entry, context);
    }
}

void yaml_file_visit(struct yaml_file *file, yaml_node_t *mapping, yaml_visitor *visit,
                     void *context)
{
    visit_merged(file, mapping, visit, context, 0);
}

static bool append_scalar(const struct yaml_entry *entry, const yaml_node_t *node, char *text)
{
    const char *item = is_empty(node) ? "" : scalar_text(node), *problem = NULL;
    size_t length = strlen(text), room = SETTING_TEXT_SIZE - length;
    if (!item)
        problem = "expected a single value";
    else if (!is_empty(node) && strlen(item) != node->data.scalar.length)
        problem = "the value has a NUL character";
    else if ((size_t)snprintf(text + length, room, "%s%s", length ? "," : "", item) >= room)
        problem = "expected at most 4095 characters";
    if (problem)
        yaml_file_fault(entry->file, node, "%.80s: %s", entry->name, problem);
    return !problem;
}

bool yaml_entry_text(const struct yaml_entry *entry, bool may_be_list, char text[SETTING_TEXT_SIZE])
{
    const yaml_node_t *value = entry->value;
    text[0] = '\0';
    if (!may_be_list || value->type != YAML_SEQUENCE_NODE)
        return append_scalar(entry, value, text);
    for (yaml_node_item_t *item = value->data.sequence.items.start;
         item < value->data.sequence.items.top; item++)
        if (!spend(entry->file, value, 0, 0) ||
            !append_scalar(entry, yaml_document_get_node(&entry->file->document, *item), text))
            return false;
    return true;
}

void yaml_entry_unknown(const struct yaml_entry *entry, const char *nearest_valid_key)
{
    yaml_file_fault(entry->file, entry->key, "unknown key '%.80s'; the nearest valid one is '%s'",
                    entry->name, nearest_valid_key);
}

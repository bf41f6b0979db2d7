#include "summarizer/report/symbols.h"

#include "common/files.h"
#include "common/map.h"
#include "summarizer/report/binary.h"
#include "summarizer/report/source.h"
#include "summarizer/report/units.h"

#include <inttypes.h>
#include <jansson.h>
#include <pthread.h>

/* {"modules": {"BUILD-ID PATH": {"OFFSET": [[function, file, line], ...]}},
 *  "sources": {"PATH": {"LINE": text}}}
 * The same tree is the cache in memory, and owns every string that is handed out. */
#define STORE_NAME "symbols.json"

enum {
    STORE_SIZE_LIMIT = 1 << 30,
    EXCERPT_MARGIN = 2,
    FUNCTION_NAME_LIMIT = 120,
    FILE_CLOCK_SLACK_SECONDS = 2,
};

struct module {
    char *path, *build_id;
    json_t *stored;
    struct binary *binary;
    bool tried;
    struct map frames; /* offset -> index in symbols.frames, plus 1 */
};

struct frames {
    struct location *items;
    size_t count;
};

struct symbols {
    const struct trace *trace;
    time_t ran_at;
    pthread_mutex_t lock;
    json_t *store;
    bool has_news;
    ARRAY(struct module) modules;
    ARRAY(struct frames) frames;
    ARRAY(struct source *) sources; /* NULL for one that cannot be read */
    struct map module_of_key, source_of_path;
    ARRAY(char *) made_names;
    struct map name_of_site;
};

static json_t *object_within(json_t *parent, const char *key)
{
    char *printable = text_printable(key);
    json_t *object = json_object_get(parent, printable);
    if (!json_is_object(object)) {
        object = json_object();
        json_object_set_new(parent, printable, object);
    }
    free(printable);
    return object;
}

/* Takes over `text`, which may be NULL. */
static json_t *string_from(char *text)
{
    char *printable = text_printable(text ? text : "");
    json_t *string = json_string(printable);
    free(printable);
    free(text);
    return string;
}

static const char *text_at(const json_t *array, size_t index)
{
    const char *text = json_string_value(json_array_get(array, index));
    return text ? text : "";
}

struct symbols *symbols_open(const struct trace *trace)
{
    struct symbols *symbols = allocate(1, sizeof *symbols);
    symbols->trace = trace;
    pthread_mutex_init(&symbols->lock, NULL);
    /* An imported or synthetic trace may count from 0, which dates nothing. */
    time_t start = trace->start_realtime_ns / NS_PER_SECOND;
    symbols->ran_at = (start > 1000000000 ? start : time(NULL)) + FILE_CLOCK_SLACK_SECONDS;

    char path[PATH_MAX];
    size_t size;
    char *text =
        path_join(path, trace->path, STORE_NAME) ? file_read(path, STORE_SIZE_LIMIT, &size) : NULL;
    symbols->store = text ? json_loadb(text, size, 0, NULL) : NULL;
    free(text);
    if (!json_is_object(symbols->store)) {
        json_decref(symbols->store);
        symbols->store = json_object();
    }
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    ARRAY_EACH (module, symbols->modules) {
        free(module->path);
        free(module->build_id);
        binary_close(module->binary);
        map_free(&module->frames);
    }
    ARRAY_EACH (frames, symbols->frames)
        free(frames->items);
    ARRAY_EACH (source, symbols->sources)
        source_free(*source);
    ARRAY_EACH (name, symbols->made_names)
        free(*name);
    ARRAY_FREE(symbols->modules);
    ARRAY_FREE(symbols->frames);
    ARRAY_FREE(symbols->sources);
    ARRAY_FREE(symbols->made_names);
    map_free(&symbols->module_of_key);
    map_free(&symbols->source_of_path);
    map_free(&symbols->name_of_site);
    json_decref(symbols->store);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols);
}

static struct module *find_module(struct symbols *symbols, const char *path, const char *build_id)
{
    uint64_t key = hash_text(hash_text(0, path), build_id);
    uint64_t known = map_get(&symbols->module_of_key, key);
    if (known)
        return &symbols->modules.items[known - 1];
    struct module *module = ARRAY_ADD(symbols->modules);
    map_put(&symbols->module_of_key, key, symbols->modules.count);
    module->path = format_text("%s", path);
    module->build_id = format_text("%s", build_id);
    char *name = format_text("%s %s", build_id, path);
    module->stored = object_within(object_within(symbols->store, "modules"), name);
    free(name);
    return module;
}

/* NULL if the module cannot be read. That is not stored: another machine may have it. */
static const json_t *stored_frames(struct symbols *symbols, struct module *module, uint64_t offset)
{
    char key[20];
    snprintf(key, sizeof key, "%" PRIx64, offset);
    json_t *stored = json_object_get(module->stored, key);
    if (stored)
        return stored;
    if (!module->tried)
        module->binary = binary_open(module->path, module->build_id, symbols->ran_at);
    module->tried = true;
    if (!module->binary)
        return NULL;

    struct binary_frame frames[INLINE_DEPTH_LIMIT];
    size_t count = binary_frames(module->binary, offset, frames);
    stored = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(stored,
                              json_pack("[ooI]", string_from(frames[i].function),
                                        string_from(frames[i].file), (json_int_t)frames[i].line));
    json_object_set_new(module->stored, key, stored);
    symbols->has_news = true;
    return stored;
}

size_t symbols_frames(struct symbols *symbols, const char *path, const char *build_id,
                      uint64_t offset, const struct location **result)
{
    pthread_mutex_lock(&symbols->lock);
    struct module *module = find_module(symbols, path, build_id);
    if (!map_get(&module->frames, offset)) {
        const json_t *stored = stored_frames(symbols, module, offset);
        struct frames *made = ARRAY_ADD(symbols->frames);
        made->count = MAX(json_array_size(stored), 1);
        made->items = allocate(made->count, sizeof *made->items);
        for (size_t i = 0; i < made->count; i++) {
            const json_t *frame = json_array_get(stored, i);
            uint32_t line = (uint32_t)json_integer_value(json_array_get(frame, 2));
            made->items[i] =
                (struct location){text_at(frame, 0), text_at(frame, 1), line, module->path, offset};
        }
        map_put(&module->frames, offset, symbols->frames.count);
    }
    struct frames frames = symbols->frames.items[map_get(&module->frames, offset) - 1];
    pthread_mutex_unlock(&symbols->lock);
    *result = frames.items;
    return frames.count;
}

bool symbols_module_changed(struct symbols *symbols, const char *path)
{
    bool changed = false;
    pthread_mutex_lock(&symbols->lock);
    ARRAY_EACH (module, symbols->modules)
        changed |= module->tried && !module->binary && !strcmp(module->path, path);
    pthread_mutex_unlock(&symbols->lock);
    return changed;
}

static bool contains_any(const char *text, const char *const *pieces)
{
    while (*pieces && !strstr(text, *pieces))
        pieces++;
    return *pieces;
}

bool is_system_header(const char *file)
{
    static const char *const pieces[] = {
        "/usr/include/", "/include/c++/", "/boost/mpi/", "/mpicxx.h",
        "/mpi/cxx/",     "/include/VT.h", NULL};
    return contains_any(file, pieces);
}

/* Libraries that call MPI, or the user's code, on the user's behalf. */
static bool is_go_between(const char *module)
{
    static const char *const pieces[] = {
        "/mpi4py/",    "/libpetsc",  "/libboost_mpi", "/libhdf5",    "/libpnetcdf",
        "/libmpi_cxx", "/libmpicxx", "/libpython",    "/bin/python", "/libc.so",
        "/libgomp",    "/libomp",    "/libiomp",      NULL};
    return contains_any(module, pieces);
}

static bool is_unnamed_region(const struct trace_site *site)
{
    return site->function == FUNCTION_REGION && !*site->name;
}

static struct location own_location(struct symbols *symbols, const struct trace_site *site)
{
    if (!site->module) {
        bool names_code = site->function != FUNCTION_REGION && site->function != FUNCTION_COUNTER;
        return (struct location){names_code ? site->name : "", site->file, site->line, "", 0};
    }
    const struct trace_module *module = &symbols->trace->modules.items[site->module];
    const struct location *frames;
    bool is_entry = is_unnamed_region(site);
    size_t count =
        symbols_frames(symbols, module->path, module->build_id, site->offset - !is_entry, &frames);
    size_t chosen = is_entry ? count - 1 : 0;
    while (chosen + 1 < count && is_system_header(frames[chosen].file))
        chosen++;
    return frames[chosen];
}

struct location symbols_site(struct symbols *symbols, uint32_t site)
{
    const struct trace *trace = symbols->trace;
    struct location best = {"", "", 0, "", 0};
    int best_merit = -1;
    for (int depth = 0; site && site < trace->sites.count && depth < INLINE_DEPTH_LIMIT; depth++) {
        struct location location = own_location(symbols, &trace->sites.items[site]);
        int merit = is_go_between(location.module) ? 0 : 1 + (location.line > 0);
        if (merit > best_merit) {
            best = location;
            best_merit = merit;
        }
        site = merit < 2 ? trace->sites.items[site].caller : 0;
    }
    return best;
}

const char *symbols_site_name(struct symbols *symbols, uint32_t index)
{
    if (!index || index >= symbols->trace->sites.count)
        return "unknown";
    const struct trace_site *site = &symbols->trace->sites.items[index];
    if (site->function >= FUNCTION_FIRST_MPI)
        return function_table[site->function].name;
    if (*site->name)
        return site->name;
    struct location location = own_location(symbols, site);
    if (*location.function)
        return location.function;

    pthread_mutex_lock(&symbols->lock);
    if (!map_get(&symbols->name_of_site, index)) {
        *ARRAY_ADD(symbols->made_names) = format_text("%s", location_text(location).text);
        map_put(&symbols->name_of_site, index, symbols->made_names.count);
    }
    const char *name = symbols->made_names.items[map_get(&symbols->name_of_site, index) - 1];
    pthread_mutex_unlock(&symbols->lock);
    return name;
}

static const struct source *find_source(struct symbols *symbols, const char *file)
{
    uint64_t key = hash_text(0, file);
    if (!map_get(&symbols->source_of_path, key)) {
        char *path = *file == '/' || !*symbols->trace->job.directory
                         ? format_text("%s", file)
                         : format_text("%s/%s", symbols->trace->job.directory, file);
        *ARRAY_ADD(symbols->sources) = source_read(path, symbols->ran_at);
        map_put(&symbols->source_of_path, key, symbols->sources.count);
        free(path);
    }
    return symbols->sources.items[map_get(&symbols->source_of_path, key) - 1];
}

const char *symbols_source_line(struct symbols *symbols, const char *file, uint32_t line)
{
    if (!*file)
        return NULL;
    char key[12];
    snprintf(key, sizeof key, "%" PRIu32, line);
    pthread_mutex_lock(&symbols->lock);
    json_t *lines = object_within(object_within(symbols->store, "sources"), file);
    if (!json_object_get(lines, key)) {
        const struct source *source = find_source(symbols, file);
        char *text = source ? source_line(source, line) : NULL;
        if (text) {
            json_object_set_new(lines, key, string_from(text));
            symbols->has_news = true;
        }
    }
    const char *text = json_string_value(json_object_get(lines, key));
    pthread_mutex_unlock(&symbols->lock);
    return text;
}

bool symbols_store(struct symbols *symbols, struct failure *why)
{
    for (uint32_t site = 1; site < symbols->trace->sites.count; site++) {
        struct location location = symbols_site(symbols, site);
        for (int i = -EXCERPT_MARGIN; location.line && i <= EXCERPT_MARGIN; i++)
            symbols_source_line(symbols, location.file, location.line + (uint32_t)i);
    }
    pthread_mutex_lock(&symbols->lock);
    char *text = symbols->has_news ? json_dumps(symbols->store, JSON_COMPACT) : NULL;
    char path[PATH_MAX];
    bool stored = !text || (path_join(path, symbols->trace->path, STORE_NAME) &&
                            file_replace(path, text, strlen(text)));
    if (!stored)
        fail(why, "cannot write %s/" STORE_NAME ": %m", symbols->trace->path);
    symbols->has_news = !stored;
    pthread_mutex_unlock(&symbols->lock);
    free(text);
    return stored;
}

struct location_text location_text(struct location location)
{
    struct location_text place, result;
    if (*location.file && location.line)
        snprintf(place.text, sizeof place.text, "%.200s:%" PRIu32, basename(location.file),
                 location.line);
    else if (*location.module && *location.function)
        snprintf(place.text, sizeof place.text, "%.200s", basename(location.module));
    else if (*location.module)
        snprintf(place.text, sizeof place.text, "%.200s+0x%" PRIx64, basename(location.module),
                 location.offset);
    else
        snprintf(place.text, sizeof place.text, "%.200s",
                 *location.function ? location.function : "unknown code");
    if (!*location.function || !(*location.module || location.line))
        return place;
    snprintf(result.text, sizeof result.text, "%.*s%s (%s)", FUNCTION_NAME_LIMIT, location.function,
             strlen(location.function) > FUNCTION_NAME_LIMIT ? "..." : "", place.text);
    return result;
}

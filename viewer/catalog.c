#include "viewer/catalog.h"

#include "common/files.h"
#include "summarizer/report/units.h"
#include "trace/block.h"
#include "viewer/scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

enum { OPEN_MODELS = 6, MOST_TRACES = 1000, SEARCH_DEPTH = 8, SUMMARY_LIMIT = 1 << 20 };
#define SEARCH_NS (2 * NS_PER_SECOND)

static struct entry *find(const struct catalog *catalog, const char *name)
{
    ARRAY_EACH (entry, catalog->entries)
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

static struct entry *add(struct catalog *catalog, const char *path)
{
    ARRAY_EACH (entry, catalog->entries)
        if (strcmp(entry->path, path) == 0)
            return entry;
    char *name = text_printable(path);
    for (size_t length = strlen(name); length > 1 && name[length - 1] == '/';)
        name[--length] = '\0';
    if (find(catalog, name)) {
        char *numbered = format_text("%s (%zu)", name, catalog->entries.count + 1);
        free(name);
        name = numbered;
    }
    struct entry *entry = ARRAY_ADD(catalog->entries);
    *entry = (struct entry){.name = name, .path = format_text("%s", path)};
    return entry;
}

bool catalog_add(struct catalog *catalog, const char *path, struct failure *why)
{
    return catalog_open(catalog, add(catalog, path)->name, false, why);
}

/* Breadth first, so that a huge tree somewhere cannot hide the traces near the top. */
struct folder {
    char *path;
    unsigned depth;
};
typedef ARRAY(struct folder) folders;

static bool is_folder(DIR *listing, const struct dirent *item)
{
    struct stat status;
    return item->d_type == DT_DIR ||
           (item->d_type == DT_UNKNOWN &&
            fstatat(dirfd(listing), item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(status.st_mode));
}

static void search_folder(struct catalog *catalog, struct folder folder, folders *queue)
{
    DIR *listing = opendir(folder.path);
    if (!listing)
        return;
    for (const struct dirent *item; (item = readdir(listing));) {
        if (item->d_name[0] == '.')
            continue;
        char *path = folder.depth ? format_text("%s/%s", folder.path, item->d_name)
                                  : format_text("%s", item->d_name);
        if (is_folder(listing, item) && folder.depth < SEARCH_DEPTH) {
            *ARRAY_ADD(*queue) = (struct folder){path, folder.depth + 1};
            continue;
        }
        bool is_native = fnmatch("*" TOTALS_SUFFIX, item->d_name, 0) == 0;
        if (is_native || fnmatch("*.otf2", item->d_name, 0) == 0)
            add(catalog, is_native ? folder.path : path);
        free(path);
        if (is_native)
            break;
    }
    closedir(listing);
}

void catalog_search(struct catalog *catalog)
{
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + SEARCH_NS;
    folders queue = {0};
    *ARRAY_ADD(queue) = (struct folder){format_text("."), 0};
    catalog->searched = true;
    catalog->incomplete = false;
    for (size_t next = 0; next < queue.count; next++) {
        catalog->incomplete |=
            catalog->entries.count >= MOST_TRACES || clock_ns(CLOCK_MONOTONIC) > deadline;
        if (!catalog->incomplete)
            search_folder(catalog, queue.items[next], &queue);
        free(queue.items[next].path);
    }
    ARRAY_FREE(queue);
}

static void close_entry(struct entry *entry)
{
    reporter_stop(&entry->whole_run);
    for (int pane = 0; pane < PANES; pane++)
        reporter_stop(&entry->parts[pane]);
    scans_forget(entry->model);
    model_close(entry->model);
    entry->model = NULL;
}

static void make_room(struct catalog *catalog)
{
    struct entry *oldest = NULL;
    size_t open = 0;
    ARRAY_EACH (entry, catalog->entries) {
        open += entry->model != NULL;
        if (entry->model && (!oldest || entry->last_used < oldest->last_used))
            oldest = entry;
    }
    if (oldest && open >= OPEN_MODELS)
        close_entry(oldest);
}

/* Only as many as can be in sight keep what they have read. */
static void shed_idle(struct catalog *catalog)
{
    ARRAY_EACH (entry, catalog->entries) {
        if (!entry->model || !entry->model->outline_bytes)
            continue;
        size_t newer = 0;
        ARRAY_EACH (other, catalog->entries)
            newer += other->model && other->last_used > entry->last_used;
        if (newer >= PANES)
            model_shed(entry->model);
    }
}

static bool was_running(const struct trace *trace)
{
    ARRAY_EACH (node, trace->nodes)
        if (!(node->flags & NODE_FINISHED))
            return true;
    return false;
}

struct entry *catalog_open(struct catalog *catalog, const char *name, bool afresh,
                           struct failure *why)
{
    struct entry *entry = find(catalog, name);
    if (!entry) {
        fail(why, "No trace of that name is on offer");
        return NULL;
    }
    if (entry->model && afresh && was_running(entry->model->trace))
        close_entry(entry);
    if (!entry->model) {
        make_room(catalog);
        entry->model = model_open(entry->path, why);
    }
    entry->last_used = ++catalog->uses;
    shed_idle(catalog);
    return entry->model ? entry : NULL;
}

static json_t *read_job(const char *folder)
{
    char path[PATH_MAX];
    size_t size;
    char *text =
        path_join(path, folder, "summary.json") ? file_read(path, SUMMARY_LIMIT, &size) : NULL;
    json_t *summary = text ? json_loadb(text, size, 0, NULL) : NULL;
    json_t *job = json_incref(json_object_get(summary, "job"));
    json_decref(summary);
    free(text);
    return job ?: json_null();
}

json_t *catalog_describe(const struct catalog *catalog)
{
    json_t *traces = json_array();
    ARRAY_EACH (entry, catalog->entries) {
        struct stat status;
        if (stat(entry->path, &status) == 0)
            json_array_append_new(traces, json_pack("{sssIso}", "name", entry->name, "modified",
                                                    (json_int_t)status.st_mtime, "job",
                                                    read_job(entry->path)));
    }
    return json_pack("{sbsbso}", "given", !catalog->searched, "incomplete", catalog->incomplete,
                     "traces", traces);
}

void catalog_free(struct catalog *catalog)
{
    ARRAY_EACH (entry, catalog->entries) {
        close_entry(entry);
        free(entry->name);
        free(entry->path);
    }
    ARRAY_FREE(catalog->entries);
}

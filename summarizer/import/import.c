#include "summarizer/import/import.h"

#include "config/settings.h"
#include "summarizer/import/archive.h"
#include "summarizer/import/temporary.h"
#include "summarizer/report/open.h"
#include "summarizer/report/report.h"

#include <pthread.h>
#include <sys/stat.h>

struct imported {
    char *anchor, *folder;
    struct stat status; /* of the anchor */
    struct shortfalls shortfalls;
    struct imported *next;
};

static struct imported *_Atomic imports;

static int by_host(const void *a, const void *b, void *context)
{
    const struct archive_process *processes = context;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return strcmp(processes[first].host, processes[second].host) ?: COMPARE(first, second);
}

static int64_t start_of_run(const struct archive *archive, const struct stat *anchor)
{
    if (archive->realtime_ns <= INT64_MAX / 2)
        return (int64_t)archive->realtime_ns;
    uint64_t seconds = archive->length_ticks / archive->ticks_per_second;
    return (anchor->st_mtime - (int64_t)MIN(seconds, INT32_MAX)) * NS_PER_SECOND;
}

static bool build_nodes(struct archive *archive, const struct imported *imported,
                        struct failure *why)
{
    const struct archive_process *processes = archive->processes.items;
    size_t count = archive->processes.count;
    uint32_t *order = allocate(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_host, archive->processes.items);
    const char *program = archive_text(archive, archive->program);
    struct builder_options options = {
        .folder = imported->folder,
        .job = {.run_id = "otf2",
                .command = *program ? program : imported->anchor,
                .modes = MODE_TRACE},
        .ticks_per_unit = 1,
        .clock_offset_ns = start_of_run(archive, &imported->status),
    };
    bool built = count || fail(why, "%s defines no processes", imported->anchor);
    for (size_t at = 0; built && at < count;) {
        options.host = processes[order[at]].host;
        struct builder *builder = builder_create(&options, why);
        for (; builder && at < count && strcmp(processes[order[at]].host, options.host) == 0; at++)
            archive_build_process(archive, order[at], builder);
        built = builder && builder_finish(builder, why);
    }
    free(order);
    if (built && archive->shortfalls.unreadable_processes == count && !archive->saw_events)
        return fail(why,
                    "cannot read the events of %s: the folder of .evt files beside it is "
                    "missing or damaged",
                    imported->anchor);
    return built;
}

static bool build(struct imported *imported, struct failure *why)
{
    struct archive archive;
    bool built = archive_open(&archive, imported->anchor, why);
    if (built) {
        const char *temporary = getenv("TMPDIR");
        char *prefix = format_text("%s/itac-otf2.", temporary && *temporary ? temporary : P_tmpdir);
        built = (imported->folder = temporary_folder(prefix, why));
        free(prefix);
    }
    if (built) {
        archive_survey(&archive);
        built = build_nodes(&archive, imported, why);
    }
    imported->shortfalls = archive.shortfalls;
    archive_close(&archive);
    return built;
}

static const struct imported *find_or_build(const char *anchor, struct failure *why)
{
    struct stat status;
    if (stat(anchor, &status) != 0) {
        fail(why, "cannot open %s: %m", anchor);
        return NULL;
    }
    for (const struct imported *known = imports; known; known = known->next)
        if (known->status.st_dev == status.st_dev && known->status.st_ino == status.st_ino &&
            memcmp(&known->status.st_mtim, &status.st_mtim, sizeof status.st_mtim) == 0)
            return known;
    struct imported *imported = allocate(1, sizeof *imported);
    *imported =
        (struct imported){.anchor = format_text("%s", anchor), .status = status, .next = imports};
    if (build(imported, why)) {
        imports = imported;
        return imported;
    }
    if (imported->folder)
        remove_tree(imported->folder);
    free(imported->folder);
    free(imported->anchor);
    free(imported);
    return NULL;
}

static char *import_otf2(const char *anchor, struct failure *why)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const struct imported *imported = find_or_build(anchor, why);
    pthread_mutex_unlock(&lock);
    return imported ? format_text("%s", imported->folder) : NULL;
}

TRACE_IMPORTER(otf2, .extension = ".otf2", .import = import_otf2)

/* By the folder's own name, which is random, since its path may have been made absolute. */
static const struct imported *imported_into(const char *folder)
{
    for (const struct imported *known = imports; known; known = known->next)
        if (strcmp(basename(known->folder), basename(folder)) == 0)
            return known;
    return NULL;
}

const char *import_origin(const char *folder)
{
    const struct imported *imported = imported_into(folder);
    return imported ? imported->anchor : NULL;
}

static void add_caveats(struct report *report)
{
    const struct imported *imported = imported_into(report->trace->path);
    if (!imported)
        return;
    const struct shortfalls *lacks = &imported->shortfalls;
    if (lacks->unreadable_processes)
        report_add_caveat(report, "The archive's events are missing or damaged for %s.",
                          show_counted(lacks->unreadable_processes, "rank").text);
    if (lacks->unfinished_processes)
        report_add_caveat(report,
                          "The archive ends before MPI_Finalize on %s, so it does not tell how "
                          "the job ended.",
                          show_counted(lacks->unfinished_processes, "rank").text);
    if (lacks->blind_receives)
        report_add_caveat(report,
                          "For %s, the archive does not say which message arrived or when. Waits "
                          "for those messages are not measured.",
                          show_counted((double)lacks->blind_receives, "non-blocking receive").text);
    if (lacks->blind_exchanges)
        report_add_caveat(report,
                          "EZTrace does not record the messages of MPI_Sendrecv (%s), so they are "
                          "not counted.",
                          show_counted((double)lacks->blind_exchanges, "call").text);
    if (lacks->doubtful_ends)
        report_add_caveat(report,
                          "%s could not be paired, because the archive lacks some of their "
                          "partners.",
                          show_counted((double)lacks->doubtful_ends, "call").text);
    if (lacks->unnamed_calls)
        report_add_caveat(report, "%s have no name: a thread can have 65,535 different ones.",
                          show_counted((double)lacks->unnamed_calls, "call").text);
    if (lacks->from_eztrace && report->trace->nodes.count > 1)
        report_add_caveat(report, "EZTrace names no hosts, so each rank is shown as a node.");
    json_t *waits = json_object_get(report->summary, "waits");
    if (!lacks->receives && (lacks->blind_receives || lacks->blind_exchanges)) {
        json_object_set_new(waits, "late_sender", json_null());
        json_object_set_new(waits, "late_receiver", json_null());
    }
}

REPORT_PART(imported, .order = PART_FINDINGS - 1, .add = add_caveats)

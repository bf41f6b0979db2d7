#include "summarizer/report/open.h"

#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static struct importer *importers;

void importer_register(struct importer *importer)
{
    importer->next = importers;
    importers = importer;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, extension);
}

static struct trace *import(const struct importer *importer, const char *path, struct failure *why)
{
    char *folder = importer->import(path, why);
    struct trace *trace = folder ? trace_open(folder, why) : NULL;
    free(folder);
    return trace;
}

/* NULL unless exactly one file in the folder has the extension. */
static char *only_file(const char *folder, const char *extension)
{
    DIR *listing = opendir(folder);
    char *found = NULL;
    size_t count = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (has_extension(entry->d_name, extension) && !count++)
            found = format_text("%s/%s", folder, entry->d_name);
    if (listing)
        closedir(listing);
    if (count == 1)
        return found;
    free(found);
    return NULL;
}

static struct trace *open_folder(const char *path, struct failure *why)
{
    struct trace *trace = trace_open(path, why);
    for (const struct importer *importer = importers; importer && !trace;
         importer = importer->next) {
        char *anchor = only_file(path, importer->extension);
        if (anchor)
            trace = import(importer, anchor, why);
        free(anchor);
    }
    return trace;
}

struct trace *trace_open_argument(const char *path, struct failure *why)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(path, real) || stat(real, &status)) {
        if (errno == ENOENT && !lstat(path, &status))
            fail(why, "%s is a link to a trace that has been moved or deleted", path);
        else
            fail(why, "cannot open %s: %m", path);
        return NULL;
    }
    if (S_ISDIR(status.st_mode))
        return open_folder(real, why);
    for (const struct importer *importer = importers; importer; importer = importer->next)
        if (has_extension(real, importer->extension))
            return import(importer, real, why);

    if (has_extension(real, ".stf") || strcasestr(real, ".stf.")) {
        fail(why,
             "%s is a file in Intel's STF format, which has no public specification and cannot "
             "be read here. Trace the program again with srun --itac-trace or itac run",
             path);
        return NULL;
    }
    struct trace *trace = trace_open(dirname(real), NULL);
    if (!trace)
        fail(why,
             "%s is not a trace: give a folder such as PROGRAM.JOB.STEP.itac, or an .otf2 file",
             path);
    return trace;
}

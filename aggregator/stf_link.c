#include "aggregator/stf_link.h"

#include "common/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool link_path(const struct settings *settings, const char *folder, const char *program,
                      char path[PATH_MAX])
{
    const char *name = settings->stf_name[0] ? settings->stf_name : basename(program);
    const size_t length = strlen(name);
    const char *suffix = strcasestr(settings->stf_format, "single") ? ".single.stf" : ".stf";
    if (length > 4 && strcmp(name + length - 4, ".stf") == 0)
        suffix = "";
    const int parent_length = name[0] == '/' ? 0 : (int)(basename(folder) - folder);
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%.*s%s%s", parent_length, folder, name, suffix) < PATH_MAX;
}

/* A link to a file is the user's own, perhaps to a trace that ITAC wrote. */
static bool is_ours(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISLNK(status.st_mode))
        return false;
    return stat(path, &status) != 0 || S_ISDIR(status.st_mode);
}

/* The target is absolute because ITAC's users' scripts go on to `mv *.stf* results/`. */
bool stf_link_update(const struct settings *settings, const char *folder, const char *program,
                     struct failure *why)
{
    char path[PATH_MAX];
    if (!link_path(settings, folder, program, path))
        return fail(why, "cannot name the link to the trace: %m");
    /* Steps that end together race for the name, and whichever gets it is as new as any. */
    if (is_ours(path))
        unlink(path);
    if (symlink(folder, path) == 0 || (errno == EEXIST && is_ours(path)))
        return true;
    return errno == EEXIST ? fail(why, "%s exists and is left as it is", path)
                           : fail(why, "cannot link %s to the trace: %m", path);
}

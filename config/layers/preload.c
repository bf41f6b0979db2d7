#include "config/layers/preload.h"

#include "common/files.h"
#include "config/table.h"
#include "config/values.h"
#include "config/wording.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COLLECTOR "libVT.so"
#define COLLECTOR_PATH ITAC_SLIB_DIR "/" COLLECTOR
#define SEPARATORS ": "

/* Only those who ask for these modes pay for their wrappers. */
static const struct {
    const char *name;
    unsigned modes;
} companions[] = {{"libVTlocks.so", MODE_LOCKS}, {"libVTomp.so", MODE_LOCKS | MODE_HOTSPOTS}};

static bool is_companion(const char *library)
{
    for (size_t i = 0; i < COUNT_OF(companions); i++)
        if (strcmp(basename(library), companions[i].name) == 0)
            return true;
    return false;
}

static bool is_collector(const char *library)
{
    return strcmp(basename(library), COLLECTOR) == 0;
}

/* These trace by themselves, in a mode that their name chooses. */
static bool is_sibling(const char *library)
{
    const char *name = basename(library);
    return strcmp(name, "libVTfs.so") == 0 || strcmp(name, "libVTim.so") == 0 ||
           strcmp(name, "libVTmc.so") == 0;
}

static bool has_any(const char *value, bool (*matches)(const char *library))
{
    for (char library[PATH_MAX]; value && list_next(&value, SEPARATORS, library, sizeof library);)
        if (matches(library))
            return true;
    return false;
}

bool preload_has_collector(const char *value)
{
    return has_any(value, is_collector) || has_any(value, is_sibling);
}

bool preload_check_collector(const char *prefix, struct failure *why)
{
    char path[PATH_MAX];
    if (!path_join(path, prefix, COLLECTOR_PATH) || access(path, R_OK) != 0)
        return fail(why, "cannot read %s: %m; in a container, mount %s at the same path", path,
                    prefix);
    return !strpbrk(path, SEPARATORS) ||
           fail(why, "%s cannot be preloaded, because its path has a space or a colon", path);
}

/* Frees `list`, and gives it back with `library` at its end, unless it is there already. */
static char *append(char *list, const char *library)
{
    const char *rest = list;
    for (char other[PATH_MAX]; rest && list_next(&rest, SEPARATORS, other, sizeof other);)
        if (strcmp(other, library) == 0)
            return list;
    char *longer = NULL;
    if (list && asprintf(&longer, "%s%s%s", list, list[0] ? ":" : "", library) < 0)
        longer = NULL;
    free(list);
    return longer;
}

static char *append_all_but_ours(char *list, const char *value)
{
    for (char library[PATH_MAX]; value && list_next(&value, SEPARATORS, library, sizeof library);)
        if (!is_collector(library) && !is_companion(library))
            list = append(list, library);
    return list;
}

/* A relative path is made absolute, because the program may change its directory. */
static char *append_named(char *list, const char *names, void (*warn)(const char *line))
{
    char library[PATH_MAX], here[PATH_MAX], path[PATH_MAX];
    while (list_next(&names, ",:", library, sizeof library)) {
        struct failure why;
        bool readable = access(library, R_OK) == 0;
        if (!readable && strchr(library, '/')) {
            fail(&why, "itac: %s is not preloaded: %m", library);
            warn(make_printable(why.text));
        } else if (!is_collector(library)) {
            bool relative = readable && library[0] != '/' && getcwd(here, sizeof here) &&
                            path_join(path, here, library) && !strpbrk(path, SEPARATORS);
            list = append(list, relative ? path : library);
        }
    }
    return list;
}

static char *append_own(char *list, const char *prefix, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" ITAC_SLIB_DIR "/%s", prefix, name);
    return access(path, R_OK) == 0 ? append(list, path) : list;
}

static void export_list(char *list, variable_setter *set, void *target)
{
    if (list)
        set(target, "LD_PRELOAD", list[0] ? list : NULL);
    free(list);
}

void preload_add(const char *value, const char *prefix, const struct settings *settings,
                 void (*warn)(const char *line), variable_setter *set, void *target)
{
    char *list = strdup("");
    if (!has_any(value, is_sibling))
        list = append_own(list, prefix, COLLECTOR);
    list = append_all_but_ours(list, value);
    list = append_named(list, settings->preload, warn);
    list = append_named(list, settings->site_preload, warn);
    for (size_t i = 0; i < COUNT_OF(companions); i++)
        if (settings->modes & companions[i].modes)
            list = append_own(list, prefix, companions[i].name);
    export_list(list, set, target);

    /* In a program with no MPI, the collector has only this to tell it to start. */
    if (settings->modes & (MODE_HOTSPOTS | MODE_LOCKS)) {
        char name[SETTING_NAME_SIZE], modes[VALUE_TEXT_SIZE];
        setting_variable(&setting_table[SETTING_modes], name);
        format_modes(settings->modes, modes);
        set(target, name, modes);
    }
}

void preload_remove(const char *value, variable_setter *set, void *target)
{
    export_list(append_all_but_ours(strdup(""), value), set, target);
}

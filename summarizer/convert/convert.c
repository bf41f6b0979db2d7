#include "summarizer/convert/convert.h"

#include "common/files.h"
#include "config/settings.h"
#include "summarizer/import/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct trace_format *formats;

void trace_format_register(struct trace_format *format)
{
    struct trace_format **place = &formats;
    while (*place && strcmp((*place)->name, format->name) < 0)
        place = &(*place)->next;
    format->next = *place;
    *place = format;
}

const struct trace_format *trace_format_named(const char *name, struct failure *why)
{
    char names[128] = "";
    for (const struct trace_format *format = formats; format; format = format->next) {
        if (strcasecmp(name, format->name) == 0 || strcasecmp(name, format->extension + 1) == 0)
            return format;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", format->name);
    }
    if (strcasecmp(name, "vtf3") == 0 || strcasecmp(name, "epilog") == 0)
        fail(why, "%s has been superseded: Vampir and Scalasca read otf2", name);
    else if (strcasecmp(name, "stf") == 0)
        fail(why, "STF has no public specification: Intel's tools read otf2");
    else
        fail(why, "'%s' is not one of the formats: %s", name, names);
    return NULL;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

const struct trace_format *trace_format_of_path(const char *path)
{
    const struct trace_format *format = formats;
    while (format && !has_extension(path, format->extension))
        format = format->next;
    return format;
}

struct target {
    char *folder, *stem;
    char *path; /* of the file that is opened */
    bool made_folder;
};

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct target target_of(const struct trace_format *format, const char *output)
{
    struct target target = {0};
    const char *name = basename(output);
    bool names_anchor = strcmp(name, "traces.otf2") == 0 && !is_folder(output);
    if (format->layout == LAYOUT_ARCHIVE ? !names_anchor : !*name || is_folder(output)) {
        target.folder = format_text("%s%s", output, *name ? "/" : "");
        target.stem = format->layout == LAYOUT_ARCHIVE ? format_text("traces")
                      : format->layout == LAYOUT_FILE  ? format_text("trace%s", format->extension)
                                                       : format_text("trace");
    } else {
        target.folder = format_text("%.*s", (int)(name - output), output);
        target.stem = format_text("%s", name);
        if (format->layout != LAYOUT_FILE && has_extension(name, format->extension))
            *strrchr(target.stem, '.') = '\0';
    }
    target.path = format_text("%s%s%s", target.folder, target.stem,
                              format->layout == LAYOUT_FILE ? "" : format->extension);
    return target;
}

static bool exists(const struct target *target, const char *extension)
{
    char *path = format_text("%s%s%s", target->folder, target->stem, extension);
    struct stat status;
    bool found = lstat(path, &status) == 0;
    free(path);
    return found;
}

static bool prepare(const struct trace_format *format, struct target *target, struct failure *why)
{
    struct stat status;
    if (lstat(target->path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(why, "%s is not a regular file", target->path);
    if (format->layout == LAYOUT_ARCHIVE &&
        (exists(target, "") || exists(target, format->extension)) &&
        !format->may_replace(*target->folder ? target->folder : "."))
        return fail(why, "%s holds traces that itac did not write; name another folder",
                    *target->folder ? target->folder : "this folder");
    target->made_folder = *target->folder && !is_folder(target->folder);
    return !target->made_folder || folder_make_all(target->folder) ||
           fail(why, "cannot make %s: %m", target->folder);
}

static bool move_entry(const char *from, const char *name, const struct target *target)
{
    char *old = format_text("%s/%s", from, name);
    char *new = format_text("%s%s", target->folder, name);
    if (is_folder(old))
        remove_tree(new);
    bool moved = rename(old, new) == 0;
    free(old);
    free(new);
    return moved;
}

/* The file that users open comes last. */
static bool move_into_place(const char *from, const struct target *target, struct failure *why)
{
    struct dirent **entries;
    int count = scandir(from, &entries, NULL, NULL);
    const char *last = basename(target->path);
    bool moved = count >= 0;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, last) != 0)
            moved = moved && move_entry(from, name, target);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    return (moved && move_entry(from, last, target)) || fail(why, "%m");
}

static bool write_target(struct excerpt *excerpt, const struct trace_format *format,
                         const struct target *target, struct converted *result, struct failure *why)
{
    char *prefix = format_text("%s.itac-convert.", target->folder);
    char *folder = temporary_folder(prefix, NULL);
    free(prefix);
    if (!folder)
        return fail(why, "cannot write %s: %m", target->path);
    char *stem = format_text("%s/%s", folder, target->stem);
    struct conversion conversion = {.excerpt = excerpt, .folder = folder, .stem = stem};
    excerpt_plan_passes(excerpt, format->is_profile ? 1 : 2);
    if (!format->is_profile) {
        conversion.pairing = pairing_create(excerpt);
        result->totals = pairing_totals(conversion.pairing);
        result->folded_polls = excerpt->folds_polls && result->totals.polls;
    }
    struct failure cause;
    bool written = format->write(&conversion, &cause) &&
                   (!excerpt->out_of_time || fail(&cause, "time ran out")) &&
                   move_into_place(folder, target, &cause);
    if (conversion.pairing)
        pairing_free(conversion.pairing);
    remove_tree(folder);
    free(folder);
    free(stem);
    return written || fail(why, "cannot write %s: %s", target->path, cause.text);
}

bool convert(struct trace *trace, struct symbols *symbols, const struct trace_format *format,
             const struct excerpt_options *options, const char *output, struct converted *result,
             struct failure *why)
{
    *result = (struct converted){0};
    struct target target = target_of(format, output);
    struct excerpt excerpt;
    bool written =
        excerpt_init(&excerpt, trace, symbols, options, why) &&
        (excerpt.has_events || format->is_profile ||
         (format->holds_samples && (trace->job.modes & (MODE_HOTSPOTS | MODE_LOCKS))) ||
         fail(why, "%s needs events, and these ranks have totals only; cube can hold those",
              format->name)) &&
        prepare(format, &target, why) && write_target(&excerpt, format, &target, result, why);
    if (!written && target.made_folder)
        rmdir(target.folder);
    excerpt_free(&excerpt);
    free(target.folder);
    free(target.stem);
    if (written)
        result->path = target.path;
    else
        free(target.path);
    return written;
}

#include "aggregator/run_folder.h"

#include "common/files.h"
#include "common/memory.h"
#include "trace/block.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define CLAIM_FILE "run-id"
#define MARKER_PREFIX ".node-"

enum { SUFFIX_LIMIT = 100000, WRITE_WAIT_MS = 2000 };

/* A file's one line, allowing its maker a moment to write it. NULL if there is no file. */
static char *read_line(const char *path)
{
    for (int waited = 0;; waited += 5) {
        size_t size;
        char *text = file_read(path, PATH_MAX + 1, &size);
        if (!text || (size && text[size - 1] == '\n') || waited >= WRITE_WAIT_MS) {
            if (text && size)
                text[size - 1] = '\0';
            return text;
        }
        free(text);
        sleep_ns(5 * NS_PER_MS);
    }
}

/* False, with errno, if the file exists or cannot be written. */
static bool create_with_line(const char *path, const char *line)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    bool written = dprintf(fd, "%s\n", line) > 0;
    int error = errno;
    if (close(fd) == 0 && written)
        return true;
    error = written ? errno : error;
    unlink(path);
    errno = error;
    return false;
}

static void put_name(FILE *out, const char *name)
{
    for (; *name; name++)
        fputc(*name == '/' || (unsigned char)*name < ' ' ? '_' : *name, out);
}

static void put_literal(FILE *out, const char *text, size_t length, bool as_pattern)
{
    for (size_t i = 0; i < length; i++) {
        if (as_pattern && strchr("*?[\\", text[i]))
            fputc('\\', out);
        fputc(text[i], out);
    }
}

/* Outside Slurm, a number from the run's id stands for the job's. */
static void put_field(FILE *out, char letter, const struct run_names *names, bool as_pattern)
{
    if (as_pattern && (letter != 'j' || !names->job[0]))
        fputc('*', out);
    else if (letter == 'j' && !names->job[0])
        fprintf(out, "%" PRIu64, 100000 + hash_text(0, names->run_id) % 900000);
    else if (letter == 's')
        put_name(out, names->step[0] ? names->step : "0");
    else if (letter == 'x')
        put_name(out, names->job_name[0] ? names->job_name : names->program);
    else
        put_name(out, letter == 'j' ? names->job : letter == 'u' ? names->user : names->program);
}

/* The folder's name before any number is added; or a glob pattern that takes in all it can be. */
static char *wanted_path(const struct settings *settings, const struct run_names *names,
                         bool as_pattern)
{
    char *path;
    size_t size;
    FILE *out = open_memstream(&path, &size);
    if (!out)
        out_of_memory();
    const char *first = settings->output[0] ? settings->output : settings->output_parent;
    if (first[0] != '/') {
        put_literal(out, names->directory, strlen(names->directory), as_pattern);
        fputs(strcmp(names->directory, "/") ? "/" : "", out);
    }
    if (!settings->output[0] && first[0]) {
        put_literal(out, first, strlen(first), as_pattern);
        fputc('/', out);
    }
    const char *at = settings->output[0] ? settings->output : "%P.%j.%s.itac";
    for (; *at; at++) {
        if (at[0] == '%' && at[1] && strchr("jsxuP", at[1]))
            put_field(out, *++at, names, as_pattern);
        else if (at[strspn(at, "/")])
            put_literal(out, at += at[0] == '%' && at[1] == '%', 1, as_pattern);
    }
    fputs(as_pattern ? "*/" CLAIM_FILE : "", out);
    fclose(out);
    return path;
}

/* Nodes may see different programs and steps, so the first one's choice of name is left here. */
static char *choice_path(const struct run_names *names)
{
    return format_text("%s/.itac-%016" PRIx64, names->directory, hash_text(0, names->run_id));
}

static char *agree_on_path(const struct settings *settings, const struct run_names *names)
{
    char *own = wanted_path(settings, names, false);
    char *note = choice_path(names);
    bool may_differ = !settings->output[0] || strchr(settings->output, '%');
    struct stat status;
    /* In a shared directory, another user's file must not steer our output. */
    char *agreed = may_differ && !create_with_line(note, own) && lstat(note, &status) == 0 &&
                           status.st_uid == geteuid() && S_ISREG(status.st_mode)
                       ? read_line(note)
                       : NULL;
    free(note);
    bool usable = agreed && agreed[0] == '/';
    free(usable ? own : agreed);
    return usable ? agreed : own;
}

static bool is_empty(const char *folder)
{
    DIR *listing = opendir(folder);
    int entries = 0;
    while (listing && entries <= 2 && readdir(listing))
        entries++;
    if (listing)
        closedir(listing);
    return listing && entries <= 2;
}

static bool names_run(const char *claim_path, const char *run_id)
{
    char *claimed = read_line(claim_path);
    bool ours = claimed && strcmp(claimed, run_id) == 0;
    free(claimed);
    return ours;
}

enum claim { CLAIM_MADE, CLAIM_JOINED, CLAIM_TAKEN, CLAIM_FAILED };

static enum claim try_folder(const char *folder, const char *run_id)
{
    char claim[PATH_MAX];
    if (!path_join(claim, folder, CLAIM_FILE))
        return CLAIM_FAILED;
    bool made = mkdir(folder, 0777) == 0;
    if (!made && errno != EEXIST)
        return CLAIM_FAILED;
    if (made || is_empty(folder)) {
        if (create_with_line(claim, run_id))
            return CLAIM_MADE;
        if (errno != EEXIST) {
            int error = errno;
            if (made)
                rmdir(folder);
            errno = error;
            return CLAIM_FAILED;
        }
    }
    return names_run(claim, run_id) ? CLAIM_JOINED : CLAIM_TAKEN;
}

bool run_folder_claim(const struct settings *settings, const struct run_names *names,
                      char folder[PATH_MAX], bool *created, struct failure *why)
{
    char *wanted = agree_on_path(settings, names);
    char *parent = format_text("%.*s", (int)(strrchr(wanted, '/') - wanted) + 1, wanted);
    enum claim claim = folder_make_all(parent) ? CLAIM_TAKEN : CLAIM_FAILED;
    for (int number = 0; claim == CLAIM_TAKEN && number < SUFFIX_LIMIT; number++) {
        if (number)
            snprintf(folder, PATH_MAX, "%s.%d", wanted, number);
        else
            snprintf(folder, PATH_MAX, "%s", wanted);
        claim = try_folder(folder, names->run_id);
    }
    *created = claim == CLAIM_MADE;
    bool claimed = claim <= CLAIM_JOINED || fail(why, "cannot make %s: %m", wanted);
    if (!claimed)
        run_folder_tidy(names, NULL);
    free(parent);
    free(wanted);
    return claimed;
}

bool run_folder_find(const struct settings *settings, const struct run_names *names,
                     char folder[PATH_MAX])
{
    char *pattern = wanted_path(settings, names, true);
    glob_t found = {0};
    glob(pattern, GLOB_NOSORT | GLOB_PERIOD, NULL, &found);
    folder[0] = '\0';
    for (size_t i = 0; i < found.gl_pathc && !folder[0]; i++)
        if (names_run(found.gl_pathv[i], names->run_id))
            snprintf(folder, PATH_MAX, "%.*s", (int)(strlen(found.gl_pathv[i]) - sizeof CLAIM_FILE),
                     found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
    return folder[0];
}

bool run_folder_is_possible(const struct settings *settings, const struct run_names *names)
{
    char *path = wanted_path(settings, names, false);
    struct statvfs disk;
    for (char *slash; access(path, F_OK) != 0 && (slash = strrchr(path, '/')) && slash > path;)
        *slash = '\0';
    bool possible = access(path, W_OK | X_OK) == 0 && statvfs(path, &disk) == 0 &&
                    (disk.f_bavail || !disk.f_blocks);
    free(path);
    return possible;
}

static bool create_empty(const char *folder, const char *prefix, const char *name,
                         const char *suffix)
{
    char *path = format_text("%s/%s%s%s", folder, prefix, name, suffix);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0)
        close(fd);
    free(path);
    return fd >= 0;
}

bool run_folder_name_node(const char *folder, const char *host, char name[NAME_MAX])
{
    for (int number = 1; number < SUFFIX_LIMIT; number++) {
        if (number == 1)
            snprintf(name, NAME_MAX, "%s", host);
        else
            snprintf(name, NAME_MAX, "%s+%d", host, number);
        char *totals = format_text("%s/%s" TOTALS_SUFFIX, folder, name);
        bool used = access(totals, F_OK) == 0;
        free(totals);
        if (!used && create_empty(folder, "", name, RESERVE_SUFFIX))
            return true;
        if (!used && errno != EEXIST)
            break;
    }
    name[0] = '\0';
    return false;
}

void run_folder_reserve(const char *folder, const char *name, size_t size)
{
    char path[PATH_MAX];
    int fd = path_join(path, folder, name)
                 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)
                 : -1;
    if (fd < 0)
        return;
    while (size >= 4096 && posix_fallocate(fd, 0, (off_t)size) != 0)
        size /= 2;
    close(fd);
}

int run_folder_first_to(const char *folder, const char *topic)
{
    return create_empty(folder, MARKER_PREFIX, topic, "") ? 1 : errno == EEXIST ? 0 : -1;
}

static int act_on_marker(const char *folder, const char *topic, bool removes)
{
    char *path = format_text("%s/" MARKER_PREFIX "%s", folder, topic);
    int result = removes ? unlink(path) : access(path, F_OK);
    free(path);
    return result;
}

bool run_folder_is_marked(const char *folder, const char *topic)
{
    return act_on_marker(folder, topic, false) == 0;
}

void run_folder_unmark(const char *folder, const char *topic)
{
    act_on_marker(folder, topic, true);
}

void run_folder_tidy(const struct run_names *names, const char *folder)
{
    char *note = choice_path(names);
    unlink(note);
    free(note);
    DIR *listing = folder ? opendir(folder) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (strncmp(entry->d_name, MARKER_PREFIX, strlen(MARKER_PREFIX)) == 0 ||
            (suffix && (strcmp(suffix, RESERVE_SUFFIX) == 0 || strcmp(suffix, ".part") == 0)))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
}

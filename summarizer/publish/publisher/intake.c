/* Any user can put anything into the spool. */
#include "summarizer/publish/publisher/publisher.h"

#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 7 * 86400 };

struct intake {
    const struct publisher *publisher;
    ARRAY(char *) accepted;
};

enum verdict { ACCEPT, REJECT, POSTPONE };

static enum verdict reject(struct failure *why, const char *reason)
{
    fail(why, "%s", reason);
    return REJECT;
}

static enum verdict check_owner(const json_t *summary, uid_t owner, struct failure *why)
{
    const char *claimed = RECORD_TEXT(summary, RECORD_USER);
    const struct passwd *user = getpwuid(owner);
    if (!user) {
        /* The directory server may just be down. */
        fail(why, "its owner, uid %u, is not known here", (unsigned)owner);
        return POSTPONE;
    }
    if (strcmp(user->pw_name, claimed) == 0)
        return ACCEPT;
    fail(why, "it claims to be from '%.64s', but %s owns it", claimed, user->pw_name);
    return REJECT;
}

static enum verdict examine(int fd, json_t **summary, struct failure *why)
{
    struct stat status;
    if (fd < 0 && errno != ELOOP && errno != ENXIO) {
        fail(why, "%m; the spool needs mode 3733, and this account as its owner and group");
        return POSTPONE;
    }
    /* A link would lend somebody else's name to the file. */
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1)
        return reject(why, "it is not a plain file");
    if (status.st_size > RECORD_MAX_BYTES)
        return reject(why, "it is larger than 256 KiB");
    *summary = record_read(fd, why);
    return *summary ? check_owner(*summary, status.st_uid, why) : REJECT;
}

static bool store(char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    bool stored = folder_make_all(folder) && path_join(path, folder, name) &&
                  file_replace(path, text, strlen(text));
    if (!stored)
        complain("cannot write to %s: %m", folder);
    free(folder);
    return stored;
}

/* Queues first and archives second, so that a crash in between only repeats the queueing. */
static bool accept_summary(const struct publisher *publisher, const json_t *summary)
{
    char name[64], day[16], archived[PATH_MAX];
    time_t start = (time_t)record_number(summary, RECORD_START);
    strftime(day, sizeof day, "%F", gmtime(&start));
    snprintf(name, sizeof name, "%016" PRIx64 RECORD_SUFFIX, record_identity(summary));
    char *folder = format_text("%s/jobs/%s", publisher->state, day);
    char *text = json_dumps(summary, JSON_COMPACT);
    bool is_new = !path_join(archived, folder, name) || access(archived, F_OK) != 0;

    bool queued = text != NULL;
    for (size_t i = 0; is_new && queued && i < publisher->endpoints.count; i++)
        queued =
            store(endpoint_folder(publisher, &publisher->endpoints.items[i], "queue"), name, text);
    bool done = queued && store(format_text("%s", folder), name, text);
    free(text);
    free(folder);
    return done;
}

static bool is_long_overdue(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && time(NULL) - status.st_ctime > PATIENCE_SECONDS;
}

static bool take_file(const char *path, void *context)
{
    struct intake *intake = context;
    struct failure why;
    json_t *summary = NULL;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    enum verdict verdict = examine(fd, &summary, &why);
    if (fd >= 0)
        close(fd);
    bool healthy = verdict != ACCEPT || accept_summary(intake->publisher, summary);
    json_decref(summary);

    if (verdict == POSTPONE && !is_long_overdue(path)) {
        complain("%s stays in the spool: %s", path, why.text);
    } else if (verdict != ACCEPT) {
        char *aside = format_text("%s.rejected", path);
        complain("%s is rejected: %s", path, why.text);
        if (rename(path, aside) != 0)
            remove(path);
        free(aside);
    } else if (healthy) {
        *ARRAY_ADD(intake->accepted) = format_text("%s", path);
    }
    return healthy;
}

static bool flush_to_disk(const char *state)
{
    int folder = open(state, O_RDONLY | O_CLOEXEC);
    bool flushed = folder >= 0 && syncfs(folder) == 0;
    if (!flushed)
        complain("cannot write to %s: %m", state);
    if (folder >= 0)
        close(folder);
    return flushed;
}

void take_in(const struct publisher *publisher, const char *spool)
{
    struct intake intake = {.publisher = publisher};
    each_record_file(spool, take_file, &intake);
    /* The spool's copy goes only once ours would survive a power cut. */
    bool safe = intake.accepted.count && flush_to_disk(publisher->state);
    ARRAY_EACH (path, intake.accepted) {
        if (safe && unlink(*path) != 0)
            complain("cannot remove %s: %m; this account must own the spool", *path);
        free(*path);
    }
    ARRAY_FREE(intake.accepted);
}

#include "summarizer/publish/publisher/publisher.h"

#include "common/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_PAUSE_SECONDS = 86400 };

struct round {
    const struct publisher *publisher;
    struct endpoint *endpoint;
    char *pause; /* a file whose time says how long the server wants to be left alone */
    int sent;
    bool stalled;
};

char *endpoint_folder(const struct publisher *publisher, const struct endpoint *endpoint,
                      const char *part)
{
    char *folder = format_text("%s/endpoints/%s/%s", publisher->state, endpoint->name, part);
    if (!folder_make_all(folder))
        complain("cannot make %s: %m", folder);
    return folder;
}

static int is_record(const struct dirent *entry)
{
    return fnmatch("*" RECORD_SUFFIX, entry->d_name, 0) == 0;
}

void each_record_file(const char *folder, bool (*visit)(const char *path, void *context),
                      void *context)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_record, alphasort);
    if (count < 0)
        complain("cannot list %s: %m", folder);
    bool going = true;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (going && path_join(path, folder, entries[i]->d_name))
            going = visit(path, context);
        free(entries[i]);
    }
    free(entries);
}

static enum outcome request_for_file(struct round *round, const char *path, const char *method,
                                     const char *body)
{
    struct failure why;
    char *id = format_text("%.*s", (int)strcspn(basename(path), "."), basename(path));
    struct http_request request = {.method = method, .id = id, .body = body};
    enum outcome outcome = http_send(round->endpoint, &request, &why);
    if (outcome == TRY_LATER)
        complain("%s: %s; the next run tries again", round->endpoint->name, why.text);
    if (outcome == REFUSED)
        complain("%s refuses %s: %s", round->endpoint->name, id, why.text);
    if (outcome == TRY_LATER && request.retry_after_seconds > 0) {
        struct timespec until = {
            time(NULL) + MIN(request.retry_after_seconds, LONGEST_PAUSE_SECONDS), 0};
        file_replace(round->pause, "", 0);
        utimensat(AT_FDCWD, round->pause, (struct timespec[]){until, until}, 0);
    }
    round->stalled = outcome == TRY_LATER;
    free(id);
    return outcome;
}

static char *body_of_file(const struct endpoint *endpoint, const char *path)
{
    struct failure why = {"it cannot be opened"};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    json_t *summary = fd < 0 ? NULL : record_read(fd, &why);
    if (fd >= 0)
        close(fd);
    char *body = NULL;
    size_t size;
    FILE *out = summary ? open_memstream(&body, &size) : NULL;
    if (out) {
        if (!endpoint->command_lines) {
            json_object_del(json_object_get(summary, "job"), "command");
            json_object_del(json_object_get(summary, "job"), "directory");
        }
        write_body(endpoint->type, summary, out);
        fclose(out);
    } else {
        complain("%s: %s", path, why.text);
    }
    json_decref(summary);
    return body;
}

static bool move_to(const struct round *round, const char *path, const char *part)
{
    char *folder = endpoint_folder(round->publisher, round->endpoint, part), target[PATH_MAX];
    bool moved = path_join(target, folder, basename(path)) &&
                 utimensat(AT_FDCWD, path, NULL, 0) == 0 && rename(path, target) == 0;
    free(folder);
    return moved;
}

static bool send_file(const char *path, void *context)
{
    struct round *round = context;
    char *body = body_of_file(round->endpoint, path);
    enum outcome outcome = body ? request_for_file(round, path, NULL, body) : REFUSED;
    free(body);
    if (outcome == TRY_LATER)
        return false;
    round->sent += outcome == DELIVERED;
    const char *part = outcome == REFUSED                     ? "refused"
                       : round->endpoint->type == PUSHGATEWAY ? "pushed"
                                                              : NULL;
    if (part ? move_to(round, path, part) : unlink(path) == 0)
        return true;
    complain("cannot take %s out of the queue: %m", path);
    return false;
}

/* A Pushgateway keeps a group for ever, and grows slower with each. */
static bool delete_if_old(const char *path, void *context)
{
    struct round *round = context;
    struct stat status;
    if (stat(path, &status) == 0 &&
        (time(NULL) - status.st_mtime) >= round->endpoint->keep_ns / NS_PER_SECOND &&
        request_for_file(round, path, "DELETE", "") != TRY_LATER)
        unlink(path);
    return !round->stalled;
}

void send_queue(const struct publisher *publisher, struct endpoint *endpoint)
{
    char *queue = endpoint_folder(publisher, endpoint, "queue");
    struct round round = {publisher, endpoint, .pause = format_text("%s/pause", queue)};
    struct stat pause;
    if (stat(round.pause, &pause) == 0 && pause.st_mtime > time(NULL)) {
        printf("%s: asked us to wait %ld s more\n", endpoint->name, pause.st_mtime - time(NULL));
        round.stalled = true;
    }
    if (!round.stalled && endpoint->type == PUSHGATEWAY) {
        char *pushed = endpoint_folder(publisher, endpoint, "pushed");
        each_record_file(pushed, delete_if_old, &round);
        free(pushed);
    }
    if (!round.stalled)
        each_record_file(queue, send_file, &round);
    if (round.sent)
        printf("%s: sent %d\n", endpoint->name, round.sent);
    free(round.pause);
    free(queue);
}

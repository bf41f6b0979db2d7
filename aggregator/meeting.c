#include "aggregator/meeting.h"

#include "aggregator/control.h"
#include "aggregator/spawn.h"
#include "common/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum { BACKLOG = 4096, PATIENCE_SECONDS = 5 };

/* As when the process joined: it may have changed directory since. */
static char prefix[PATH_MAX], directory[PATH_MAX];

struct meeting_place meeting_place(uid_t uid, const char *run_id)
{
    struct meeting_place place = {.address.sun_family = AF_UNIX};
    int length = snprintf(place.address.sun_path + 1, sizeof place.address.sun_path - 1,
                          "itac.%u.%016" PRIx64, uid, hash_text(0, run_id));
    place.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return place;
}

static int close_failed(int fd)
{
    int error = errno;
    if (fd >= 0)
        close(fd);
    errno = error;
    return -1;
}

int meeting_listen(const struct meeting_place *place)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return fd >= 0 && bind(fd, (const struct sockaddr *)&place->address, place->size) == 0 &&
                   listen(fd, BACKLOG) == 0
               ? fd
               : close_failed(fd);
}

static bool peer_is_same_user(int fd)
{
    struct ucred peer;
    errno = EACCES;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

/* One byte, with a descriptor attached. */
struct handover {
    struct msghdr message;
    struct iovec vector;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *prepare(struct handover *handover)
{
    *handover = (struct handover){.vector = {&handover->byte, 1}};
    handover->message = (struct msghdr){.msg_iov = &handover->vector,
                                        .msg_iovlen = 1,
                                        .msg_control = handover->control,
                                        .msg_controllen = sizeof handover->control};
    return (struct cmsghdr *)handover->control;
}

int meeting_admit(int listener, int arena)
{
    struct handover handover;
    struct cmsghdr *rights = prepare(&handover);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof arena), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &arena, sizeof arena);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    return fd >= 0 && peer_is_same_user(fd) && sendmsg(fd, &handover.message, MSG_NOSIGNAL) == 1
               ? fd
               : close_failed(fd);
}

static int call(const struct meeting_place *place)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {PATIENCE_SECONDS, 0};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return fd >= 0 &&
                   TEMP_FAILURE_RETRY(
                       connect(fd, (const struct sockaddr *)&place->address, place->size)) == 0 &&
                   peer_is_same_user(fd)
               ? fd
               : close_failed(fd);
}

/* A program's timer may interrupt the wait again and again, each time restarting the timeout. */
static int receive_arena(int fd)
{
    struct handover handover;
    struct cmsghdr *rights = prepare(&handover);
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
    ssize_t size;
    do
        size = recvmsg(fd, &handover.message, MSG_CMSG_CLOEXEC);
    while (size < 0 && errno == EINTR && clock_ns(CLOCK_MONOTONIC) < deadline);
    int arena = -1;
    if (size == 1 && handover.message.msg_controllen && rights->cmsg_type == SCM_RIGHTS)
        memcpy(&arena, CMSG_DATA(rights), sizeof arena);
    else
        errno = size == 1 ? EMFILE : size == 0 || errno == ECONNRESET ? ECONNREFUSED : ETIMEDOUT;
    close_failed(fd);
    return arena;
}

/* umask() cannot be asked without changing it, which other threads would notice. */
static mode_t current_umask(void)
{
    unsigned mask = 077;
    char line[64];
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "Umask:", strlen("Umask:")) == 0)
            mask = (unsigned)strtoul(line + strlen("Umask:"), NULL, 8);
    if (status)
        fclose(status);
    return mask;
}

static struct launch own_launch(void)
{
    return (struct launch){.prefix = prefix,
                           .directory = directory,
                           .environment = environ,
                           .umask = current_umask(),
                           .quiet_if_unused = true};
}

static int start_own(int listener, const char *run_id, struct failure *why)
{
    struct launch launch = own_launch();
    int arena = arena_create(why);
    struct spawn spawn = {.role = "alone", .arena = arena, .control = -1, .listener = listener};
    if (arena >= 0 &&
        !(arena_assign(arena, run_id, false) && spawn_aggregator(&launch, spawn, why) > 0))
        arena = close_failed(arena);
    close(listener);
    return arena;
}

int meeting_join(const char *run_id, const char *install, struct failure *why)
{
    snprintf(prefix, sizeof prefix, "%s", install);
    struct meeting_place place = meeting_place(geteuid(), run_id);
    if (!getcwd(directory, sizeof directory)) {
        fail(why, "cannot find the working directory: %m");
        return -1;
    }
    /* A refusal means that the name is taken but not yet listened to, or being given up. */
    for (int tries = 0; tries < 2000; tries++) {
        int listener = meeting_listen(&place);
        if (listener >= 0)
            return start_own(listener, run_id, why);
        int fd = errno == EADDRINUSE ? call(&place) : -1;
        int arena = fd < 0 ? -1 : receive_arena(fd);
        if (arena >= 0)
            return arena;
        if (errno != ECONNREFUSED)
            break;
        sleep_ns(NS_PER_MS);
    }
    fail(why, "cannot reach this node's aggregator: %m");
    return -1;
}

bool meeting_await_report(const char *run_id, int arena, int timeout_ms,
                          void (*say)(const char *line))
{
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + timeout_ms * NS_PER_MS;
    struct launch launch = own_launch();
    struct meeting_place place = meeting_place(geteuid(), run_id);
    pid_t group = 0;
    int fd = call(&place);
    if (fd >= 0 && arena >= 0)
        (void)!pread(arena, &group, sizeof group,
                     NOTES_OFFSET + offsetof(struct arena_notes, process_group));
    enum outcome outcome =
        fd < 0 ? OUTCOME_UNFINISHED : control_finish(fd, &launch, group, deadline, say);
    if (outcome == OUTCOME_UNFINISHED && arena >= 0)
        outcome = control_run_to_end("resume", arena, &launch, deadline, say);
    return outcome == OUTCOME_CHECKS_FAILED;
}

#include "aggregator/control.h"

#include "aggregator/spawn.h"
#include "config/wording.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

/* Root may be the listener, so nothing that comes is trusted, not even to end. */
enum { LINE_LIMIT = 4096, LINES_LIMIT = 2000 };
#define WAKE_AFTER_NS NS_PER_SECOND
#define GIVE_UP_AFTER_NS (5 * NS_PER_SECOND)

struct answer {
    bool accepted, closed;
    enum outcome outcome;
    char line[LINE_LIMIT];
    size_t length;
    int lines;
};

static void take(struct answer *answer, char byte, void (*say)(const char *line))
{
    if (byte == CONTROL_ACCEPTED) {
        answer->accepted = true;
    } else if (byte == CONTROL_DONE || byte == CONTROL_FAILED) {
        answer->outcome = byte == CONTROL_DONE ? OUTCOME_DONE : OUTCOME_CHECKS_FAILED;
    } else if (byte == '\n') {
        answer->line[answer->length] = '\0';
        answer->length = 0;
        if (answer->lines++ < LINES_LIMIT)
            say(make_printable(answer->line));
    } else if (byte && answer->length < LINE_LIMIT - 1) {
        answer->line[answer->length++] = byte;
    }
}

static void listen_until(int socket, struct answer *answer, const bool *enough, int64_t deadline_ns,
                         void (*say)(const char *line))
{
    for (int64_t left;
         !*enough && !answer->closed && (left = deadline_ns - clock_ns(CLOCK_MONOTONIC)) > 0;) {
        char bytes[512];
        poll(&(struct pollfd){socket, POLLIN, 0}, 1, (int)(left / NS_PER_MS) + 1);
        ssize_t count = recv(socket, bytes, sizeof bytes, MSG_DONTWAIT);
        answer->closed = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
        for (ssize_t i = 0; i < count; i++)
            take(answer, bytes[i], say);
    }
}

enum outcome control_finish(int socket, const struct launch *launch, pid_t group,
                            int64_t deadline_ns, void (*say)(const char *line))
{
    struct answer answer = {0};
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    struct finish_request request = {(int32_t)((deadline_ns - start) / NS_PER_MS)};
    send(socket, &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
    int64_t patience = MIN(GIVE_UP_AFTER_NS, (deadline_ns - start) / 2);
    listen_until(socket, &answer, &answer.accepted, start + MIN(WAKE_AFTER_NS, patience / 2), say);
    if (!answer.accepted && !answer.closed) {
        spawn_signal(launch, group, SIGCONT);
        listen_until(socket, &answer, &answer.accepted, start + patience, say);
    }
    if (answer.accepted)
        listen_until(socket, &answer, &answer.closed, deadline_ns, say);
    if (!answer.closed) {
        spawn_signal(launch, group, SIGKILL);
        listen_until(socket, &answer, &answer.closed, clock_ns(CLOCK_MONOTONIC) + 200 * NS_PER_MS,
                     say);
    }
    close(socket);
    return answer.outcome;
}

enum outcome control_run_to_end(const char *role, int arena, const struct launch *launch,
                                int64_t deadline_ns, void (*say)(const char *line))
{
    int ends[2];
    if (deadline_ns <= clock_ns(CLOCK_MONOTONIC) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return OUTCOME_UNFINISHED;
    struct spawn spawn = {.role = role, .arena = arena, .control = ends[1], .listener = -1};
    pid_t group = spawn_aggregator(launch, spawn, NULL);
    close(ends[1]);
    return control_finish(ends[0], launch, group, deadline_ns, say);
}

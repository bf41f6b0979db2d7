/* itac-aggregator ROLE DIRECTORY INDEX/COUNT/QUIET, as aggregator/spawn.c starts it. */
#include "aggregator/control.h"
#include "aggregator/daemon/closing.h"
#include "aggregator/daemon/drain.h"
#include "aggregator/daemon/notices.h"
#include "aggregator/daemon/output.h"
#include "aggregator/daemon/wake.h"
#include "aggregator/meeting.h"
#include "aggregator/run_identity.h"
#include "aggregator/spawn.h"
#include "common/files.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define UNUSED_FOR_NS (10 * NS_PER_SECOND)
#define LAST_WORDS_NS (400 * NS_PER_MS) /* of the deadline, for telling the user */

static void name_run(const char *directory, const char *run_id)
{
    /* Under mpirun, Slurm's step is only that of a helper, and not the same on every node. */
    const char *step = launcher_is_mpirun(environ) && !node.count ? NULL : getenv("SLURM_STEP_ID");
    node.names = (struct run_names){
        .run_id = format_text("%.*s", RUN_ID_SIZE - 1, run_id),
        .directory = directory,
        .job = getenv("SLURM_JOB_ID") ?: "",
        .step = step ?: "",
        .job_name = getenv("SLURM_JOB_NAME") ?: "",
        .user = getenv("SLURM_JOB_USER") ?: getenv("USER") ?: "",
        .program = "",
    };
}

/* Through a description of our own, since the lock on chunk 0 must die with us. */
static bool open_arena(void)
{
    struct stat status;
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", ARENA_FD);
    node.arena = open(path, O_RDWR | O_CLOEXEC);
    char *first = mmap(NULL, CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, node.arena, 0);
    if (first == MAP_FAILED || fstat(node.arena, &status) != 0)
        return false;
    struct flock lock = chunk_lock(0);
    fcntl(node.arena, F_OFD_SETLK, &lock);
    node.header = (struct arena_header *)first;
    node.notes = (struct arena_notes *)(first + NOTES_OFFSET);
    node.notes->process_group = getpgrp();
    node.chunk_limit = (uint32_t)MIN(status.st_size / CHUNK_SIZE, CHUNK_LIMIT);
    uint64_t rate = node.notes->ticks_per_second ?: NS_PER_SECOND;
    node.ticks_per_unit = (uint32_t)MAX((rate + 50000000) / 100000000, 1);
    return true;
}

static bool load_settings(struct failure *why)
{
    (void)!chdir(node.names.directory); /* if it is gone, making the folder will say so */
    return settings_load(&node.settings, environ, why);
}

/* Reads a request to finish, and sets the deadline. False if the caller has hung up instead. */
static bool take_request(int caller)
{
    struct finish_request request;
    if (recv(caller, &request, sizeof request, MSG_WAITALL) != sizeof request)
        return false;
    closing_deadline_ns =
        clock_ns(CLOCK_MONOTONIC) + request.timeout_ms * NS_PER_MS - LAST_WORDS_NS;
    send(caller, &(char){CONTROL_ACCEPTED}, 1, MSG_NOSIGNAL);
    return true;
}

enum { WAKE, LISTENER, HOST, FIRST_CALLER };

/* Until somebody asks for the end, whose socket is returned; or, without a host, until the last
 * process is gone, and then -1. */
static int serve(bool hosted)
{
    ARRAY(struct pollfd) watched = {0};
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    bool listens =
        getsockopt(LISTENER_FD, SOL_SOCKET, SO_TYPE, &(int){0}, &(socklen_t){sizeof(int)}) == 0;
    *ARRAY_ADD(watched) = (struct pollfd){wake_descriptor(), POLLIN, 0};
    *ARRAY_ADD(watched) = (struct pollfd){listens ? LISTENER_FD : -1, POLLIN, 0};
    *ARRAY_ADD(watched) = (struct pollfd){hosted ? CONTROL_FD : -1, POLLIN, 0};
    int asker = -1;
    while (asker < 0) {
        bool alone = watched.items[HOST].fd < 0;
        bool unused = !node.process_count && clock_ns(CLOCK_MONOTONIC) - start > UNUSED_FOR_NS;
        if (alone && (drain_all_gone() || unused))
            break;
        poll(watched.items, watched.count, alone && !node.process_count ? 1000 : -1);
        eventfd_read(wake_descriptor(), &(eventfd_t){0});
        for (size_t i = watched.count; i-- > HOST && asker < 0;) {
            struct pollfd *caller = &watched.items[i];
            if (caller->revents && take_request(caller->fd)) {
                asker = caller->fd;
            } else if (caller->revents) {
                close(caller->fd);
                *caller = i == HOST ? (struct pollfd){.fd = -1} : watched.items[--watched.count];
            }
        }
        int caller = watched.items[LISTENER].revents ? meeting_admit(LISTENER_FD, ARENA_FD) : -1;
        if (caller >= 0)
            *ARRAY_ADD(watched) = (struct pollfd){caller, POLLIN, 0};
    }
    close(LISTENER_FD); /* a later program of the same run starts an aggregator of its own */
    ARRAY_FREE(watched);
    return asker;
}

static bool await_output(void)
{
    for (int64_t left;
         !output_is_done() && (left = closing_deadline_ns - clock_ns(CLOCK_MONOTONIC)) > 0;) {
        poll(&(struct pollfd){wake_descriptor(), POLLIN, 0}, 1, (int)(left / NS_PER_MS) + 1);
        eventfd_read(wake_descriptor(), &(eventfd_t){0});
    }
    return output_is_done();
}

static void say_time_is_up(void)
{
    const char *folder = node.notes->folder;
    char *line =
        node.notes->is_last
            ? format_text("itac: the report was not finished in time; try: itac report %s\n",
                          folder)
            : format_text("itac: %s did not answer in time; the trace of %s is cut short\n",
                          folder[0]                 ? folder
                          : node.settings.output[0] ? node.settings.output
                                                    : node.names.directory,
                          node.host);
    say_at_end(line);
    free(line);
}

/* Whatever we started goes with us: nothing may outlive the step. */
static _Noreturn void answer_and_end(int asker)
{
    char *words = last_words();
    if (asker >= 0 && write_all(asker, words, strlen(words)))
        write_all(asker, &(char){checks_failed ? CONTROL_FAILED : CONTROL_DONE}, 1);
    shutdown(asker, SHUT_RDWR);
    if (itac_child)
        kill(itac_child, SIGKILL);
    _exit(0);
}

static _Noreturn void aggregate(const char *role)
{
    struct failure why;
    node.hosted = strcmp(role, "hosted") == 0;
    node.resumed = strcmp(role, "resume") == 0;
    int asker = node.resumed && take_request(CONTROL_FD) ? CONTROL_FD : -1;
    if (!load_settings(&why) && !node.quiet_if_unused)
        warn_user("settings", "%s", why.text);
    node.header->settings = node.settings;
    node.header->ready = 1;
    futex_wake(&node.header->ready);
    if (node.resumed && node.header->chunks_claimed) {
        node_raise_flag(NODE_RESTARTED);
        warn_user("restarted",
                  "the aggregator on %s ended early; the totals are whole, but the trace "
                  "may have gaps",
                  node.host);
    }
    wake_descriptor();
    output_start();
    drain_start();
    if (!node.resumed)
        asker = serve(node.hosted);
    if (asker < 0)
        closing_deadline_ns = clock_ns(CLOCK_MONOTONIC) + node.settings.finish_timeout_ns;
    drain_stop();
    if (!await_output())
        say_time_is_up();
    answer_and_end(asker);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("itac-aggregator is started by slurm-itac itself; see `itac --help`\n", stderr);
        return 2;
    }
    char *rest = argv[3];
    node.index = (int)strtol(rest, &rest, 10);
    node.count = (int)strtol(rest + !!*rest, &rest, 10);
    node.quiet_if_unused = strtol(rest + !!*rest, NULL, 10);
    for (int fd = ARENA_FD; fd <= LISTENER_FD; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    mallopt(M_ARENA_MAX, 1); /* each further one takes 64 MiB of address space */
    /* Blocks come and go by the megabyte, and fresh pages for each cost more than encoding. */
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    gethostname(node.host, sizeof node.host - 1);
    install_prefix(node.prefix, ITAC_LIBEXEC_DIR);

    if (strcmp(argv[1], "fallback") == 0) {
        name_run(argv[2], getenv(RUN_ID_VARIABLE) ?: "");
        if (take_request(CONTROL_FD)) {
            load_settings(NULL);
            close_unreported_run();
        }
        answer_and_end(CONTROL_FD);
    }
    if (!open_arena())
        return 1;
    name_run(argv[2], node.notes->run_id);
    aggregate(argv[1]);
}

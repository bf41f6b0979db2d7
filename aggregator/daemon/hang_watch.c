#include "aggregator/daemon/hang_watch.h"

#include "aggregator/daemon/closing.h"
#include "aggregator/daemon/notices.h"
#include "common/files.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

enum { EXIT_DEADLOCK = 3, NODES_PER_STEP = 32, LONGEST_PAUSE_SECONDS = 256 };
#define CHECKER_PATIENCE_NS (17 * NS_PER_SECOND / 10)
#define GRACE_NS (2 * NS_PER_SECOND) /* between SIGTERM and SIGKILL */

/* When the oldest open call began, on CLOCK_MONOTONIC, once it is old enough; else 0. */
static _Atomic int64_t stuck_since;
static _Atomic int64_t terminated;

static int64_t timeout_ns(void)
{
    return node.settings.deadlock_timeout_ns ?: node.settings.modes & MODE_CHECK ? 1 : 0;
}

/* Wide jobs wait longer as a matter of course, and each search costs more. */
static int64_t patience_ns(void)
{
    int64_t patience = node.settings.deadlock_warning_ns * (1 + node.count / NODES_PER_STEP);
    return MAX(timeout_ns() ? MIN(patience, timeout_ns()) : patience, CHECKER_PATIENCE_NS);
}

/* A power of two, so that nodes which started about together agree. */
static int64_t pause_seconds(void)
{
    int64_t age =
        (clock_ns(CLOCK_MONOTONIC) - node.notes->first_anchor.monotonic_ns) / NS_PER_SECOND;
    int64_t pause = 1;
    while (pause < LONGEST_PAUSE_SECONDS && pause * 32 < age * (1 + node.count / NODES_PER_STEP))
        pause *= 2;
    return pause;
}

static bool is_in_call(const struct stream *stream)
{
    return stream->shared->state.call_begin && !stream->shared->state.call_end;
}

static bool read_thread_file(pid_t pid, const char *thread, const char *name, char *text,
                             size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task/%s/%s", pid, thread, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

/* Under MPI_THREAD_MULTIPLE a thread that computes or sleeps may yet send what the others wait
 * for. MPI's own threads wake now and then, so a little running does not count. */
static void look_at_other_threads(struct traced_process *process)
{
    enum { BUSY_NS = 20000000 };
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/task", process->pid);
    DIR *threads = process->pid ? opendir(text) : NULL;
    bool busy = !threads;
    uint64_t cpu = 0;
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        uint32_t id = (uint32_t)strtoul(entry->d_name, NULL, 10);
        bool waits = !id;
        ARRAY_EACH (stream, process->streams)
            waits |= stream->shared->state.thread_id == id && is_in_call(stream);
        if (waits)
            continue;
        if (read_thread_file(process->pid, entry->d_name, "schedstat", text, sizeof text))
            cpu += strtoull(text, NULL, 10);
        read_thread_file(process->pid, entry->d_name, "wchan", text, sizeof text);
        busy |= strstr(text, "nanosleep") != NULL;
        read_thread_file(process->pid, entry->d_name, "stat", text, sizeof text);
        busy |= strstr(text, ") R ") || strstr(text, ") D ");
    }
    if (threads)
        closedir(threads);
    process->others_busy = busy || cpu - process->others_cpu > BUSY_NS;
    process->others_cpu = cpu;
}

static void signal_ranks(int number)
{
    for (size_t i = 0; i < node.process_count; i++)
        if (node.processes[i]->pid && chunk_owner_lives(node.arena, node.processes[i]->chunk))
            kill(node.processes[i]->pid, number);
}

bool hang_watch_tick(void)
{
    static int64_t last_stored;
    double ticks_per_ns =
        node.notes->ticks_per_second ? (double)node.notes->ticks_per_second / 1e9 : 1;
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    uint64_t now_ticks = node_ticks();
    int64_t longest = 0;
    for (size_t i = 0; i < node.process_count; i++) {
        struct traced_process *process = node.processes[i];
        int64_t own = 0;
        ARRAY_EACH (stream, process->streams) {
            int64_t open_ticks = (int64_t)(now_ticks - stream->shared->state.call_begin);
            if (!process->dead && is_in_call(stream))
                own = MAX(own, (int64_t)((double)open_ticks / ticks_per_ns));
        }
        if (!process->dead && (process->shared->state.flags & PROCESS_THREADED)) {
            process->others_busy = true;
            if (own > NS_PER_SECOND / 2)
                look_at_other_threads(process);
        }
        longest = MAX(longest, own);
    }
    if (terminated && now - terminated > GRACE_NS)
        signal_ranks(SIGKILL);
    stuck_since = longest >= patience_ns() ? now - longest : 0;
    if (!stuck_since || now - last_stored < pause_seconds() * NS_PER_SECOND / 10 * 9)
        return false;
    last_stored = now;
    return true;
}

static bool is_marked(const char *topic)
{
    return run_folder_is_marked(node.notes->folder, topic);
}

/* One node has each stretch of time. */
static bool is_our_turn(void)
{
    static char held[64];
    char topic[64];
    snprintf(topic, sizeof topic, "search%lld",
             (long long)(clock_ns(CLOCK_REALTIME) / NS_PER_SECOND / pause_seconds()));
    if (strcmp(topic, held) == 0 || run_folder_first_to(node.notes->folder, topic) != 1)
        return false;
    if (held[0])
        run_folder_unmark(node.notes->folder, held);
    memcpy(held, topic, sizeof held);
    return true;
}

static bool search(void)
{
    int status = 0;
    char *lines =
        run_itac((const char *[]){"status", "--deadlock", node.notes->folder, NULL}, &status);
    bool found = lines && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_DEADLOCK;
    if (found && run_folder_first_to(node.notes->folder, "deadlock") != 0 && !say_now(lines))
        say_at_end(lines);
    free(lines);
    return found;
}

static void end_job(void)
{
    const char *line = "itac: Ending the deadlocked job (deadlock-timeout).\n";
    if (run_folder_first_to(node.notes->folder, "ending") == 1 &&
        node.settings.deadlock_timeout_ns && !say_now(line))
        say_at_end(line);
    node_raise_flag(NODE_DEADLOCK);
    terminated = clock_ns(CLOCK_MONOTONIC);
    signal_ranks(SIGTERM);
}

void hang_watch_stored(void)
{
    int64_t since = stuck_since;
    if (!since || terminated)
        return;
    bool is_due = timeout_ns() && clock_ns(CLOCK_MONOTONIC) - since >= timeout_ns();
    /* A deadlock that has been told is looked for again only to be sure before ending the job. */
    if (is_marked("ending") ||
        ((is_due || !is_marked("deadlock")) && is_our_turn() && search() && is_due))
        end_job();
}

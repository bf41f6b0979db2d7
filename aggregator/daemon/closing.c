#include "aggregator/daemon/closing.h"

#include "aggregator/daemon/notices.h"
#include "aggregator/election.h"
#include "common/files.h"
#include "trace/reader.h"

#include <dirent.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

/* Tells srun, which is on another host. */
#define FAILED_FILE "checks-failed"

enum { EXIT_FOUND_ERRORS = 3 };

_Atomic int64_t closing_deadline_ns;
_Atomic pid_t itac_child;
_Atomic bool checks_failed;

char *run_itac(const char *const *arguments, int *status)
{
    char *program = format_text("%s/" ITAC_BIN_DIR "/itac", node.prefix);
    const char *words[6] = {program};
    for (size_t i = 0; arguments[i]; i++)
        words[i + 1] = arguments[i];
    int ends[2];
    pid_t child = 0;
    struct buffer printed = {0};
    if (pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        int error = posix_spawn(&child, program, &actions, NULL, (char *const *)words, environ);
        posix_spawn_file_actions_destroy(&actions);
        itac_child = error ? 0 : child;
        close(ends[1]);
        for (ssize_t size; (size = read(ends[0], buffer_room(&printed, 4096), 4096)) > 0;)
            printed.count += (size_t)size;
        close(ends[0]);
        itac_child = 0;
        if (!error && waitpid(child, status, 0) == child)
            buffer_put_text(&printed, "");
        else
            ARRAY_FREE(printed);
        errno = error;
    }
    free(program);
    return (char *)printed.items;
}

/* `itac finish` leaves such a note for each further format that it could not write. */
static void say_what_was_not_written(const char *folder)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!strstr(entry->d_name, "-not-written.txt"))
            continue;
        char *line = format_text("itac: a conversion failed; see %s/%s\n", folder, entry->d_name);
        say_at_end(line);
        free(line);
    }
    if (listing)
        closedir(listing);
}

static void write_report(const char *folder)
{
    run_folder_tidy(&node.names, folder);
    /* What is left, less a quarter for writing it all down. */
    int64_t left = closing_deadline_ns - clock_ns(CLOCK_MONOTONIC);
    char seconds[32];
    snprintf(seconds, sizeof seconds, "%d", (int)MAX(left / 4 * 3 / NS_PER_SECOND, 1));
    int status = 0;
    char *line = run_itac((const char *[]){"finish", folder, "--seconds", seconds, NULL}, &status);
    if (!line || !line[0]) {
        free(line);
        line = format_text("itac: the report could not be written; try: itac report %s\n", folder);
    }
    say_what_was_not_written(folder);
    say_at_end(line);
    free(line);
    char path[PATH_MAX];
    checks_failed = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FOUND_ERRORS;
    if (checks_failed && path_join(path, folder, FAILED_FILE))
        file_replace(path, "", 0);
}

static bool has_file(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return path_join(path, folder, name) && access(path, F_OK) == 0;
}

static bool has_report(const char *folder)
{
    return has_file(folder, "summary.json");
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Where the nodes are not known, the ranks of the first world stand for them. */
static bool is_last_by_ranks(const struct node_totals *totals)
{
    ARRAY(uint32_t) ranks = {0};
    uint32_t size = 0;
    ARRAY_EACH (process, totals->processes) {
        const struct process_state *state = &process->state;
        size = size || (state->flags & PROCESS_SPAWNED) ? size : state->world_size;
        if (!(state->flags & PROCESS_SPAWNED) && state->world_size == size &&
            (uint32_t)state->rank < size)
            *ARRAY_ADD(ranks) = (uint32_t)state->rank;
    }
    ARRAY_SORT(ranks, ascending);
    size_t distinct = 0;
    ARRAY_EACH (rank, ranks)
        if (!distinct || *rank != ranks.items[distinct - 1])
            ranks.items[distinct++] = *rank;
    bool last = distinct ? election_is_last(node.notes->folder, ranks.items, distinct, size)
                         : has_report(node.notes->folder);
    ARRAY_FREE(ranks);
    return last;
}

static void say_nothing_was_traced(const char *host)
{
    char *line = format_text(
        "itac: no rank was traced%s%s. The program may not use MPI, or link it statically "
        "(relink with libVT.a), or a script or container hid LD_PRELOAD.\n",
        host[0] ? " on " : "", host);
    say_at_end(line);
    free(line);
}

void close_run(const struct node_totals *totals)
{
    struct arena_notes *notes = node.notes;
    if (!node.process_count && node.count && node.index == 0 && node.settings.modes &&
        !node.quiet_if_unused)
        say_nothing_was_traced(node.count > 1 ? node.host : "");
    if (!notes->folder[0])
        return;
    if (!notes->elected && node.count)
        notes->is_last = election_is_last(notes->folder, &(uint32_t){(uint32_t)node.index}, 1,
                                          (uint32_t)node.count);
    else if (!notes->elected)
        notes->is_last = totals && is_last_by_ranks(totals);
    notes->elected = true;
    if (notes->is_last)
        write_report(notes->folder);
}

static bool all_nodes_finished(const char *folder)
{
    struct trace *trace = trace_open(folder, NULL);
    bool finished = trace;
    for (size_t i = 0; trace && i < trace->nodes.count; i++)
        finished &= (trace->nodes.items[i].flags & NODE_FINISHED) != 0;
    trace_close(trace);
    return finished;
}

void close_unreported_run(void)
{
    enum { LOOKS = 15, LOOK_MS = 200, SEARCH_SECONDS = 5 };
    char folder[PATH_MAX];
    alarm(SEARCH_SECONDS); /* a stalled file system has had its time on the nodes already */
    bool found = run_folder_find(&node.settings, &node.names, folder);
    alarm(0);
    if (!found) {
        if (!node.quiet_if_unused && run_folder_is_possible(&node.settings, &node.names))
            say_nothing_was_traced("");
        return;
    }
    /* Nodes that nobody waits for may be in their last moments. */
    for (int look = 0; look < LOOKS && !has_report(folder); look++) {
        bool finished = all_nodes_finished(folder);
        sleep_ns(LOOK_MS * NS_PER_MS);
        if (finished)
            break;
    }
    if (!has_report(folder))
        write_report(folder);
    checks_failed = has_file(folder, FAILED_FILE);
}

/* Follows a process's threads as they come and go, and reads how long each ran and stood in line.
 */
#include "aggregator/daemon/sampling/sampler.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

/* Watching a thread slows its start, so a program that starts them by the thousand gets a limit. */
enum { DESCRIPTORS_KEPT_FREE = 256, MOST_ALLOWANCE = 1024, ALLOWANCE_A_SECOND = 200 };

/* Descriptors are given out lowest first, and the trace's own files must still find some. */
static bool leaves_descriptors(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)fd + DESCRIPTORS_KEPT_FREE < limit.rlim_cur;
}

static void note_refusal(struct target *target, int error)
{
    struct failure *why = &target->refusal;
    if (error == ESRCH || why->text[0])
        return;
    char text[16];
    int fd = open("/proc/sys/kernel/perf_event_paranoid", O_RDONLY | O_CLOEXEC);
    long paranoia = strtol(proc_read(fd, text, sizeof text), NULL, 10);
    close(fd);
    errno = error;
    if (error == ENOMEM)
        fail(why, "locked memory ran out; raise kernel.perf_event_mlock_kb or `ulimit -l`");
    else if (error == EMFILE)
        fail(why, "file descriptors ran out; raise `ulimit -Hn`");
    else if (paranoia > 2)
        fail(why, "kernel.perf_event_paranoid is %ld, and must be 2 or less", paranoia);
    else
        fail(why,
             "perf_event_open failed (%m) although kernel.perf_event_paranoid is %ld; a "
             "container's seccomp filter or a setuid program can cause that",
             paranoia);
}

static int open_own_file(const struct sampled_thread *thread, const char *name)
{
    char path[48];
    snprintf(path, sizeof path, "task/%d/%s", thread->id, name);
    return proc_open(thread->target->pid, path);
}

static bool read_schedule(struct sampled_thread *thread)
{
    char text[96], *rest;
    if (!*proc_read(thread->schedule, text, sizeof text))
        return false;
    uint64_t cpu = strtoull(text, &rest, 10), queued = strtoull(rest, NULL, 10);
    thread->cpu = MAX(thread->cpu, cpu);
    thread->queued = MAX(thread->queued, queued);
    return true;
}

static void read_name(struct sampled_thread *thread)
{
    char text[sizeof thread->name + 1];
    int fd = open_own_file(thread, "comm");
    if (*proc_read(fd, text, sizeof text))
        snprintf(thread->name, sizeof thread->name, "%.*s", (int)strcspn(text, "\n"), text);
    close(fd);
}

static void add_thread(struct target *target, pid_t id, bool is_new)
{
    ARRAY_EACH (known, target->threads)
        if ((*known)->id == id && !(*known)->ended)
            return;
    struct sampled_thread *thread = allocate(1, sizeof *thread);
    *thread = (struct sampled_thread){.target = target, .id = id};
    thread->schedule = open_own_file(thread, "schedstat");

    if (thread->schedule < 0 ? errno == EMFILE : !leaves_descriptors(thread->schedule)) {
        note_refusal(target, EMFILE);
        close(thread->schedule);
        free(thread);
        return;
    }
    *ARRAY_ADD(target->threads) = thread;
    uint64_t period = sample_period_ns();
    if (period && probe_open_notices(&thread->notices, id) &&
        probe_open_samples(&thread->samples, id, period, node.settings.modes & MODE_HOTSPOTS))
        sampler_watch(thread->samples.fd, thread);
    else if (period)
        note_refusal(target, errno);
    if (thread->notices.page)
        sampler_watch(thread->notices.fd, thread);
    read_schedule(thread);
    read_name(thread);
    sched_getaffinity(id, sizeof thread->cores, &thread->cores);
    thread->first_cpu = thread->cpu;
    thread->first_seen = thread->last_seen = clock_ns(CLOCK_MONOTONIC);
    if (is_new) { /* all that it has done belongs to the run */
        thread->first_seen -= (int64_t)(thread->cpu + thread->queued);
        thread->cpu = thread->queued = 0;
    }
}

static void threads_find(struct target *target, bool are_new)
{
    DIR *folder = fdopendir(proc_open(target->pid, "task"));
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            add_thread(target, (pid_t)strtol(entry->d_name, NULL, 10), are_new);
    closedir(folder);
}

void threads_start(struct target *target)
{
    target->usage.allowance = MOST_ALLOWANCE;
    threads_read(target, clock_ns(CLOCK_MONOTONIC));
    threads_find(target, false);
}

static void take_notice(const struct perf_event_header *record, void *context)
{
    struct target *target = context;
    if (record->type == PERF_RECORD_MMAP2) {
        const struct {
            uint32_t pid, thread;
            uint64_t begin, size, file_offset, device, inode, generation, flags;
            char path[];
        } *map = (const void *)(record + 1);
        struct mapping mapping = {
            .begin = map->begin, .end = map->begin + map->size, .file_offset = map->file_offset};
        space_map(&target->space, mapping, map->path, map->inode);
    } else if (record->type == PERF_RECORD_FORK) {
        const struct {
            pid_t pid, parent, thread;
        } *child = (const void *)(record + 1);
        if (child->pid == target->pid && target->usage.allowance) {
            target->usage.allowance--;
            add_thread(target, child->thread, true);
            threads_find(target, true); /* it may have started others before we listened */
        }
    } else if (record->type == PERF_RECORD_LOST) {
        space_read(&target->space);
        threads_find(target, true);
    }
}

void threads_take_notices(struct target *target)
{
    for (size_t i = 0; i < target->threads.count; i++)
        probe_drain(&target->threads.items[i]->notices, take_notice, target);
}

/* The event's own count of CPU time outlasts the thread, unlike its files. */
static bool read_count(struct sampled_thread *thread)
{
    uint64_t counted;
    if (!thread->samples.page || read(thread->samples.fd, &counted, sizeof counted) <= 0)
        return false;
    thread->counted_cpu = thread->first_cpu + counted;
    return true;
}

void thread_end(struct sampled_thread *thread)
{
    if (thread->ended)
        return;
    samples_take(thread);
    read_count(thread);
    if (thread->notices.page) /* otherwise it may have been gone for long */
        thread->last_seen = clock_ns(CLOCK_MONOTONIC);
    thread->ended = true;
    probe_close(&thread->samples);
    probe_close(&thread->notices);
    close(thread->schedule);
}

/* For a kernel that is built without schedstat. The thread's end then comes as a notice. */
static bool counts_instead(struct sampled_thread *thread)
{
    return thread->schedule < 0 && read_count(thread);
}

/* Appends what the threads have done since they were last read, and returns their CPU time. */
static int64_t read_each(struct target *target, int64_t now, struct buffer *items, size_t *count)
{
    int64_t total = 0;
    for (size_t i = 0; i < target->threads.count; i++) {
        struct sampled_thread *thread = target->threads.items[i];
        uint64_t cpu = thread->cpu, queued = thread->queued;
        if (!thread->ended && (read_schedule(thread) || counts_instead(thread)))
            thread->last_seen = now;
        else
            thread_end(thread);
        thread->cpu = MAX(thread->cpu, thread->counted_cpu);
        if (thread->cpu == cpu && thread->queued == queued)
            continue;
        if (!thread->ended)
            sched_getaffinity(thread->id, sizeof thread->cores, &thread->cores);
        buffer_put_number(items, i);
        buffer_put_number(items, thread->cpu / NS_PER_US - cpu / NS_PER_US);
        buffer_put_number(items, thread->queued / NS_PER_US - queued / NS_PER_US);
        total += (int64_t)(thread->cpu - cpu);
        ++*count;
    }
    return total;
}

bool threads_read(struct target *target, int64_t now)
{
    struct timespec clock;
    bool lives = !target->process->dead && clock_gettime(target->usage.clock, &clock) == 0;
    int64_t cpu = lives ? clock.tv_sec * NS_PER_SECOND + clock.tv_nsec : 0;
    bool has_run = !lives || cpu != target->usage.cpu;
    bool misses_births =
        !sample_period_ns() || target->refusal.text[0] || target->usage.allowance < MOST_ALLOWANCE;
    if (target->usage.read_at && lives && has_run && misses_births)
        threads_find(target, true);
    int64_t earned = (now - target->usage.read_at) / (NS_PER_SECOND / ALLOWANCE_A_SECOND);
    target->usage.allowance = (uint32_t)MIN(target->usage.allowance + earned, MOST_ALLOWANCE);
    struct buffer items = {0};
    size_t count = 0;
    int64_t of_threads = has_run ? read_each(target, now, &items, &count) : 0;
    if (!lives)
        cpu = target->usage.cpu + of_threads;
    struct readings *readings = &target->usage.readings;
    if (target->usage.read_at) {
        buffer_put_number(&readings->bytes, (uint64_t)MAX(cpu - target->usage.cpu, 0) / NS_PER_US);
        put_list(&readings->bytes, count, &items);
        readings_close(readings, target->usage.read_at, now);
    }
    ARRAY_FREE(items);
    target->usage.read_at = now;
    target->usage.cpu = cpu;
    return has_run;
}

static void put_thread(struct draft *draft, struct sampled_thread *thread)
{
    struct buffer *out = &draft->content;
    if (!thread->ended) {
        read_name(thread);
        thread->last_seen = thread->target->usage.read_at;
    }
    buffer_put_number(out, (uint64_t)thread->id);
    buffer_put_text(out, thread->name);
    buffer_put_number(out, draft_age(draft, MAX(thread->first_seen, thread->target->flushed)));
    buffer_put_number(out, draft_age(draft, thread->last_seen));
    buffer_put_number(out, (uint64_t)CPU_COUNT(&thread->cores));
    for (unsigned core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &thread->cores))
            buffer_put_number(out, core);
}

void threads_flush(struct target *target)
{
    struct draft draft = draft_begin();
    buffer_put_text(&draft.content, target->refusal.text);
    buffer_put_number(&draft.content, strtoul(getenv("SLURM_CPUS_ON_NODE") ?: "", NULL, 10));
    cpu_set_t usable = {0};
    sched_getaffinity(0, sizeof usable, &usable);
    buffer_put_number(&draft.content, (uint64_t)CPU_COUNT(&usable));
    buffer_put_number(&draft.content, target->threads.count);
    size_t kept = 0;
    ARRAY_EACH (thread, target->threads) {
        put_thread(&draft, *thread);
        if ((*thread)->ended)
            free(*thread);
        else
            target->threads.items[kept++] = *thread;
    }
    target->threads.count = kept;
    draft_put_readings(&draft, &target->usage.readings);
    draft_submit(&draft, EXTRA_THREADS, target->process->chunk);
}

/* Memory, disk and network from /proc, and the perf events that the user has named. */
#include "aggregator/daemon/sampling/event_names.h"
#include "aggregator/daemon/sampling/sampler.h"
#include "config/values.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

enum { NAMED_LIMIT = 8 };
#define MISSING UINT64_MAX
#define LEAST_SPAN_NS (100 * NS_PER_MS)

struct counter {
    char name[64];
    enum counter_unit unit;
    const char *problem;
    uint64_t (*read)(const struct counter *counter); /* all so far, or MISSING */
    ARRAY(int) fds;
    const char *label; /* of its line in a file */
    int column;
    uint64_t before;
};

struct counter_set {
    ARRAY(struct counter) counters;
    int64_t read_at;
    struct readings readings;
};

static uint64_t number_in_column(const char *text, int column)
{
    char *rest = (char *)text;
    uint64_t value = 0;
    for (int i = 0; i <= column; i++)
        value = strtoull(rest, &rest, 10);
    return value;
}

static uint64_t read_memory(const struct counter *counter)
{
    char text[160];
    uint64_t pages = number_in_column(proc_read(counter->fds.items[0], text, sizeof text), 1);
    return pages ? pages * (uint64_t)getpagesize() : MISSING;
}

static uint64_t read_labelled(const struct counter *counter)
{
    char text[512];
    const char *line = strstr(proc_read(counter->fds.items[0], text, sizeof text), counter->label);
    return line ? number_in_column(line + strlen(counter->label), 0) : MISSING;
}

static uint64_t read_network(const struct counter *counter)
{
    char text[16384], *rest = proc_read(counter->fds.items[0], text, sizeof text);
    uint64_t total = *text ? 0 : MISSING;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strchr(line, ':') && strncmp(line + strspn(line, " "), "lo:", 3) != 0)
            total += number_in_column(strchr(line, ':') + 1, counter->column);
    return total;
}

/* Scaled up for the time that it had to share the hardware with other events. */
static uint64_t read_event(const struct counter *counter)
{
    double total = 0;
    bool counted = false;
    ARRAY_EACH (fd, counter->fds) {
        struct {
            uint64_t value, enabled, running;
        } count;
        if (read(*fd, &count, sizeof count) == sizeof count && count.running) {
            total += (double)count.value * ((double)count.enabled / (double)count.running);
            counted = true;
        }
    }
    return counted ? (uint64_t)total : MISSING;
}

static void add_file(struct counter_set *set, struct counter counter, pid_t pid, const char *file)
{
    int fd = proc_open(pid, file);
    counter.problem = fd < 0 ? "/proc does not show it" : "";
    *ARRAY_ADD(counter.fds) = fd;
    counter.before = counter.read(&counter);
    *ARRAY_ADD(set->counters) = counter;
}

/* On each thread that there is; those that they start inherit it. Returns the problem, or "". */
static const char *open_event(struct counter *counter, pid_t pid)
{
    struct named_event event;
    if (!event_named(counter->name, &event))
        return "no event has this name";
    struct perf_event_attr attributes = {.type = event.type,
                                         .config = event.config,
                                         .inherit = 1,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                        PERF_FORMAT_TOTAL_TIME_RUNNING};
    ARRAY(pid_t) threads = {0};
    DIR *folder = fdopendir(proc_open(pid, "task"));
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            *ARRAY_ADD(threads) = (pid_t)strtol(entry->d_name, NULL, 10);
    if (folder)
        closedir(folder);
    int error = 0;
    ARRAY_EACH (thread, threads) {
        int fd = event_open(attributes, *thread, event.in_kernel);
        if (fd >= 0)
            *ARRAY_ADD(counter->fds) = fd;
        else if (errno != ESRCH)
            error = errno;
    }
    ARRAY_FREE(threads);
    if (error == EACCES || error == EPERM)
        return "kernel.perf_event_paranoid forbids it";
    if (error == EMFILE)
        return "file descriptors ran out";
    return error ? "this machine does not have it" : "";
}

static void add_named_events(struct counter_set *set, pid_t pid)
{
    const char *names = node.settings.counters;
    struct counter counter = {.unit = UNIT_EVENTS, .read = read_event};
    for (int count = 0; list_next(&names, ", ", counter.name, sizeof counter.name); count++) {
        struct counter *added = ARRAY_ADD(set->counters);
        *added = counter;
        added->problem = count < NAMED_LIMIT ? open_event(added, pid) : "only 8 are counted";
    }
}

struct counter_set *counters_open(pid_t pid)
{
    static const struct counter memory = {"memory", UNIT_BYTES_HELD, .read = read_memory},
                                disk[] = {{"disk read", UNIT_BYTES_MOVED, .read = read_labelled,
                                           .label = "\nread_bytes:"},
                                          {"disk written", UNIT_BYTES_MOVED, .read = read_labelled,
                                           .label = "\nwrite_bytes:"}},
                                network[] = {
                                    {"network received", UNIT_BYTES_MOVED, .read = read_network},
                                    {"network sent", UNIT_BYTES_MOVED, .read = read_network,
                                     .column = 8}};
    struct counter_set *set = allocate(1, sizeof *set);
    set->read_at = clock_ns(CLOCK_MONOTONIC);
    if (pid)
        add_file(set, memory, pid, "statm");
    for (size_t i = 0; i < COUNT_OF(disk); i++)
        add_file(set, pid ? disk[i] : network[i], pid ?: getpid(), pid ? "io" : "net/dev");
    if (pid)
        add_named_events(set, pid);
    return set;
}

void counters_read(struct counter_set *set, int64_t now, bool last)
{
    if (!last && now - set->read_at < LEAST_SPAN_NS)
        return;
    ARRAY_EACH (counter, set->counters) {
        uint64_t value = *counter->problem ? MISSING : counter->read(counter);
        if (value != MISSING && counter->unit != UNIT_BYTES_HELD) {
            uint64_t before = counter->before;
            counter->before = value;
            value -= MIN(value, before);
        }
        buffer_put_number(&set->readings.bytes, value + 1);
    }
    readings_close(&set->readings, set->read_at, now);
    set->read_at = now;
}

void counters_flush(struct counter_set *set, uint32_t owner)
{
    if (!set->readings.times.count)
        return;
    struct draft draft = draft_begin();
    buffer_put_number(&draft.content, set->counters.count);
    ARRAY_EACH (counter, set->counters) {
        buffer_put_text(&draft.content, counter->name);
        buffer_put_number(&draft.content, counter->unit);
        buffer_put_text(&draft.content, counter->problem);
    }
    draft_put_readings(&draft, &set->readings);
    draft_submit(&draft, EXTRA_COUNTERS, owner);
}

void counters_close(struct counter_set *set)
{
    ARRAY_EACH (counter, set->counters) {
        ARRAY_EACH (fd, counter->fds)
            close(*fd);
        ARRAY_FREE(counter->fds);
    }
    ARRAY_FREE(set->counters);
    free(set);
}

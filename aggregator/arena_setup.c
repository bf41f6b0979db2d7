#include "aggregator/arena_setup.h"

#include "trace/ticks.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 8U
#endif

/* A process, its thread and its communicators. */
enum { LEAST_CHUNKS = 4 };

struct clock_anchor clock_anchor_take(bool use_counter)
{
    struct clock_anchor best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int tries = 0; tries < 5; tries++) {
        uint64_t before = ticks_read(use_counter);
        struct clock_anchor anchor = {0, clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_REALTIME)};
        uint64_t spread = ticks_read(use_counter) - before;
        anchor.ticks = use_counter ? before + spread / 2 : (uint64_t)anchor.monotonic_ns;
        if (spread < shortest) {
            shortest = spread;
            best = anchor;
        }
    }
    return best;
}

/* The kernel tests the counter, and withdraws it as a clock source if it misbehaves. */
static bool counter_is_steady(void)
{
    char sources[256] = " ";
    int fd = open("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool read_it = read(fd, sources + 1, sizeof sources - 2) > 0;
    close(fd);
    return read_it && (strstr(sources, " tsc ") || strstr(sources, " arch_sys_counter "));
}

static uint64_t measure_rate(void)
{
    struct clock_anchor first = clock_anchor_take(true);
    sleep_ns(NS_PER_MS / 2);
    struct clock_anchor second = clock_anchor_take(true);
    return (uint64_t)((double)(second.ticks - first.ticks) * NS_PER_SECOND /
                      (double)(second.monotonic_ns - first.monotonic_ns));
}

#define PUT(fd, base, type, field, value)                                                          \
    (pwrite(fd, value, sizeof((type *)0)->field, (base) + (off_t)offsetof(type, field)) ==         \
     (ssize_t)sizeof((type *)0)->field)

int arena_create(struct failure *why)
{
    /* Growing a file past this limit, even one in memory, raises SIGXFSZ. */
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    uint32_t chunks = (uint32_t)MIN(CHUNK_LIMIT, limit.rlim_cur / CHUNK_SIZE);
    if (chunks < LEAST_CHUNKS) {
        fail(why, "the file size limit (ulimit -f) of %llu KiB is too low for shared memory",
             (unsigned long long)limit.rlim_cur / 1024);
        return -1;
    }
    int fd = memfd_create(ARENA_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_NOEXEC_SEAL);
    if (fd < 0) /* before Linux 6.3 */
        fd = memfd_create(ARENA_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    uint64_t rate = counter_is_steady() ? measure_rate() : 0;
    struct clock_anchor anchor = clock_anchor_take(rate);
    if (fd >= 0 && ftruncate(fd, chunk_offset(chunks)) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        PUT(fd, 0, struct arena_header, magic, &(uint64_t){ARENA_MAGIC}) &&
        PUT(fd, 0, struct arena_header, ticks_per_second, &rate) &&
        PUT(fd, NOTES_OFFSET, struct arena_notes, ticks_per_second, &rate) &&
        PUT(fd, NOTES_OFFSET, struct arena_notes, first_anchor, &anchor))
        return fd;
    fail(why, "cannot make shared memory: %m");
    if (fd >= 0)
        close(fd);
    return -1;
}

bool arena_assign(int arena, const char *run_id, bool hosted)
{
    char id[RUN_ID_SIZE] = "";
    snprintf(id, sizeof id, "%s", run_id);
    return PUT(arena, 0, struct arena_header, run_id, id) &&
           PUT(arena, 0, struct arena_header, hosted, &(uint32_t){hosted}) &&
           PUT(arena, NOTES_OFFSET, struct arena_notes, run_id, id);
}

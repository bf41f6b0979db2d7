#include "collector/attach.h"

#include "aggregator/meeting.h"
#include "aggregator/run_identity.h"
#include "collector/library.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define PATIENCE_NS (1500 * NS_PER_MS)
#define NAP_NS (50 * NS_PER_MS)

static struct {
    int fd;
    struct stat identity;
    struct arena_header *header;
    char run_id[RUN_ID_SIZE];
    bool hosted;
    _Atomic uint64_t given_up; /* the heartbeat at the time, plus one */
} arena = {.fd = -1};

/* A closed pipe or a full file on stderr raises a signal, which must not end the program. */
static void say(const char *line)
{
    sigset_t raised;
    sigset_t original;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &original);
    if (dprintf(STDERR_FILENO, "%s\n", line) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&raised, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_SETMASK, &original, NULL);
}

void attach_warn(const char *format, ...)
{
    static bool warned;
    if (warned ||
        (arena.header ? atomic_exchange(&arena.header->warned, 1) : launcher_rank(environ) > 0))
        return;
    warned = true;
    char line[1024] = "itac: ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + strlen(line), sizeof line - strlen(line), format, arguments);
    va_end(arguments);
    say(line);
}

/* The program may have closed our descriptor, and the number may be its own by now. */
static bool still_ours(void)
{
    struct stat now;
    return fstat(arena.fd, &now) == 0 && now.st_ino == arena.identity.st_ino &&
           now.st_dev == arena.identity.st_dev;
}

/* A description of our own, since locks belong to descriptions. */
static int reopen(const char *process, int fd, unsigned long long inode)
{
    char path[64];
    char target[64] = "";
    struct stat status;
    snprintf(path, sizeof path, "/proc/%s/fd/%d", process, fd);
    if (readlink(path, target, sizeof target - 1) < 0 || !strstr(target, "memfd:" ARENA_NAME) ||
        stat(path, &status) != 0 || (inode && status.st_ino != inode))
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

static bool map_header(int fd)
{
    struct arena_header *header =
        fd < 0 ? MAP_FAILED : mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header != MAP_FAILED && header->magic == ARENA_MAGIC &&
        strncmp(header->run_id, arena.run_id, RUN_ID_SIZE) == 0 &&
        fstat(fd, &arena.identity) == 0) {
        arena.fd = fd;
        arena.header = header;
        return true;
    }
    int error = header == MAP_FAILED ? errno : EPROTO;
    if (header != MAP_FAILED)
        munmap(header, sizeof *header);
    if (fd >= 0)
        close(fd);
    errno = error;
    return false;
}

/* From the plugin or `itac run`: inherited, or else out of the host's own descriptors. */
static bool attach_to_host(void)
{
    const char *value = getenv(ARENA_VARIABLE);
    if (!value)
        return false;
    char *rest;
    int fd = (int)strtol(value, &rest, 10);
    unsigned long long inode = *rest == ':' ? strtoull(rest + 1, &rest, 10) : 0;
    if (!inode || *rest != ':')
        return false;
    int own = reopen("self", fd, inode);
    if (own >= 0)
        close(fd);
    return map_header(own >= 0 ? own : reopen(rest + 1, fd, inode));
}

struct arena_header *attach(void)
{
    struct failure why;
    run_identify(environ, arena.run_id);
    if (!attach_to_host()) {
        char prefix[PATH_MAX] = "";
        library_install_prefix(prefix);
        int given = meeting_join(arena.run_id, prefix, &why);
        bool mapped = given >= 0 && (map_header(reopen("self", given, 0)) ||
                                     fail(&why, "cannot map the shared memory: %m"));
        if (given >= 0)
            close(given);
        if (!mapped) {
            attach_warn("%s; running untraced", why.text);
            return NULL;
        }
    }
    arena.hosted = arena.header->hosted;
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + 2 * PATIENCE_NS;
    while (!arena.header->ready && clock_ns(CLOCK_MONOTONIC) < deadline)
        futex_wait(&arena.header->ready, 0, NAP_NS);
    arena.header->processes_staying++;
    return arena.header;
}

void *attach_claim(size_t size, uint32_t *chunk)
{
    errno = EBADF;
    if (!still_ours())
        return NULL;
    for (int tries = 0; tries < CHUNK_LIMIT; tries++) {
        *chunk = ++arena.header->chunks_claimed;
        errno = ENOSPC;
        if (!*chunk || *chunk >= arena.identity.st_size / CHUNK_SIZE)
            return NULL;
        struct chunk_header *header =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, arena.fd, chunk_offset(*chunk));
        if (header == MAP_FAILED)
            return NULL;
        madvise(header, size, MADV_DONTDUMP);
        if (atomic_compare_exchange_strong(&header->type, &(uint32_t){CHUNK_FREE}, CHUNK_CLAIMED))
            return header;
        munmap(header, size);
    }
    return NULL;
}

/* A mapping keeps the description, and so the lock, alive with no descriptor for anyone to close.
 */
bool attach_own(uint32_t chunk)
{
    int fd = reopen("self", arena.fd, arena.identity.st_ino);
    if (fd < 0)
        return false;
    struct flock lock = chunk_lock(chunk);
    void *pin = mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
    bool held = pin != MAP_FAILED && madvise(pin, 1, MADV_DONTFORK) == 0 &&
                fcntl(fd, F_OFD_SETLK, &lock) == 0;
    close(fd);
    return held;
}

bool attach_await_room(struct ring_ends *ends, uint64_t head, uint64_t capacity, uint64_t wanted)
{
    uint32_t beat = arena.header->heartbeat;
    if (arena.given_up == (uint64_t)beat + 1)
        return false;
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    int64_t last_sign = start;
    arena_ring_doorbell(arena.header);
    for (;;) {
        ring_await_room(ends, head, capacity, wanted, NAP_NS);
        if (ring_room(ends, head, capacity) >= wanted)
            return true;
        int64_t now = clock_ns(CLOCK_MONOTONIC);
        if (beat != arena.header->heartbeat) {
            beat = arena.header->heartbeat;
            last_sign = now;
        }
        if (now - last_sign > PATIENCE_NS || now - start > 4 * PATIENCE_NS ||
            (still_ours() && !chunk_owner_lives(arena.fd, 0)))
            break;
        futex_wake(&arena.header->doorbell);
    }
    arena.given_up = (uint64_t)beat + 1;
    return false;
}

bool attach_leave(int64_t timeout_ns)
{
    bool last = --arena.header->processes_staying == 0;
    return !arena.hosted && last &&
           meeting_await_report(arena.run_id, still_ours() ? arena.fd : -1,
                                (int)(timeout_ns / NS_PER_MS), say);
}

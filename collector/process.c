#include "collector/process.h"

#include "aggregator/run_identity.h"
#include "collector/attach.h"
#include "collector/comms.h"
#include "collector/library.h"
#include "collector/messages.h"
#include "collector/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { TEXT_BUCKETS = 65536, COMMAND_LIMIT = 4096 };
#define POLL_GAP_NS NS_PER_MS

struct process process = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static struct process_chunk *shared;
static int mpi_users; /* MPI_Init and open sessions */
static bool exiting;

static struct {
    char *bytes;
    uint32_t size, count;
    uint32_t *offsets; /* a hash table */
} texts;

uint32_t process_add_text(const char *text, size_t size)
{
    if (!text || !text[0])
        return 0;
    pthread_mutex_lock(&process.lock);
    size_t at = hash_text(0, text) % TEXT_BUCKETS;
    while (texts.offsets[at] && (texts.offsets[at] + size > texts.size ||
                                 memcmp(texts.bytes + texts.offsets[at], text, size) != 0))
        at = (at + 1) % TEXT_BUCKETS;
    if (!texts.offsets[at] && size <= TEXTS_SIZE - texts.size && texts.count < TEXT_BUCKETS / 2) {
        memcpy(texts.bytes + texts.size, text, size);
        memcpy(shared->texts + texts.size, text, size);
        texts.offsets[at] = texts.size;
        texts.count++;
        shared->text_size = texts.size += (uint32_t)size;
    }
    uint32_t offset = texts.offsets[at];
    pthread_mutex_unlock(&process.lock);
    return offset;
}

void process_publish(void)
{
    shared->state = process.state;
}

static void update_restricted(void)
{
    size_t windows = 0;
    if (process.filter)
        filter_windows(process.filter, &windows);
    process.restricted = process.phase != PHASE_RECORDING || process.paused ||
                         process.state.finalize_begin || process.least_ticks || windows ||
                         (!process.traces && !(process.settings->modes & MODE_PROFILE));
}

bool process_keeps_time(uint64_t begin, uint64_t end)
{
    size_t count = 0;
    const struct time_window *windows =
        process.filter ? filter_windows(process.filter, &count) : NULL;
    double from = (double)(int64_t)(begin - process.state.init_end) / process.ticks_per_ns;
    double to = (double)(int64_t)(end - process.state.init_end) / process.ticks_per_ns;
    for (size_t i = 0; i < count; i++)
        if (to >= (double)windows[i].from_ns && from < (double)windows[i].to_ns)
            return true;
    return !count;
}

static void tell_pause(uint64_t now)
{
    uint64_t message[] = {now, process.paused};
    if (!(process.settings->modes & MODE_PROFILE))
        message_send(EXTRA_PAUSES, message, sizeof message);
}

void process_set_paused(bool paused)
{
    pthread_mutex_lock(&process.lock);
    struct process_state *state = &process.state;
    if (process.phase == PHASE_RECORDING && paused != process.paused) {
        uint64_t now = ticks();
        if (!paused && state->paused_since)
            state->paused_time += now - state->paused_since;
        state->paused_since = paused ? now : 0;
        process.paused = paused;
        tell_pause(now);
        update_restricted();
        process_publish();
    } else if (process.phase == PHASE_IDLE) {
        process.paused = paused;
    }
    pthread_mutex_unlock(&process.lock);
}

void process_note_abort(int code)
{
    process.state.flags |= PROCESS_ABORTED;
    process.state.abort_code = code;
    process_publish();
}

static void forget_in_child(void)
{
    process.phase = PHASE_OFF;
    process.restricted = true;
    process.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    current_thread = NULL;
}

static bool is_traced(void)
{
    return (process.phase == PHASE_RECORDING || process.phase == PHASE_FINALIZED) &&
           process.state.pid == (uint32_t)getpid();
}

static void note_exit_code(int code, void *unused)
{
    (void)unused;
    if (!is_traced())
        return;
    shared->exit_code = code;
    process.state.flags |= PROCESS_EXITING;
    process_publish();
}

/* Writes everything again, in case the program has written over it. */
static void restore_shared(void)
{
    memcpy(shared->texts, texts.bytes, texts.size);
    shared->text_size = texts.size;
    threads_restore_shared();
    process_publish();
}

static void leave(void)
{
    if (shared->left == 1)
        return;
    messages_flush();
    restore_shared();
    shared->left = 1;
    bool checks_failed = attach_leave(process.settings->finish_timeout_ns);
    /* The one case in which we change an exit code: the user asked for errors to fail the job. */
    if (checks_failed && (process.settings->modes & MODE_CHECK) && !shared->exit_code) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

/* Another library's destructor may still call MPI_Finalize; process_mpi_ended then leaves. */
__attribute__((destructor)) static void unload(void)
{
    if (!is_traced())
        return;
    int saved_errno = errno;
    exiting = true;
    if (!process.in_mpi) {
        thread_close_all(ticks());
        process.state.finalize_begin = process.state.finalize_end = ticks();
        process.phase = PHASE_FINALIZED;
        update_restricted();
    }
    if (process.phase == PHASE_FINALIZED)
        leave();
    errno = saved_errno;
}

static uint32_t add_command_line(void)
{
    char line[COMMAND_LIMIT];
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, line, sizeof line);
    if (fd >= 0)
        close(fd);
    if (size <= 0)
        return 0;
    for (char *at = line; at < line + size; at++)
        if (!*at)
            *at = ' ';
    line[size - 1] = '\0';
    return process_add_text(line, (size_t)size);
}

static bool is_wanted(void)
{
    char program[4096] = "";
    return process.settings->modes &&
           !(readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
             settings_exclude_program(process.settings, program));
}

/* The aggregator has read the files; this process's own variables lie on top. */
static void take_settings(void)
{
    struct settings *settings = process.settings;
    bool off = false;
    if (process.arena->ready == 1) {
        *settings = process.arena->settings;
        off = !settings->modes;
        settings_apply_environment(settings, environ, NULL);
    }
    if (off)
        settings->modes = 0;
}

static bool claim_process_chunk(void)
{
    texts.bytes = calloc(TEXTS_SIZE, 1);
    texts.offsets = calloc(TEXT_BUCKETS, sizeof *texts.offsets);
    texts.size = 1;
    shared = texts.bytes && texts.offsets ? attach_claim(sizeof *shared, &process.chunk) : NULL;
    if (!shared || !attach_own(process.chunk)) {
        attach_warn("cannot set up shared memory: %m; running untraced");
        return false;
    }
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    shared->pid_namespace = pid_namespace.st_ino;
    const char *task = getenv("SLURM_PROCID");
    process.state = (struct process_state){
        .world = launcher_world(environ),
        .init_begin = ticks(),
        .rank = MAX(launcher_rank(environ), 0),
        .world_size = (uint32_t)MAX(launcher_size(environ), MAX(launcher_rank(environ), 0) + 1),
        .pid = (uint32_t)getpid(),
        .task = task ? (int32_t)strtol(task, NULL, 10) : -1,
        .command = add_command_line(),
    };
    process_publish();
    shared->header.process = process.chunk;
    shared->header.type = CHUNK_PROCESS;
    return true;
}

static bool start(void)
{
    static struct settings settings;
    process.settings = &settings;
    settings_defaults(&settings);
    settings_apply_environment(&settings, environ, NULL);
    if (!settings.modes || !(process.arena = attach()))
        return false;
    take_settings();
    uint64_t rate = process.arena->ticks_per_second;
    process.use_counter = rate != 0;
    process.ticks_per_ns = rate ? (double)rate / NS_PER_SECOND : 1;
    if (!is_wanted() || !claim_process_chunk()) {
        process.arena->processes_staying--;
        return false;
    }
    struct failure why;
    process.filter = filter_create(&settings, &why);
    if (!process.filter)
        attach_warn("%s; tracing with no filter", why.text);
    process.poll_gap_ticks = (uint64_t)(POLL_GAP_NS * process.ticks_per_ns);
    if (process.filter)
        process.least_ticks =
            (uint64_t)((double)filter_least_ns(process.filter) * process.ticks_per_ns);
    process.traces = !(settings.modes & MODE_PROFILE);
    pthread_atfork(NULL, NULL, forget_in_child);
    on_exit(note_exit_code, NULL);
    arena_ring_doorbell(process.arena);
    return true;
}

bool process_start(void)
{
    pthread_mutex_lock(&process.lock);
    static bool starting; /* instrumented code, such as the program's own malloc, may come here */
    if (process.phase == PHASE_IDLE && !starting) {
        int saved_errno = errno;
        starting = true;
        process.phase = start() ? PHASE_RECORDING : PHASE_OFF;
        process.restricted = true;
        errno = saved_errno;
    }
    pthread_mutex_unlock(&process.lock);
    return process.phase == PHASE_RECORDING || process.phase == PHASE_FINALIZED;
}

/* What depends on the rank, which is known only now. */
static void open_window(uint64_t now)
{
    struct process_state *state = &process.state;
    int size = (int)state->world_size;
    state->init_end = now;
    state->paused_time = 0;
    process.traces = !(process.settings->modes & MODE_PROFILE) &&
                     (!process.filter || filter_keeps_rank(process.filter, state->rank, size));
    if (process.filter && filter_starts_paused(process.filter, state->rank, size))
        process.paused = true;
    state->paused_since = process.paused ? now : 0;
    if (process.paused)
        tell_pause(now);
    update_restricted();
    if (process.restricted && !process.paused)
        state->flags |= PROCESS_FILTERED;
    process_publish();
}

void process_start_without_mpi(void)
{
    pthread_mutex_lock(&process.lock);
    if (process.phase == PHASE_IDLE && process_start()) {
        process.state.flags |= PROCESS_NO_MPI;
        open_window(process.state.init_begin);
    }
    pthread_mutex_unlock(&process.lock);
}

void process_mpi_starting(uint64_t begin)
{
    pthread_mutex_lock(&process.lock);
    if (!process.in_mpi) {
        /* Regions may have begun before, and times count from the start. */
        if (!(process.state.flags & PROCESS_NO_MPI))
            process.state.init_begin = begin;
        process.state.flags &= ~(uint32_t)PROCESS_NO_MPI;
        process.state.init_end = 0;
        process.state.mpi_library = process_add_text(mpi.path, strlen(mpi.path) + 1);
    } else if (process.phase == PHASE_FINALIZED) {
        process.phase = PHASE_RECORDING; /* sessions can start again */
        process.state.finalize_begin = process.state.finalize_end = 0;
        update_restricted();
    }
    process.in_mpi = true;
    process_publish();
    pthread_mutex_unlock(&process.lock);
    library_bind_newer_calls();
}

void process_mpi_started(uint64_t end, word session)
{
    pthread_mutex_lock(&process.lock);
    int level = mpi.abi.thread_multiple;
    if (session)
        process.session = session;
    else
        mpi.Query_thread(&level);
    process.threaded |= level == mpi.abi.thread_multiple;
    process.state.flags |=
        (process.threaded ? PROCESS_THREADED : 0) | (session ? PROCESS_SESSIONS : 0);
    mpi_users++;
    comms_start(!session);
    if (!process.state.init_end)
        open_window(end);
    process_publish();
    pthread_mutex_unlock(&process.lock);
}

bool process_mpi_ending(uint64_t begin)
{
    pthread_mutex_lock(&process.lock);
    bool last = --mpi_users <= 0;
    if (last) {
        mpi_users = 0;
        process.state.finalize_begin = begin;
        update_restricted();
        process_publish();
    }
    pthread_mutex_unlock(&process.lock);
    return last;
}

void process_mpi_ended(uint64_t end)
{
    int saved_errno = errno;
    thread_close_all(end);
    pthread_mutex_lock(&process.lock);
    process.state.finalize_end = end;
    process.phase = PHASE_FINALIZED;
    update_restricted();
    restore_shared();
    pthread_mutex_unlock(&process.lock);
    if (exiting)
        leave();
    errno = saved_errno;
}

void process_catch_up(void)
{
    int initialized = 0;
    int finalized = 0;
    mpi.Initialized(&initialized);
    mpi.Finalized(&finalized);
    pthread_mutex_lock(&process.lock);
    if (initialized && !finalized && !process.in_mpi && process_start()) {
        attach_warn("MPI was started out of slurm-itac's sight; tracing from here on");
        process_mpi_starting(ticks());
        process_mpi_started(ticks(), 0);
    }
    pthread_mutex_unlock(&process.lock);
}

/* A statically linked program loads no collector. So the sampler does for it what a collector
 * would: it claims a process's chunk, describes the program there, and holds the chunk's lock for
 * as long as the program lives. */
#include "aggregator/daemon/sampling/sampler.h"
#include "aggregator/run_identity.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { ENVIRONMENT_LIMIT = 1 << 20, COMMAND_LIMIT = 4096, FAMILY_LIMIT = 4096 };

struct adopted {
    int status; /* its statm, which stays its own if the pid is given out again */
    int lock;
    pid_t pid;
    struct process_chunk *shared;
};

static ARRAY(struct adopted) adopted;

static bool is_static(int program)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(program, ELF_C_READ, NULL);
    bool interpreted = elf_kind(elf) != ELF_K_ELF;
    GElf_Phdr part;
    for (int i = 0; !interpreted && gelf_getphdr(elf, i, &part); i++)
        interpreted = part.p_type == PT_INTERP;
    elf_end(elf);
    return !interpreted;
}

static bool is_traced(pid_t pid)
{
    ARRAY_EACH (known, adopted)
        if (known->pid == pid)
            return true;
    for (size_t i = 0; i < node.process_count; i++)
        if (node.processes[i]->pid == pid && !node.processes[i]->dead)
            return true;
    return false;
}

static bool is_wanted(pid_t pid)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (readlink(link, path, sizeof path - 1) <= 0 || strncmp(basename(path), "ld-", 3) == 0 ||
        settings_exclude_program(&node.settings, path))
        return false;
    int program = proc_open(pid, "exe");
    bool wanted = is_static(program);
    close(program);
    return wanted;
}

static size_t read_strings(pid_t pid, const char *name, char *text, size_t size)
{
    int fd = proc_open(pid, name);
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    return (size_t)MAX(length, 0);
}

static void describe(struct process_chunk *shared, pid_t pid)
{
    char *text = allocate(ENVIRONMENT_LIMIT, 1);
    ARRAY(char *) variables = {0};
    const char *end = text + read_strings(pid, "environ", text, ENVIRONMENT_LIMIT);
    for (char *at = text; at < end; at += strlen(at) + 1)
        *ARRAY_ADD(variables) = at;
    *ARRAY_ADD(variables) = NULL;
    int rank = MAX(launcher_rank(variables.items), 0);
    const char *task = environment_get(variables.items, "SLURM_PROCID");
    uint64_t now = node_ticks();
    shared->state = (struct process_state){
        .world = launcher_world(variables.items),
        .init_begin = now,
        .init_end = now,
        .rank = rank,
        .world_size = (uint32_t)MAX(launcher_size(variables.items), rank + 1),
        .flags = PROCESS_NO_MPI,
        .pid = (uint32_t)pid,
        .task = task ? (int32_t)strtol(task, NULL, 10) : -1,
        .command = 1,
    };
    ARRAY_FREE(variables);
    free(text);

    size_t size = read_strings(pid, "cmdline", shared->texts + 1, COMMAND_LIMIT);
    for (size_t i = 1; i < size; i++)
        shared->texts[i] = shared->texts[i] ?: ' ';
    shared->text_size = (uint32_t)size + 2;
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    shared->pid_namespace = pid_namespace.st_ino;
}

static void adopt(pid_t pid)
{
    uint32_t chunk = ++node.header->chunks_claimed;
    if (!chunk || chunk >= node.chunk_limit)
        return;
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", node.arena);
    struct flock lock = chunk_lock(chunk);
    struct adopted program = {.lock = open(name, O_RDWR | O_CLOEXEC), .pid = pid};
    program.shared = fcntl(program.lock, F_OFD_SETLK, &lock) != 0
                         ? MAP_FAILED
                         : mmap(NULL, sizeof *program.shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                                node.arena, chunk_offset(chunk));
    if (program.shared == MAP_FAILED) {
        close(program.lock);
        return;
    }
    program.status = proc_open(pid, "statm");
    describe(program.shared, pid);
    program.shared->header.process = chunk;
    program.shared->header.type = CHUNK_PROCESS;
    *ARRAY_ADD(adopted) = program;
    arena_ring_doorbell(node.header);
}

void adopt_static_programs(pid_t host)
{
    ARRAY(pid_t) family = {0};
    *ARRAY_ADD(family) = host;
    for (size_t i = 0; i < MIN(family.count, FAMILY_LIMIT); i++) {
        pid_t pid = family.items[i];
        if (is_traced(pid))
            continue;
        if (i && is_wanted(pid)) {
            adopt(pid);
            continue;
        }
        DIR *threads = fdopendir(proc_open(pid, "task"));
        for (const struct dirent *thread; threads && (thread = readdir(threads));) {
            char name[48], children[8192], *at = children;
            snprintf(name, sizeof name, "task/%.16s/children", thread->d_name);
            int fd = proc_open(pid, name);
            proc_read(fd, children, sizeof children);
            close(fd);
            for (long child; (child = strtol(at, &at, 10)) > 0;)
                *ARRAY_ADD(family) = (pid_t)child;
        }
        if (threads)
            closedir(threads);
    }
    ARRAY_FREE(family);
}

void adopted_release(void)
{
    for (size_t i = adopted.count; i--;) {
        struct adopted *program = &adopted.items[i];
        char text[16];
        if (strtol(proc_read(program->status, text, sizeof text), NULL, 10))
            continue;
        program->shared->state.finalize_begin = program->shared->state.finalize_end = node_ticks();
        munmap(program->shared, sizeof *program->shared);
        close(program->status);
        close(program->lock);
        *program = adopted.items[--adopted.count];
    }
}

#include "summarizer/import/temporary.h"

#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 8 };

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

struct removal {
    pid_t owner;
    char path[];
};

static void remove_at_exit(int status, void *argument)
{
    (void)status;
    struct removal *removal = argument;
    if (removal->owner == getpid())
        remove_tree(removal->path);
    free(removal);
}

/* A crash or a signal runs no exit handler, but it does close the pipe. */
static _Noreturn void remove_after_parent(const char *path, int pipe_end)
{
    setsid();
    dup2(pipe_end, STDIN_FILENO);
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0)
        for (long fd = sysconf(_SC_OPEN_MAX); fd > STDIN_FILENO; fd--)
            close((int)fd);
    char nothing;
    while (read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR)
        continue;
    remove_tree(path);
    _exit(EXIT_SUCCESS);
}

static bool start_remover(const char *path)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t remover = fork();
    if (remover == 0)
        remove_after_parent(path, ends[0]);
    close(ends[0]);
    if (remover < 0)
        close(ends[1]);
    return remover > 0;
}

char *temporary_folder(const char *prefix, struct failure *why)
{
    char *path = format_text("%sXXXXXX", prefix);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before); /* the remover keeps them blocked */
    bool made = mkdtemp(path);
    bool watched = made && start_remover(path);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!watched) {
        fail(why, "cannot make the temporary folder %sXXXXXX: %m", prefix);
        if (made)
            rmdir(path);
        free(path);
        return NULL;
    }
    size_t size = strlen(path) + 1;
    struct removal *removal = allocate(1, sizeof *removal + size);
    removal->owner = getpid();
    memcpy(removal->path, path, size);
    on_exit(remove_at_exit, removal);
    return path;
}

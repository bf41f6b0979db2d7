#include "aggregator/daemon/notices.h"

#include "aggregator/daemon/node.h"
#include "config/wording.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

struct warning {
    const char *topic;
    char *line;
    bool delivered;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct warning) warnings;
static struct buffer closing;

void warn_user(const char *topic, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_printable(text);

    pthread_mutex_lock(&lock);
    char *stored = node.notes->warnings;
    size_t used = strnlen(stored, sizeof node.notes->warnings - 1);
    bool known = strstr(stored, text); /* perhaps from the aggregator before this one */
    ARRAY_EACH (warning, warnings)
        known |= strcmp(warning->topic, topic) == 0;
    if (!known) {
        snprintf(stored + used, sizeof node.notes->warnings - used, "%s\n", text);
        *ARRAY_ADD(warnings) = (struct warning){topic, format_text("itac: %s\n", text), false};
    }
    pthread_mutex_unlock(&lock);
}

static bool has_first_rank(void)
{
    for (size_t i = 0; i < node.process_count; i++)
        if (node.processes[i]->shared->state.rank == 0)
            return true;
    return !node.process_count && node.index == 0;
}

void warnings_deliver(const char *folder)
{
    for (size_t i = 0;; i++) {
        pthread_mutex_lock(&lock);
        struct warning warning = i < warnings.count ? warnings.items[i] : (struct warning){0};
        pthread_mutex_unlock(&lock);
        if (!warning.line)
            return;
        if (warning.delivered)
            continue;
        int first = folder[0] ? run_folder_first_to(folder, warning.topic) : -1;
        if (first < 0 && !has_first_rank())
            continue; /* rank 0 may yet come */
        if (first && !say_now(warning.line))
            say_at_end(warning.line);
        pthread_mutex_lock(&lock);
        warnings.items[i].delivered = true;
        pthread_mutex_unlock(&lock);
    }
}

/* In a file that its owner does not append to, the owner would write over our line. */
static bool appends(pid_t pid)
{
    char path[64];
    char line[64];
    unsigned long flags = 0;
    snprintf(path, sizeof path, "/proc/%d/fdinfo/2", pid);
    FILE *info = fopen(path, "re");
    while (info && fgets(line, sizeof line, info))
        if (strncmp(line, "flags:", strlen("flags:")) == 0)
            flags = strtoul(line + strlen("flags:"), NULL, 8);
    if (info)
        fclose(info);
    return flags & O_APPEND;
}

/* Opened only for the moment: a launcher waits for all who hold its pipes. */
static bool say_through(pid_t pid, const char *text)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/2", pid);
    int fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool said = fstat(fd, &status) == 0 &&
                (S_ISFIFO(status.st_mode) || isatty(fd) || appends(pid)) &&
                write(fd, text, strlen(text)) > 0;
    close(fd);
    return said;
}

bool say_now(const char *text)
{
    for (size_t i = 0; i < node.process_count; i++) {
        const struct traced_process *process = node.processes[i];
        if (process->pid && !process->dead && !process->shared->state.finalize_end &&
            say_through(process->pid, text))
            return true;
    }
    return false;
}

void say_at_end(const char *text)
{
    pthread_mutex_lock(&lock);
    buffer_put(&closing, text, strlen(text));
    pthread_mutex_unlock(&lock);
}

char *last_words(void)
{
    struct buffer words = {0};
    pthread_mutex_lock(&lock);
    ARRAY_EACH (warning, warnings)
        if (!warning->delivered && has_first_rank())
            buffer_put(&words, warning->line, strlen(warning->line));
    buffer_put(&words, closing.items, closing.count);
    pthread_mutex_unlock(&lock);
    buffer_put_text(&words, "");
    return (char *)words.items;
}

char *warnings_copy(void)
{
    pthread_mutex_lock(&lock);
    char *copy = format_text("%.*s", (int)sizeof node.notes->warnings, node.notes->warnings);
    pthread_mutex_unlock(&lock);
    return copy;
}

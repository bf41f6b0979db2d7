/* How the sampler's blocks are put together, and reach the drain thread. */
#include "aggregator/daemon/sampling/sampler.h"

#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer finished;

struct draft draft_begin(void)
{
    enum { TRIES = 5, SAME_MOMENT_NS = 20000 };
    struct draft draft = {0};
    uint64_t ticks = 0;
    for (int i = 0; i < TRIES && clock_ns(CLOCK_MONOTONIC) - draft.now > SAME_MOMENT_NS; i++) {
        draft.now = clock_ns(CLOCK_MONOTONIC);
        ticks = node_ticks();
    }
    buffer_put_number(&draft.content, ticks);
    return draft;
}

uint64_t draft_age(const struct draft *draft, int64_t time)
{
    return (uint64_t)MAX(draft->now - time, 0) / NS_PER_US;
}

void readings_close(struct readings *readings, int64_t from, int64_t to)
{
    *ARRAY_ADD(readings->times) = (struct reading){to, MAX(to - from, 0), readings->bytes.count};
}

void draft_put_readings(struct draft *draft, struct readings *readings)
{
    size_t begin = 0;
    buffer_put_number(&draft->content, readings->times.count);
    ARRAY_EACH (reading, readings->times) {
        buffer_put_number(&draft->content, draft_age(draft, reading->time));
        buffer_put_number(&draft->content, (uint64_t)reading->span / NS_PER_US);
        buffer_put(&draft->content, readings->bytes.items + begin, reading->end - begin);
        begin = reading->end;
    }
    ARRAY_FREE(readings->times);
    ARRAY_FREE(readings->bytes);
}

void draft_submit(struct draft *draft, enum extra_subject subject, uint32_t owner)
{
    struct buffer block = {0};
    struct block_header header = {.type = BLOCK_EXTRA,
                                  .subject = (uint16_t)subject,
                                  .owner = owner,
                                  .first = (uint64_t)draft->now}; /* keeps them in order */
    block_append(&block, header, draft->content.items, draft->content.count);
    ARRAY_FREE(draft->content);
    pthread_mutex_lock(&lock);
    buffer_put(&finished, block.items, block.count);
    pthread_mutex_unlock(&lock);
    ARRAY_FREE(block);
}

void drafts_collect(struct buffer *out)
{
    pthread_mutex_lock(&lock);
    if (finished.count)
        buffer_put(out, finished.items, finished.count);
    ARRAY_FREE(finished);
    pthread_mutex_unlock(&lock);
}

int proc_open(pid_t pid, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

char *proc_read(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return text;
}

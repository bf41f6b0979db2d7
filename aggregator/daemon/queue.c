#include "aggregator/daemon/queue.h"

#include "aggregator/daemon/notices.h"
#include "aggregator/daemon/wake.h"
#include "common/files.h"
#include "common/memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

struct item {
    struct item *next;
    struct buffer blocks; /* only the count, once staged */
    off_t offset;
    bool staging, staged;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct item *first, *last;
static size_t in_memory, limit, staged_count;
static const char *prefix;
static int stage = -1;

/* It has no name, so nothing is left behind however we end. */
static void open_stage(void)
{
    char *path = format_text("%s/.itac-stage-XXXXXX", prefix);
    stage = folder_make_all(prefix) ? mkostemp(path, O_CLOEXEC) : -1;
    if (stage >= 0)
        unlink(path);
    else
        warn_user("stage", "cannot use the flush prefix %s: %m; writing straight to the output",
                  prefix);
    free(path);
}

static struct item *await_unstaged(void)
{
    for (;; pthread_cond_wait(&changed, &lock))
        for (struct item *item = first; item; item = item->next)
            if (!item->staged)
                return item;
}

static void *stage_items(void *unused)
{
    (void)unused;
    off_t end = 0;
    open_stage();
    pthread_mutex_lock(&lock);
    for (bool usable = stage >= 0; usable;) {
        struct item *item = await_unstaged();
        item->staging = true;
        item->offset = end = staged_count ? end : 0;
        pthread_mutex_unlock(&lock);
        usable = lseek(stage, end, SEEK_SET) == end &&
                 write_all(stage, item->blocks.items, item->blocks.count);
        if (!usable)
            warn_user("stage",
                      "cannot write to the flush prefix %s: %m; writing straight to the output",
                      prefix);
        pthread_mutex_lock(&lock);
        item->staging = false;
        if (usable) {
            item->staged = true;
            staged_count++;
            end += (off_t)item->blocks.count;
            in_memory -= item->blocks.count;
            free(item->blocks.items);
        }
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

void queue_start(size_t memory_limit, const char *flush_prefix)
{
    limit = memory_limit;
    prefix = flush_prefix;
    if (prefix[0])
        start_thread(stage_items);
}

bool queue_put(struct buffer *blocks, bool always)
{
    pthread_mutex_lock(&lock);
    bool fits = always || !in_memory || in_memory + blocks->count <= limit;
    if (fits) {
        struct item *item = allocate(1, sizeof *item);
        item->blocks = *blocks;
        *blocks = (struct buffer){0};
        in_memory += item->blocks.count;
        *(first ? &last->next : &first) = item;
        last = item;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return fits;
}

static void read_back(const struct item *item, struct buffer *blocks)
{
    size_t size = item->blocks.count;
    if (read_all_at(stage, buffer_room(blocks, size), size, item->offset))
        blocks->count = size;
    else
        warn_user("stage", "cannot read from the flush prefix %s: %m; the trace has gaps", prefix);
    fallocate(stage, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, item->offset, (off_t)size);
    pthread_mutex_lock(&lock);
    staged_count--;
    pthread_mutex_unlock(&lock);
}

bool queue_take(struct buffer *blocks)
{
    pthread_mutex_lock(&lock);
    while (first && first->staging)
        pthread_cond_wait(&changed, &lock);
    struct item *item = first;
    if (item) {
        first = item->next;
        in_memory -= item->staged ? 0 : item->blocks.count;
    }
    pthread_mutex_unlock(&lock);
    ARRAY_FREE(*blocks);
    if (!item)
        return false;
    if (item->staged)
        read_back(item, blocks);
    else
        *blocks = item->blocks;
    free(item);
    return true;
}

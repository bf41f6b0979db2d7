/* Reads a process's table of waits, and notes how each entry has grown. */
#include "aggregator/daemon/sampling/sampler.h"

#include <sys/mman.h>

struct sums {
    uint64_t of[LOCK_SUMS];
};

struct lock_watch {
    struct lock_chunk *shared;
    ARRAY(struct sums) noted, current;
    int64_t read_at;
    struct module_list modules;
    struct readings readings;
};

void locks_open(struct target *target, uint32_t chunk)
{
    void *shared = target->locks ? MAP_FAILED
                                 : mmap(NULL, sizeof(struct lock_chunk), PROT_READ | PROT_WRITE,
                                        MAP_SHARED, node.arena, chunk_offset(chunk));
    if (shared == MAP_FAILED)
        return;
    target->locks = allocate(1, sizeof *target->locks);
    target->locks->shared = shared;
    target->locks->read_at = target->usage.read_at ?: target->started;
    target->locks->shared->watched = 1;
    futex_wake(&target->locks->shared->watched);
}

/* So a thread that never gets its lock is counted too. */
static void add_open_waits(const struct target *target)
{
    struct lock_watch *watch = target->locks;
    const struct process_state *state = &target->process->shared->state;
    uint64_t end = state->finalize_begin       ?: state->paused_since
                   ?: node.notes->exits[target->process->chunk].time ?: node_ticks();
    for (size_t i = 0, count = watch->shared->open_limit; i < MIN(count, OPEN_WAITS); i++) {
        const struct open_wait *wait = &watch->shared->open[i];
        uint64_t begin = wait->begin;
        uint32_t entry = wait->entry - 1;
        if (begin && begin < end && entry < watch->current.count && begin == wait->begin) {
            watch->current.items[entry].of[SUM_COUNT]++;
            watch->current.items[entry].of[SUM_TIME] += end - begin;
        }
    }
}

static void put_place(struct target *target, uint64_t return_address)
{
    struct lock_watch *watch = target->locks;
    struct code_place place = space_find(&target->space, return_address - !!return_address);
    buffer_put_number(&watch->readings.bytes, module_number(&watch->modules, place.image));
    buffer_put_number(&watch->readings.bytes, place.offset);
}

static void note_growth(struct target *target, size_t index, int64_t now)
{
    struct lock_watch *watch = target->locks;
    const struct lock_entry *entry = &watch->shared->entries[index];
    uint64_t *noted = ARRAY_AT(watch->noted, index)->of, *current = watch->current.items[index].of;
    if (current[SUM_COUNT] <= noted[SUM_COUNT] && current[SUM_TIME] <= noted[SUM_TIME] &&
        current[SUM_SPIN] <= noted[SUM_SPIN] && current[SUM_WORK] <= noted[SUM_WORK])
        return;
    buffer_put_number(&watch->readings.bytes, index ? entry->kind : LOCK_UNLISTED);
    for (size_t i = 0; i < CALLER_DEPTH; i++)
        put_place(target, entry->waiter.addresses[i]);
    put_place(target, entry->holder);
    double ns_per_tick = NS_PER_SECOND / (double)(node.notes->ticks_per_second ?: NS_PER_SECOND);
    for (int sum = 0; sum < LOCK_SUMS; sum++) {
        uint64_t growth = current[sum] - MIN(current[sum], noted[sum]);
        noted[sum] += growth;
        if (sum != SUM_COUNT && sum != SUM_SPIN)
            growth = (uint64_t)((double)growth * ns_per_tick);
        buffer_put_number(&watch->readings.bytes, growth);
    }
    readings_close(&watch->readings, watch->read_at, now);
}

void locks_read(struct target *target, int64_t now)
{
    struct lock_watch *watch = target->locks;
    if (!watch)
        return;
    size_t count = watch->shared->entry_count + (size_t)1;
    count = MIN(count, LOCK_ENTRIES);
    for (size_t i = 0; i < count; i++)
        for (int sum = 0; sum < LOCK_SUMS; sum++)
            ARRAY_AT(watch->current, i)->of[sum] = watch->shared->entries[i].sums[sum];
    add_open_waits(target);
    for (size_t i = 0; i < count; i++)
        note_growth(target, i, now);
    watch->read_at = now;
}

void locks_flush(struct target *target)
{
    struct lock_watch *watch = target->locks;
    if (!watch)
        return;
    struct draft draft = draft_begin();
    modules_put(&watch->modules, &draft.content);
    draft_put_readings(&draft, &watch->readings);
    draft_submit(&draft, EXTRA_LOCKS, target->process->chunk);
}

void locks_close(struct target *target)
{
    struct lock_watch *watch = target->locks;
    if (!watch)
        return;
    munmap(watch->shared, sizeof *watch->shared);
    ARRAY_FREE(watch->noted);
    ARRAY_FREE(watch->current);
    free(watch);
}

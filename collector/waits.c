#include "collector/waits.h"

#include "collector/attach.h"
#include "collector/process.h"
#include "collector/recorder.h"
#include "trace/block.h"

#include <errno.h>
#include <sched.h>

static bool is_recording(void)
{
    return process.phase == PHASE_RECORDING && !process.paused && process.state.init_end &&
           !process.state.finalize_begin;
}

static struct lock_chunk *shared_table(void)
{
    enum { UNCLAIMED, CLAIMING, CLAIMED };
    static _Atomic int state;
    static struct lock_chunk *table;
    if (state != CLAIMED && atomic_compare_exchange_strong(&state, &(int){UNCLAIMED}, CLAIMING)) {
        int saved_errno = errno;
        uint32_t chunk;
        table = attach_claim(sizeof *table, &chunk);
        if (table) {
            table->header.process = process.chunk;
            table->header.subject = EXTRA_LOCKS;
            table->header.type = CHUNK_PART;
        }
        state = CLAIMED;
        arena_ring_doorbell(process.arena);
        errno = saved_errno;
    }
    while (state != CLAIMED)
        sched_yield();
    return table;
}

void waits_await_sampler(void)
{
    enum { NAPS = 40 };
    struct lock_chunk *table = shared_table();
    for (int nap = 0; table && !table->watched && nap < NAPS; nap++) {
        arena_ring_doorbell(process.arena);
        futex_wait(&table->watched, 0, NS_PER_SECOND / NAPS);
    }
}

/* Two threads may both add an entry for one key. Readers add those up. */
static struct lock_entry *find_entry(struct lock_chunk *table, enum lock_kind kind,
                                     struct callers waiter, uint64_t holder)
{
    uint64_t key = hash_mix(kind, holder);
    for (size_t i = 0; i < CALLER_DEPTH && waiter.addresses[i]; i++)
        key = hash_mix(key, waiter.addresses[i]);
    for (size_t tries = 0; tries < LOCK_ENTRIES; tries++) {
        _Atomic uint16_t *slot =
            &table->entry_of_key[(key + tries) % COUNT_OF(table->entry_of_key)];
        struct lock_entry *entry = &table->entries[*slot % LOCK_ENTRIES];
        if (entry->key == key)
            return entry;
        if (entry != table->entries)
            continue;
        uint32_t index = table->entry_count < LOCK_ENTRIES ? ++table->entry_count : 0;
        if (!index || index >= LOCK_ENTRIES)
            break;
        entry = &table->entries[index];
        entry->kind = kind;
        entry->holder = holder;
        entry->waiter = waiter;
        entry->key = key;
        atomic_compare_exchange_strong(slot, &(uint16_t){0}, (uint16_t)index);
        return entry;
    }
    return table->entries;
}

static struct open_wait *list_wait(struct lock_chunk *table, const struct wait *wait)
{
    static __thread uint32_t own __attribute__((tls_model("initial-exec")));
    for (uint32_t tries = 0; tries < OPEN_WAITS; tries++, own = (own + 1) % OPEN_WAITS) {
        if (!atomic_compare_exchange_strong(&table->open[own].entry, &(uint32_t){0},
                                            (uint32_t)(wait->entry - table->entries) + 1))
            continue;
        for (uint32_t limit = table->open_limit; limit <= own;)
            if (atomic_compare_exchange_strong(&table->open_limit, &limit, own + 1))
                break;
        atomic_store_explicit(&table->open[own].begin, wait->begin, memory_order_release);
        return &table->open[own];
    }
    return NULL;
}

static struct wait begin_wait(enum lock_kind kind, struct callers waiter, const void *holder,
                              uint64_t since)
{
    struct wait wait = {0};
    if (!is_recording())
        return wait;
    wait.begin = since;
    wait.paused_before = process.state.paused_time;
    struct lock_chunk *table = shared_table();
    if (!table)
        return wait;
    wait.entry = find_entry(table, kind, waiter, (uintptr_t)holder);
    wait.listed = list_wait(table, &wait);
    wait.cpu_before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return wait;
}

static void end_wait(struct wait *wait)
{
    struct lock_entry *entry = wait->entry;
    if (!entry || process.phase == PHASE_OFF)
        return;
    wait->entry = NULL;
    const struct process_state *state = &process.state;
    int64_t spin = clock_ns(CLOCK_THREAD_CPUTIME_ID) - wait->cpu_before;
    uint64_t end = state->finalize_begin ?: state->paused_since ?: ticks();
    uint64_t begin = wait->begin + (state->paused_time - wait->paused_before);
    if (wait->listed) {
        atomic_store_explicit(&wait->listed->begin, 0, memory_order_release);
        atomic_store_explicit(&wait->listed->entry, 0, memory_order_release);
    }
    entry->sums[SUM_COUNT]++;
    entry->sums[SUM_TIME] += end - MIN(begin, end);
    entry->sums[SUM_SPIN] += (uint64_t)spin;
}

static void enter_region(const void *code)
{
    if (!recorder_enter_known((uintptr_t)code))
        recorder_enter(&(struct place){
            .key = (uintptr_t)code, .name = "OpenMP:parallel", .address = (const char *)code + 1});
}

static void leave_region(const void *code, enum lock_kind kind, const uint64_t sums[LOCK_SUMS])
{
    recorder_leave((uintptr_t)code);
    struct lock_chunk *table = is_recording() ? shared_table() : NULL;
    struct lock_entry *entry =
        table ? find_entry(table, kind, (struct callers){{(uintptr_t)code + 1}}, 0) : NULL;
    for (int sum = 0; entry && sum < LOCK_SUMS; sum++)
        entry->sums[sum] += sums[sum];
}

static uint64_t read_ticks(void)
{
    return ticks();
}

const struct wait_recorder itac_wait_recorder = {is_recording, read_ticks,   begin_wait,
                                                 end_wait,     enter_region, leave_region};

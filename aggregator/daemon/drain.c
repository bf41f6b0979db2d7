#include "aggregator/daemon/drain.h"

#include "aggregator/daemon/discovery.h"
#include "aggregator/daemon/hang_watch.h"
#include "aggregator/daemon/notices.h"
#include "aggregator/daemon/output.h"
#include "aggregator/daemon/rings.h"
#include "aggregator/daemon/snapshot.h"
#include "aggregator/daemon/wake.h"
#include "aggregator/daemon/watch.h"

#include <pthread.h>

enum { WRITE_SIZE = 1 << 20, NODES_PER_STEP = 128 };
#define TICK_NS NS_PER_SECOND
#define KEEP_RINGS_NS (60 * NS_PER_SECOND) /* for an aggregator that might have to take over */

static _Atomic bool stopping, all_gone;
static struct buffer out;

static struct {
    int64_t start, next_tick, next_totals, next_flush;
    int64_t tick_start, tick_cpu;
} clocks;

/* Often while a job is young, and less so as it grows long or wide. Nodes must not write in step.
 */
static int64_t totals_interval(int64_t now)
{
    int64_t interval = MIN(MAX((now - clocks.start) / 30, NS_PER_SECOND), 10 * NS_PER_SECOND);
    interval *= 1 + node.count / NODES_PER_STEP;
    return interval / 2 + (int64_t)(hash_text((uint64_t)now, node.host) % (uint64_t)(interval / 2));
}

static bool is_over_cpu_limit(int64_t now)
{
    if (node.settings.aggregator_cpu >= 100)
        return false;
    int64_t allowed =
        MAX(now - clocks.tick_start, TICK_NS) / 100 * (int64_t)node.settings.aggregator_cpu;
    if (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clocks.tick_cpu <= allowed)
        return false;
    warn_user("cpu",
              "the aggregator reached its limit of %d%% of a core (aggregator-cpu), so the "
              "trace has gaps; the totals are whole",
              (int)node.settings.aggregator_cpu);
    return true;
}

static void retire(struct traced_process *process, int64_t now)
{
    rings_retire(process, &out);
    EACH_PART(process_ended, process, &out);
    process->retired = true;
    process->retired_ns = now;
}

/* Returns whether a process has died before its time, which is worth writing down at once. */
static bool drain_all(int64_t now)
{
    bool discard = is_over_cpu_limit(now);
    bool untimely = false;
    size_t living = 0;
    for (size_t i = 0; i < node.process_count; i++) {
        struct traced_process *process = node.processes[i];
        if (process->retired)
            continue;
        if (process->dead) {
            discover_chunks(true);
            retire(process, now);
            untimely |= !process->shared->state.finalize_end;
            continue;
        }
        living++;
        rings_drain(process, discard, &out);
        rings_drain_messages(process, false, &out);
        if (out.count >= WRITE_SIZE)
            output_blocks(&out, false);
    }
    if (atomic_exchange(&all_gone, node.process_count && !living) != all_gone)
        wake_main();
    return untimely;
}

static void tick(int64_t now)
{
    clocks.next_tick = now + TICK_NS;
    clocks.tick_start = now;
    clocks.tick_cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    node.header->heartbeat++;
    for (size_t i = 0; i < node.process_count; i++) {
        struct traced_process *process = node.processes[i];
        watch_check(process);
        if (process->retired_ns && now - process->retired_ns > KEEP_RINGS_NS) {
            rings_release_memory(process);
            process->retired_ns = 0;
        }
    }
    EACH_PART(tick, &out);
}

static void checkpoint(int64_t now, bool urgent)
{
    bool all = urgent || now >= clocks.next_flush;
    if (all) /* ever more rarely, so that a quiet job's trace is not mostly block headers */
        clocks.next_flush = now + (now - clocks.start) / 16;
    for (size_t i = 0; i < node.process_count; i++) {
        if (!node.processes[i]->retired) {
            rings_drain_messages(node.processes[i], true, &out);
            rings_flush(node.processes[i], all, &out);
        }
    }
    output_blocks(&out, false);
    output_totals(snapshot_take(false));
    clocks.next_totals = now + totals_interval(now);
}

static void finish(void)
{
    discover_chunks(true);
    for (size_t i = 0; i < node.process_count; i++) {
        watch_check(node.processes[i]);
        if (!node.processes[i]->retired)
            retire(node.processes[i], 0);
    }
    EACH_PART(finish, &out);
    output_blocks(&out, true);
    output_totals(snapshot_take(true));
}

static void *run(void *unused)
{
    (void)unused;
    clocks.start = clocks.tick_start = clock_ns(CLOCK_MONOTONIC);
    clocks.next_totals = clocks.start;
    EACH_PART(start, node.hosted);
    for (;;) {
        node.header->doorbell = 0;
        if (stopping)
            break;
        int64_t now = clock_ns(CLOCK_MONOTONIC);
        discover_chunks(false);
        bool urgent = drain_all(now);
        bool ticks = now >= clocks.next_tick;
        if (ticks) {
            tick(now);
            urgent |= hang_watch_tick();
        }
        if (node.process_count && (urgent || now >= clocks.next_totals))
            checkpoint(now, urgent);
        futex_wait(&node.header->doorbell, 0, MAX(clocks.next_tick - now, NS_PER_MS));
    }
    finish();
    return NULL;
}

void drain_start(void)
{
    start_thread(run);
}

void drain_stop(void)
{
    stopping = true;
    node.header->doorbell = 1;
    futex_wake(&node.header->doorbell);
}

bool drain_all_gone(void)
{
    return all_gone;
}

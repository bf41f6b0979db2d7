#include "collector/recorder.h"

#include "collector/nesting.h"
#include "collector/sites.h"

#include <string.h>

/* `busy` keeps out instrumented functions, such as a program's own malloc, that we call. */
static struct thread *recording_thread(void)
{
    struct thread *thread = current_thread ?: thread_get();
    return thread && !thread->busy && process.phase == PHASE_RECORDING ? thread : NULL;
}

bool recorder_start(void)
{
    if (process.phase == PHASE_IDLE)
        process_start_without_mpi();
    return process.phase == PHASE_RECORDING;
}

bool recorder_enter_known(uintptr_t key)
{
    struct thread *thread = recording_thread();
    struct site *site = thread ? site_known(thread, key, FUNCTION_REGION) : NULL;
    if (site)
        nesting_enter_region(thread, site);
    return site || !thread;
}

void recorder_enter(const struct place *place)
{
    struct thread *thread = recording_thread();
    if (thread)
        nesting_enter_region(thread, site_find_place(thread, FUNCTION_REGION, place));
}

bool recorder_leave(uintptr_t key)
{
    struct thread *thread = recording_thread();
    return thread && nesting_leave_region(thread, key);
}

void recorder_count(const struct place *place, double value)
{
    struct thread *thread = recording_thread();
    if (!thread || process.paused)
        return;
    const struct site *site = site_find_place(thread, FUNCTION_COUNTER, place);
    uint64_t now = ticks();
    if ((site->flags & SITE_HIDDEN) || !process.traces || !process_keeps_time(now, now))
        return;
    if (thread->open)
        nesting_interrupt(thread, __builtin_frame_address(0));
    if (thread->pending)
        thread_settle(thread, now);
    struct record record = {.begin = now, .end = now, .site = site->id, .kind = EVENT_COUNTER};
    memcpy(&record.bytes, &value, sizeof value);
    thread_put(thread, record);
}

void recorder_pause(bool paused)
{
    process_set_paused(paused);
}

bool recorder_is_paused(void)
{
    return process.paused;
}

int recorder_rank(void)
{
    return process.phase == PHASE_RECORDING || process.phase == PHASE_FINALIZED ? process.state.rank
                                                                                : -1;
}

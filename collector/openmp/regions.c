#include "collector/openmp/regions.h"

#include "collector/locks/holders.h"

#include <dlfcn.h>

static const struct wait_recorder *recorder;

static __thread struct {
    unsigned depth;
    struct region *region;
    uint64_t working_since; /* 0 at a barrier */
    struct wait wait;
} own;

__attribute__((constructor)) static void find_recorder(void)
{
    recorder = dlsym(RTLD_DEFAULT, WAIT_RECORDER_NAME);
    dlerror();
}

bool reporter_claim(enum reporter reporter)
{
    static _Atomic enum reporter chosen;
    if (chosen == REPORTER_NONE)
        atomic_compare_exchange_strong(&chosen, &(enum reporter){REPORTER_NONE}, reporter);
    return chosen == reporter;
}

bool region_begin(struct region *region, const void *code)
{
    if (own.depth || !recorder || !recorder->is_recording())
        return false;
    recorder->enter_region(code);
    *region = (struct region){.code = code, .begin = recorder->ticks()};
    return true;
}

void region_end(struct region *region)
{
    uint64_t time = recorder->ticks() - region->begin;
    const uint64_t sums[LOCK_SUMS] = {[SUM_COUNT] = 1,
                                      [SUM_TIME] = time,
                                      [SUM_TEAM] = time * region->threads,
                                      [SUM_WORK] = region->work};
    recorder->leave_region(region->code, region->has_tasks ? LOCK_REGION_TASKS : LOCK_REGION, sums);
}

void team_join(struct region *region)
{
    if (own.depth++ || !region)
        return;
    own.region = region;
    region->threads++;
    work_resume();
}

void work_pause(void)
{
    if (own.depth != 1 || !own.working_since)
        return;
    own.region->work += recorder->ticks() - own.working_since;
    own.working_since = 0;
}

void work_resume(void)
{
    if (own.depth == 1 && own.region)
        own.working_since = recorder->ticks();
}

void team_leave(void)
{
    if (own.depth && !--own.depth) {
        own.region = NULL;
        own.working_since = 0;
    }
}

void note_task(void)
{
    if (own.region && !own.region->has_tasks)
        own.region->has_tasks = true;
}

void critical_ask(const void *lock, const void *caller)
{
    if (holder_slot(lock)->contenders++ && recorder)
        own.wait = recorder->begin(LOCK_CRITICAL, (struct callers){{(uintptr_t)caller}},
                                   holder_of(lock), recorder->ticks());
}

void critical_enter(const void *lock, const void *caller)
{
    holder_note(lock, caller);
    if (own.wait.entry)
        recorder->end(&own.wait);
}

void critical_leave(const void *lock)
{
    holder_slot(lock)->contenders--;
}

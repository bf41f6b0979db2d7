/* The rare turns of collector/call.h. */
#include "collector/call.h"

/* A run's count and time must each fit 32 bits. */
#define POLL_RUN_TICKS (UINT64_C(1) << 31)

static bool needs_running_mpi(enum function_id function)
{
    enum function_group group = function_table[function].group;
    return group == GROUP_POINT_TO_POINT || group == GROUP_COLLECTIVE ||
           group == GROUP_COMMUNICATOR;
}

struct opening call_open_slowly(const struct frame *frame)
{
    static const struct opening not_ours = {NULL, false};
    enum function_id function = frame->entry->function;
    if (process.phase != PHASE_OFF && !process.in_mpi && needs_running_mpi(function))
        process_catch_up();
    struct thread *thread = thread_get();
    bool startup = function_table[function].group == GROUP_STARTUP;
    if (!thread || thread->busy || process.phase != PHASE_RECORDING || !process.in_mpi ||
        (!process.state.init_end && !startup))
        return not_ours;

    const struct frame *origin = frame;
    if (is_fortran_callee(thread, frame)) {
        origin = thread->fortran;
        thread->fortran_seen = true;
    } else if (thread->open && frame->entry->variant == VARIANT_PMPI &&
               nesting_is_inside_call(thread, frame)) {
        return not_ours; /* another tool passes our call on, or asks MPI something */
    }
    struct site *site = site_find(thread, origin->entry->function, origin->return_address);
    if ((site->flags & SITE_INDIRECT) && !(site = site_resolve(thread, site, origin)))
        return not_ours;
    if (thread->open)
        nesting_interrupt(thread, frame);
    if (process.paused && !startup) {
        thread_note_pause(thread);
        site = &thread->no_site;
    }
    return (struct opening){site, thread->open || process.restricted};
}

/* The call that a callback interrupted is the thread's current one again. */
static void resume_outer_call(struct thread *thread)
{
    thread->open = NULL;
    for (const struct level *level = thread->level; thread->nested_calls && level > thread->levels;
         level--) {
        if (!level->frame)
            continue;
        thread->open = level->frame;
        thread->open_site = level->site;
        thread->open_begin = level->begin;
        thread->open_return = level->return_address;
        thread->shared->state.call_site = level->site->id;
        thread->shared->state.call_begin = level->begin;
        thread->shared->state.awaited_count = 0;
        thread->shared->state.call_end = 0;
        return;
    }
}

struct ending call_end_slowly(struct thread *thread, const struct frame *frame, struct site *site,
                              uint64_t begin, uint64_t end)
{
    struct level level = {0};
    bool was_level = thread->nested_calls && nesting_take_call(thread, frame, end, &level);
    if (!was_level && thread->open != frame) {
        /* A user-level thread was switched out in it, and it was counted as abandoned. */
        site->totals.calls--;
        site->totals.filtered--;
        return (struct ending){end - begin, false, false};
    }
    if (was_level) {
        thread->shared->state.call_site = site->id;
        thread->shared->state.call_begin = begin;
    }
    resume_outer_call(thread);
    if (site == &thread->no_site)
        return (struct ending){0, false, false};

    bool startup = function_table[site->definition.function].group == GROUP_STARTUP;
    if (!startup && process.state.finalize_begin) {
        /* MPI_Finalize runs the program's callbacks before it does anything else. */
        process.state.finalize_begin = end;
        process_publish();
    }
    bool shown = was_level ? level.entered
                           : !(site->flags & SITE_HIDDEN) && process.traces &&
                                 (startup || (end - begin >= process.least_ticks &&
                                              process_keeps_time(begin, end)));
    thread->level->nested += end - begin;
    site->shared->nested_time = site->totals.nested_time += level.nested;
    return (struct ending){MIN(level.nested, end - begin), level.entered, shown};
}

void call_join_polls(struct thread *thread, struct site *site, uint64_t begin, uint64_t end)
{
    struct poll_run *run = &thread->polls;
    if (thread->pending != PENDING_POLLS || end > thread->poll_deadline ||
        thread->poll_count == POLL_SITES_LIMIT) {
        thread_settle(thread, begin);
        run->begin = begin;
        thread->poll_latest_deadline = begin + POLL_RUN_TICKS;
    }
    unsigned index = thread->poll_count++;
    thread->poll_sites[index] = site;
    run->sites[index].site = site->id;
    run->sites[index].calls_before = site->totals.calls;
    run->sites[index].time_before = site->totals.time;
    thread->shared->polls.begin = run->begin;
    thread->shared->polls.sites[index] = run->sites[index];
    thread->shared->polls.site_count = thread->poll_count;
    thread->pending |= PENDING_POLLS;
    site->polling = true;
}

uint64_t type_size_slowly(struct thread *thread, word type)
{
    int64_t size = 0;
    uint32_t epoch = process.type_epoch;
    mpi.Type_size_x(type, &size);
    size = MAX(size, 0);
    *cache_slot(thread->types, type) = (struct cached_handle){type, (word)size, epoch};
    return (uint64_t)size;
}

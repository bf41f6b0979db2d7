#include "collector/nesting.h"

static void put_enter(struct thread *thread, struct level *level)
{
    level->entered = true;
    thread_put(thread, (struct record){.begin = level->begin,
                                       .end = level->begin,
                                       .site = level->site->id,
                                       .kind = EVENT_ENTER});
}

static bool is_shown(const struct level *level)
{
    return level->counted && !(level->site->flags & SITE_HIDDEN) && process.traces;
}

/* Those outside an entered level had their chance when it entered. */
static struct level *first_candidate(const struct thread *thread)
{
    struct level *level = thread->level;
    while (level > thread->levels && !level->entered)
        level--;
    return level + 1;
}

uint64_t nesting_first_unentered(const struct thread *thread, uint64_t otherwise)
{
    for (const struct level *level = first_candidate(thread); level <= thread->level; level++)
        if (is_shown(level))
            return level->begin;
    return otherwise;
}

void nesting_put_enters(struct thread *thread)
{
    for (struct level *level = first_candidate(thread); level <= thread->level; level++)
        if (is_shown(level))
            put_enter(thread, level);
}

ALWAYS_INLINE void push(struct thread *thread, struct site *site, const struct frame *frame,
                        uint64_t begin, bool counted)
{
    struct level level = {.site = site, .frame = frame, .begin = begin, .counted = counted};
    bool shown = is_shown(&level);
    if (shown && UNLIKELY(thread->pending & (process.restricted ? PENDING_POLLS : ~0U)))
        thread_settle(thread, begin);
    *++thread->level = level;
    if (shown && UNLIKELY(process.restricted))
        thread->pending |= PENDING_ENTERS;
    else if (shown)
        put_enter(thread, thread->level);
}

static bool has_room(const struct thread *thread)
{
    return thread->level < thread->levels + LEVEL_LIMIT - 1;
}

static struct level pop(struct thread *thread)
{
    struct level level = *thread->level--;
    thread->nested_calls -= level.frame != NULL;
    return level;
}

void nesting_close_level(struct thread *thread, uint64_t now)
{
    struct level *top = thread->level;
    uint64_t whole = now - top->begin;
    bool wanted = top->entered || (is_shown(top) && whole >= process.least_ticks &&
                                   !process.paused && process_keeps_time(top->begin, now));
    if (wanted && UNLIKELY(thread->pending))
        thread_settle(thread, now);
    struct level level = pop(thread);
    if (level.frame && thread->open == level.frame)
        thread->open = NULL;
    if (!level.counted) {
        thread->level->nested += level.nested;
        return;
    }
    struct site *site = level.site;
    thread->level->nested += whole;
    site_count_call(site, whole - MIN(level.nested, whole));
    site->shared->nested_time = site->totals.nested_time += level.nested;
    if (level.entered)
        thread_put(thread, (struct record){
                               .begin = now, .end = now, .site = site->id, .flags = EVENT_CLOSES});
    else
        site_count_filtered(site);
}

bool nesting_is_inside_call(const struct thread *thread, const void *stack_address)
{
    enum { STACK_REACH = 64 << 20 }; /* further off, it is another stack and may be gone */
    word distance = (word)thread->open - (word)stack_address;
    return distance && distance < STACK_REACH &&
           thread->open->return_address == thread->open_return;
}

static bool is_level(const struct thread *thread, const struct frame *frame)
{
    for (const struct level *level = thread->level; thread->nested_calls && level > thread->levels;
         level--)
        if (level->frame)
            return level->frame == frame;
    return false;
}

void nesting_interrupt(struct thread *thread, const void *stack_address)
{
    const struct frame *frame = thread->open;
    bool inside = nesting_is_inside_call(thread, stack_address);
    if (!is_level(thread, frame) && has_room(thread)) {
        push(thread, thread->open_site, frame, thread->open_begin,
             thread->open_site != &thread->no_site);
        thread->level->return_address = thread->open_return;
        thread->nested_calls++;
        if (!inside) /* when it was left is unknown, and none of that time is MPI's */
            nesting_close_level(thread, thread->open_begin);
    } else if (!inside) {
        for (uint64_t now = ticks(); is_level(thread, frame);)
            nesting_close_level(thread, now);
    }
    if (!inside)
        thread->open = NULL;
}

bool nesting_take_call(struct thread *thread, const struct frame *frame, uint64_t now,
                       struct level *taken)
{
    const struct level *level = thread->level;
    while (level > thread->levels && level->frame != frame)
        level--;
    if (level == thread->levels)
        return false;
    while (thread->level > level)
        nesting_close_level(thread, now);
    if (is_shown(level) && !level->entered && !process.paused &&
        now - level->begin >= process.least_ticks && process_keeps_time(level->begin, now))
        thread_settle(thread, now);
    *taken = pop(thread);
    return true;
}

void nesting_enter_region(struct thread *thread, struct site *site)
{
    if (UNLIKELY(thread->open))
        nesting_interrupt(thread, __builtin_frame_address(0));
    if (UNLIKELY(!has_room(thread))) {
        thread->levels_beyond++;
        return;
    }
    bool paused = process.paused;
    if (UNLIKELY(paused))
        thread_note_pause(thread);
    push(thread, site, NULL, ticks(), !paused);
}

bool nesting_leave_region(struct thread *thread, word key)
{
    uint64_t now = ticks();
    if (UNLIKELY(thread->levels_beyond)) {
        thread->levels_beyond--;
        return true;
    }
    if (UNLIKELY(thread->open))
        nesting_interrupt(thread, __builtin_frame_address(0));
    const struct level *level = thread->level;
    /* Past SITE_LIMIT a region has lost its key. */
    while (level > thread->levels && !level->frame && key && level->site->address != key &&
           level->site->address)
        level--;
    if (level == thread->levels || level->frame)
        return false;
    while (thread->level >= level)
        nesting_close_level(thread, now);
    return true;
}

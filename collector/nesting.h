/* The stack of a thread's open regions, and of MPI calls that have called back into the program. */
#pragma once

#include "collector/thread.h"

void nesting_enter_region(struct thread *thread, struct site *site);
bool nesting_leave_region(struct thread *thread, word key);

/* Something at `stack_address` is to be recorded while an MPI call is open. Either that call is
 * its caller, and becomes a level; or it was left by longjmp or an exception, and ends here. */
void nesting_interrupt(struct thread *thread, const void *stack_address);

/* Whether the open MPI call is still on the stack above `stack_address`. */
bool nesting_is_inside_call(const struct thread *thread, const void *stack_address);

/* Counts and records the innermost level, which ends `now`. */
void nesting_close_level(struct thread *thread, uint64_t now);

/* Removes the level of a call that returns, and the levels inside it. False if it has none. */
bool nesting_take_call(struct thread *thread, const struct frame *frame, uint64_t now,
                       struct level *taken);

/* Levels enter the trace only once it is known that they are long enough for it. */
uint64_t nesting_first_unentered(const struct thread *thread, uint64_t otherwise);
void nesting_put_enters(struct thread *thread);

ALWAYS_INLINE void site_count_call(struct site *site, uint64_t time)
{
    site->shared->calls = ++site->totals.calls;
    site->shared->time = site->totals.time += time;
}

ALWAYS_INLINE void site_count_filtered(struct site *site)
{
    site->shared->filtered = ++site->totals.filtered;
}

/* Something was left out because the process is paused. */
ALWAYS_INLINE void thread_note_pause(struct thread *thread)
{
    if (!(thread->pending & PENDING_GAP))
        thread->gap_cause = GAP_PAUSED;
    if (process.traces) {
        thread->pending |= PENDING_GAP;
    }
}

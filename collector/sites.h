/* A thread's table of the places that it has called from. Lookups that miss allocate. */
#pragma once

#include "collector/recorder.h"
#include "collector/thread.h"

bool sites_start(struct thread *thread);
void sites_restore_shared(struct thread *thread);

/* None of these gives NULL: past SITE_LIMIT, all of a function's new sites count as one. */
struct site *site_find(struct thread *thread, enum function_id function, const void *address);
struct site *site_find_place(struct thread *thread, enum function_id function,
                             const struct place *place);

/* For a site with a flag of SITE_INDIRECT: the site that the call belongs to. NULL if the call is
 * MPI's own. */
struct site *site_resolve(struct thread *thread, const struct site *site,
                          const struct frame *frame);

/* This thread's counterpart of another thread's site. */
struct site *site_twin(struct thread *thread, const struct site *other);

ALWAYS_INLINE size_t site_home(const struct thread *thread, word address, uint32_t kind)
{
    return ((address ^ (word)kind << 24) * UINT64_C(0x9e3779b97f4a7c15)) >> thread->site_shift;
}

/* The site with this key, or NULL. */
ALWAYS_INLINE struct site *site_known(const struct thread *thread, word address, uint32_t kind)
{
    for (size_t at = site_home(thread, address, kind);;
         at = (at + 1) & (SIZE_MAX >> thread->site_shift)) {
        struct site *site = thread->site_table[at];
        if (!site || LIKELY(site->address == address && site->kind == kind))
            return site;
    }
}

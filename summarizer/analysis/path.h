/* The critical path, sampled at the same moments in every thread.
 *
 * A stamp says on which stream its path was at the latest moment. Each thread notes, for every
 * moment at which it is not waiting, what it runs and where its path was one moment before. The
 * notes are then followed back from the thread that ended last. So the path costs a fixed amount of
 * memory, however often it changes ranks. */
#pragma once

#include "summarizer/analysis/replay.h"

/* One moment in each step, placed at random so as not to beat with the program's own rhythm. */
int64_t path_sample_time(const struct plan *plan, uint32_t number);

void path_start(const struct plan *plan, struct strand *strand);
void path_sample_until(const struct plan *plan, struct strand *strand, struct stretch code,
                       int64_t until);

ALWAYS_INLINE void path_join_partner(const struct plan *plan, struct strand *strand,
                                     const struct stamp *partner, int64_t time)
{
    strand->now.origin = partner->origin;
    strand->on_path_since = time;
    if (UNLIKELY(partner->next_sample > strand->now.next_sample)) {
        strand->now.next_sample = partner->next_sample;
        strand->next_sample_time = path_sample_time(plan, partner->next_sample);
    }
}

/* Puts the samples that are on the path up to `end` into the ledgers. All members must call it. */
void path_follow_back(struct replay *replay, int64_t end);

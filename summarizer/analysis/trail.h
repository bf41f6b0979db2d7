/* A trail is the few things that took a thread longest of late: stretches of its own code, and
 * waits, each under the name of the stretch that was to blame for it. A wait is explained by what
 * the late side's trail has and the waiting side's has not. So blame travels along a chain of waits
 * of any length, in a fixed amount of memory. */
#pragma once

#include "summarizer/analysis/analysis.h"

enum {
    TRAIL_MARKS = 6,
    LEAST_MARK_NS = 1000, /* shorter stretches leave no mark, and shorter waits follow no chain */
};

struct mark {
    int64_t begin, end;
    int64_t ns; /* less than end - begin, if it stands for a loop's many visits */
    struct stretch code;
    uint32_t stream;
    bool is_wait; /* for that stream's code, by the thread whose trail this is */
};

/* Shared, and copied before it is changed. NULL is the empty trail. */
struct trail {
    uint32_t holders, count;
    struct mark marks[TRAIL_MARKS]; /* in no order */
    int64_t latest_end;
    struct trail *next_spare;
};

struct trail_pool {
    struct trail *spare;
};

/* The state of a thread as it begins a call that others may wait for. */
struct stamp {
    int64_t time;
    int64_t ideal; /* the same moment on the ideal network */
    struct trail *trail;
    int64_t unmarked_ns; /* all along its path, in stretches too short to leave a mark */
    uint32_t stream, site;
    uint32_t after;       /* the site of the call before */
    uint32_t origin;      /* the stream on which the path's latest sample fell */
    uint32_t next_sample; /* the number of the one after that */
};

ALWAYS_INLINE bool stretch_equal(struct stretch a, struct stretch b)
{
    return a.after == b.after && a.before == b.before;
}

ALWAYS_INLINE uint64_t stretch_key(struct stretch code)
{
    return (uint64_t)code.after << 32 | code.before;
}

ALWAYS_INLINE struct trail *trail_hold(struct trail *trail)
{
    if (trail)
        trail->holders++;
    return trail;
}

ALWAYS_INLINE void trail_release(struct trail_pool *pool, struct trail *trail)
{
    if (trail && !--trail->holders) {
        trail->next_spare = pool->spare;
        pool->spare = trail;
    }
}

ALWAYS_INLINE void stamp_copy(struct stamp *to, const struct stamp *from)
{
    *to = *from;
    trail_hold(to->trail);
}

struct trail *trail_copy(struct trail_pool *pool, const struct trail *trail);
void trail_pool_free(struct trail_pool *pool);

/* Visits of the same code add up, unless the thread has heard from another since the last. Marks
 * from before `in_step_since` can explain nothing any more. */
void trail_add(struct trail_pool *pool, struct trail **trail, const struct mark *mark,
               int64_t last_heard, int64_t in_step_since);

/* Splits a wait of `ns` among the stretches that made `late` later than `own`. What came before
 * `agreed`, when the two were last in step, has no part in it. Fills in `blamed`, whose `ns` add up
 * to the wait, and returns how many. */
size_t trail_blame(const struct stamp *late, const struct stamp *own, int64_t agreed, int64_t ns,
                   struct mark blamed[TRAIL_MARKS + 1]);

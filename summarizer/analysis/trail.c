#include "summarizer/analysis/trail.h"

enum {
    MARK_LIFETIMES = 32, /* a mark outranks shorter ones for so many times its own length */
    NOISE_SHARE = 8, /* an excess this many times below the largest, or the wait, is not blamed */
};

struct trail *trail_copy(struct trail_pool *pool, const struct trail *trail)
{
    struct trail *copy = pool->spare;
    if (copy)
        pool->spare = copy->next_spare;
    else
        copy = allocate(1, sizeof *copy);
    if (trail)
        *copy = *trail;
    else
        copy->count = 0;
    copy->holders = 1;
    return copy;
}

void trail_pool_free(struct trail_pool *pool)
{
    while (pool->spare) {
        struct trail *trail = pool->spare;
        pool->spare = trail->next_spare;
        free(trail);
    }
}

static int64_t expiry(const struct mark *mark)
{
    return mark->end + MARK_LIFETIMES * mark->ns;
}

static bool is_same_work(const struct mark *a, const struct mark *b)
{
    return stretch_equal(a->code, b->code) && a->stream == b->stream;
}

void trail_add(struct trail_pool *pool, struct trail **trail, const struct mark *mark,
               int64_t last_heard, int64_t in_step_since)
{
    struct trail *to = *trail;
    bool is_stale = !to || to->latest_end <= in_step_since;
    if (is_stale || to->holders > 1) {
        *trail = trail_copy(pool, is_stale ? NULL : to);
        trail_release(pool, to);
        to = *trail;
    }
    to->latest_end = mark->end;
    struct mark *weakest = NULL;
    int64_t earliest = expiry(mark);
    for (struct mark *old = to->marks; old < to->marks + to->count; old++) {
        if (is_same_work(old, mark) && old->is_wait == mark->is_wait) {
            if (old->end > last_heard) {
                old->end = mark->end;
                old->ns += mark->ns;
                return;
            }
            if (mark->ns > old->ns / NOISE_SHARE) {
                *old = *mark;
                return;
            }
        }
        int64_t ends = old->end <= in_step_since ? INT64_MIN : expiry(old);
        weakest = ends < earliest ? old : weakest;
        earliest = MIN(ends, earliest);
    }
    if (to->count < TRAIL_MARKS && earliest > INT64_MIN)
        to->marks[to->count++] = *mark;
    else if (weakest)
        *weakest = *mark;
}

/* The two were in step when the late one stopped waiting for the other. */
static int64_t last_wait_for(const struct trail *late, uint32_t stream, int64_t agreed)
{
    for (const struct mark *mark = late->marks; mark < late->marks + late->count; mark++)
        if (mark->stream == stream)
            agreed = MAX(agreed, mark->end);
    return agreed;
}

static size_t marks_after(const struct trail *trail, int64_t time, struct mark *marks)
{
    size_t count = 0;
    for (uint32_t i = 0; trail && i < trail->count; i++) {
        const struct mark *mark = &trail->marks[i];
        if (mark->end <= time)
            continue;
        marks[count] = *mark;
        if (mark->begin < time)
            marks[count].ns = (int64_t)((double)mark->ns * (double)(mark->end - time) /
                                        (double)(mark->end - mark->begin));
        count++;
    }
    return count;
}

static bool is_like(const struct mark *late, const struct mark *own, bool by_code)
{
    if (late->is_wait || own->is_wait)
        return is_same_work(late, own);
    return by_code ? stretch_equal(late->code, own->code) : llabs(late->ns - own->ns) < own->ns / 4;
}

/* Leaves in `late` only what the waiting side did not spend as well. Work that ends in different
 * calls, as on two sides of an `if`, is known by its like length. */
static void keep_excess(struct mark *late, size_t late_count, const struct mark *own,
                        size_t own_count)
{
    unsigned late_used = 0, own_used = 0;
    for (int by_code = 1; by_code >= 0; by_code--) {
        for (size_t j = 0; j < own_count; j++) {
            for (size_t i = 0; i < late_count && !(own_used >> j & 1); i++) {
                if ((by_code || !(late_used >> i & 1)) && late[i].ns &&
                    is_like(&late[i], &own[j], by_code)) {
                    late[i].ns = MAX(late[i].ns - own[j].ns, 0);
                    late_used |= 1U << i;
                    own_used |= 1U << j;
                }
            }
        }
    }
}

/* The marks that stand out on the late side, or failing those its longest. */
static size_t find_excess(const struct stamp *late, const struct stamp *own, int64_t agreed,
                          int64_t ns, struct mark *marks)
{
    struct mark own_marks[TRAIL_MARKS];
    agreed = last_wait_for(late->trail, own->stream, agreed);
    size_t found = marks_after(late->trail, agreed, marks), longest = 0, count = 0;
    if (!found)
        return 0;
    for (size_t i = 1; i < found; i++)
        longest = marks[i].ns > marks[longest].ns ? i : longest;
    keep_excess(marks, found, own_marks, marks_after(own->trail, agreed, own_marks));
    int64_t largest = 0;
    for (size_t i = 0; i < found; i++)
        largest = MAX(largest, marks[i].ns);
    if (!largest)
        largest = marks[longest].ns = 1;
    for (size_t i = 0; i < found; i++)
        if (marks[i].ns == largest || marks[i].ns > MAX(largest, ns) / NOISE_SHARE)
            marks[count++] = marks[i];
    return count;
}

size_t trail_blame(const struct stamp *late, const struct stamp *own, int64_t agreed, int64_t ns,
                   struct mark blamed[TRAIL_MARKS + 1])
{
    size_t count =
        late->trail && ns >= LEAST_MARK_NS ? find_excess(late, own, agreed, ns, blamed) : 0;
    int64_t excess = 0, unmarked = ns;
    for (size_t i = 0; i < count; i++)
        excess += blamed[i].ns;
    if (count) {
        /* Marks are of the latest visits only, so their excess stands for that of earlier ones. */
        unmarked = MIN(ns - excess, late->unmarked_ns - own->unmarked_ns);
        unmarked = unmarked > ns / NOISE_SHARE ? unmarked : 0;
        int64_t left = ns - unmarked;
        double scale = (double)left / (double)excess;
        for (size_t i = 1; i < count; i++) {
            blamed[i].ns = (int64_t)((double)blamed[i].ns * scale);
            left -= blamed[i].ns;
        }
        blamed[0].ns = left;
    }
    /* What no long stretch accounts for goes to the code that led up to the late call. */
    if (unmarked || !count)
        blamed[count++] = (struct mark){.begin = late->time - unmarked,
                                        .end = late->time,
                                        .ns = unmarked,
                                        .code = {late->after, late->site},
                                        .stream = late->stream};
    return count;
}

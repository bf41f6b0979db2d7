#include "summarizer/analysis/trail.h"

enum {
    MARK_LIFETIMES = 32, /* a mark outranks shorter ones for so many times its own length */
    NOISE_SHARE = 8,     /* an excess this many times below the largest is not blamed */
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

/* The mark that `added` replaces, with what it stands for added to that; or else TRAIL_MARKS. */
ALWAYS_INLINE uint32_t earlier_visit(struct trail *trail, struct mark *added, int64_t last_heard)
{
    for (uint32_t i = 0; i < trail->count; i++) {
        const struct mark *old = &trail->marks[i];
        if (!stretch_equal(old->code, added->code))
            continue;
        if (old->stream != added->stream) {
            /* Only what it took beyond this visit is still of interest. */
            int64_t expiry = old->end + MARK_LIFETIMES * (old->ns - added->ns);
            trail->expiries[i] = MIN(trail->expiries[i], expiry);
        } else if (old->end > last_heard) {
            added->begin = old->begin;
            added->ns += old->ns;
            return i;
        } else if (added->ns > old->ns / NOISE_SHARE) {
            return i;
        }
    }
    return TRAIL_MARKS;
}

void trail_add(struct trail_pool *pool, struct trail **trail, const struct mark *mark,
               int64_t last_heard, int64_t in_step_since)
{
    struct trail *to = *trail;
    bool is_stale = !to || to->marks[to->count - 1].end <= in_step_since;
    if (is_stale || to->holders > 1) {
        *trail = trail_copy(pool, is_stale ? NULL : to);
        trail_release(pool, to);
        to = *trail;
    }
    struct mark added = *mark;
    uint32_t replaced = earlier_visit(to, &added, last_heard);
    int64_t expiry = added.end + MARK_LIFETIMES * added.ns;
    if (replaced == TRAIL_MARKS && to->count < TRAIL_MARKS) {
        replaced = to->count++;
    } else if (replaced == TRAIL_MARKS && to->marks[0].end <= in_step_since) {
        replaced = 0;
    } else if (replaced == TRAIL_MARKS) {
        int64_t weakest = expiry;
        for (uint32_t i = 0; i < TRAIL_MARKS; i++) {
            replaced = to->expiries[i] < weakest ? i : replaced;
            weakest = MIN(weakest, to->expiries[i]);
        }
    }
    if (replaced == TRAIL_MARKS)
        return;
    for (uint32_t i = replaced; i + 1 < to->count; i++) {
        to->marks[i] = to->marks[i + 1];
        to->expiries[i] = to->expiries[i + 1];
    }
    to->marks[to->count - 1] = added;
    to->expiries[to->count - 1] = expiry;
}

/* The two paths are one up to the end of any stretch that both have. */
static int64_t last_in_common(const struct trail *late, const struct trail *own, uint32_t stream,
                              int64_t agreed)
{
    for (uint32_t i = late->count; i-- && late->marks[i].end > agreed;) {
        const struct mark *mark = &late->marks[i];
        if (mark->stream == stream)
            return mark->end;
        for (uint32_t j = 0; own && j < own->count; j++)
            if (own->marks[j].end == mark->end && own->marks[j].stream == mark->stream)
                return mark->end;
    }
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

static void offset_marks(struct mark *late, struct mark *own)
{
    int64_t both = MIN(late->ns, own->ns);
    late->ns -= both;
    own->ns -= both;
}

/* Leaves in `late` only the work that the waiting side did not do as well. Work that ends in
 * different calls, as on two sides of an `if`, is known by its like length. */
static void keep_excess(struct mark *late, size_t late_count, struct mark *own, size_t own_count)
{
    for (size_t j = own_count; j--;) {
        int64_t whole = own[j].ns;
        for (size_t i = late_count; i--;)
            if (stretch_equal(late[i].code, own[j].code))
                offset_marks(&late[i], &own[j]);
        for (size_t i = late_count; i-- && own[j].ns == whole;)
            if (llabs(late[i].ns - whole) < whole / 4)
                offset_marks(&late[i], &own[j]);
    }
}

/* The marks that stand out on the late side, or failing those its longest. */
static size_t find_excess(const struct stamp *late, const struct stamp *own, int64_t agreed,
                          struct mark *marks)
{
    struct mark own_marks[TRAIL_MARKS];
    agreed = last_in_common(late->trail, own->trail, own->stream, agreed);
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
        marks[longest].ns = 1;
    for (size_t i = 0; i < found; i++)
        if (marks[i].ns > largest / NOISE_SHARE)
            marks[count++] = marks[i];
    return count;
}

size_t trail_blame(const struct stamp *late, const struct stamp *own, int64_t agreed, int64_t ns,
                   struct mark blamed[TRAIL_MARKS + 1])
{
    size_t count = late->trail && ns >= LEAST_MARK_NS ? find_excess(late, own, agreed, blamed) : 0;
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

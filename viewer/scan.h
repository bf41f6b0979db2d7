/* Charts are made by scanning the blocks that a query touches, a few milliseconds at a time.
 *
 * Each request carries its scan on from where the same request left it, and is answered with what
 * is known so far and `done`, from 0 to 1. So no answer keeps the user waiting, whatever the size
 * of the trace, and work that nobody asks about any more just stops. */
#pragma once

#include "viewer/query.h"

struct chart {
    const char *name;
    bool rows_first;  /* a thread of each row comes before a second of any; else they go in order */
    bool whole_ranks; /* a rank's threads always share a row */
    /* The query outlives the state. `events` is how many the touched blocks hold. */
    void *(*create)(const struct query *query, const json_t *parameters, uint64_t events);
    /* A lane's blocks come together and in order. See pieces.h for the tail. */
    void (*visit)(void *state, const struct lane *lane, size_t block);
    void (*finish)(void *state); /* optional: all were visited */
    void (*answer)(void *state, json_t *answer);
    void (*destroy)(void *state);
};

extern const struct chart timeline_chart, counters_chart, profile_chart, traffic_chart;

/* Works for about `budget_ns`. If `brief`, an unfinished scan tells only `done`. NULL for a wrong
 * filter. */
json_t *scan_answer(const struct chart *chart, struct model *model, const json_t *parameters,
                    int64_t budget_ns, bool brief, struct failure *why);

/* Call it before closing a model. */
void scans_forget(const struct model *model);

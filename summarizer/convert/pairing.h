/* Finds the messages and collectives that an excerpt holds whole. Other tools pair by order, so one
 * end without the other would make them mispair all that follow. It takes one pass, and memory set
 * by the number of channels. */
#pragma once

#include "summarizer/convert/walk.h"

/* Also settles the excerpt's `begin`, `end` and `folds_polls`. */
struct pairing *pairing_create(struct excerpt *excerpt);
void pairing_free(struct pairing *pairing);

struct pairing_totals {
    uint64_t calls; /* and regions */
    uint64_t polls; /* among those */
    uint64_t messages;
    uint64_t lone_ends; /* of messages between selected ranks */
    uint64_t gaps;
};

struct pairing_totals pairing_totals(const struct pairing *pairing);

/* For walk.c: sets `pair` in the step's parts. Each walk rewinds first. */
void pairing_rewind(struct pairing *pairing);
void pairing_mark(struct pairing *pairing, struct step *step);

/* One end of each message, for formats that give both ends in one record. */
struct far_end {
    int64_t begin, end; /* of its call */
    uint32_t stream;
};

/* The sends or the receives, by `pair`, from one more pass. They lie in a file in `folder` that
 * has no name, and last as long as the pairing. NULL if there is no room. */
const struct far_end *pairing_far_ends(struct pairing *pairing, bool receives, const char *folder,
                                       struct failure *why);

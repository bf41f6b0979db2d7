/* Turns the merged ledger of a replay into what callers get. */
#pragma once

#include "summarizer/analysis/ledger.h"

/* `end` is how far the replay got. Reorders the ledger's arrays. */
struct analysis *results_make(struct ledger *ledger, int64_t end);

int wait_site_order(const struct wait_site *a, const struct wait_site *b);

/* causes.c. Needs the totals and the critical path. */
void results_add_causes(struct analysis *analysis, const struct ledger *ledger);

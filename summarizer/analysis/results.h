/* Turns the merged ledger of a replay into what callers get. */
#pragma once

#include "summarizer/analysis/ledger.h"

/* `end` is how far the replay got. Reorders the ledger's arrays. */
struct analysis *results_make(struct ledger *ledger, int64_t end);

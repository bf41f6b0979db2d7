/* What a replay adds up. Sums are whole numbers and ties are broken by time and stream, so ledgers
 * merge to the same result however the work was divided. */
#pragma once

#include "common/map.h"
#include "summarizer/analysis/mail.h"
#include "summarizer/analysis/plan.h"
#include "summarizer/analysis/trail.h"

/* The part of one wait_site's waiting that began in one stretch of code. */
struct charge {
    struct wait_site waits;
    uint32_t code; /* index into the ledger's codes */
    int64_t direct_ns;
    int64_t worst_ns;
};

struct charged_code {
    struct stretch code;
    struct late_stretch samples[LATE_SAMPLES];
};

/* A thread's running account with one charge and one culprit, which saves looking them up. */
struct tab {
    uint32_t kind, site, late_site;
    uint32_t culprit; /* a stream */
    struct stretch code;
    uint32_t charge; /* index + 1; 0 for an unused tab */
    int64_t ns;      /* not yet in the shares */
};

enum share_role { SHARE_LATE, SHARE_WAITING };

/* One sample of the critical path, or of what would be the path if the run ended there. */
struct path_sample {
    int64_t since; /* when the path came to this stream */
    struct stretch code;
    uint32_t number;
    uint32_t stream; /* while sampling: that of the sample before */
};

struct ledger_counts {
    uint64_t events, matched, unmatched, reversed, cancelled, gaps;
    int64_t all_ns; /* of the threads that count */
    int64_t imbalance_ns;
    int64_t ideal_end; /* the latest, not a sum */
};

/* From one process to another. */
struct passage {
    int64_t sent, received;
    uint32_t sender, receiver;
};

/* A key for its pair of nodes; 0 if they are the same. */
static inline uint64_t passage_nodes(const struct trace *trace, const struct passage *passage)
{
    uint64_t from = trace->processes.items[passage->sender].node;
    uint64_t to = trace->processes.items[passage->receiver].node;
    return from == to ? 0 : from << 32 | to;
}

struct ledger {
    const struct plan *plan;
    struct ledger_counts counts;
    ARRAY(struct charge) charges;
    ARRAY(struct charged_code) codes;
    struct map charge_index, code_index;
    struct map shares;                     /* share_key to ns */
    ARRAY(struct process_waits) processes; /* by process */
    ARRAY(struct activity_bin) activity;
    ARRAY(struct path_sample) path;
    ARRAY(struct passage) reversals; /* the worst of each pair of nodes in each bin */
    struct map reversal_index;
};

void ledger_init(struct ledger *ledger, const struct plan *plan);
void ledger_free(struct ledger *ledger);
void ledger_send(const struct ledger *ledger, struct part processes, mail *out);
void ledger_merge(struct ledger *ledger, const mail *in);

/* Settles the tab, which is that of a thread of `process`. */
void ledger_close_tab(struct ledger *ledger, struct tab *tab, uint32_t process);
void ledger_open_tab(struct ledger *ledger, struct tab *tab, uint32_t process, struct tab wanted);
void ledger_add_sample(struct ledger *ledger, uint32_t code, struct late_stretch sample);
void charge_keep_worst(struct charge *charge, int64_t ns, struct wait_case wait);
void ledger_add_reversal(struct ledger *ledger, const struct passage *reversal);

/* Whether case `a`, which cost `a_ns`, is worse than case `b`. */
bool wait_is_worse(int64_t a_ns, const struct wait_case *a, int64_t b_ns,
                   const struct wait_case *b);

ALWAYS_INLINE uint64_t share_key(uint32_t code, uint32_t process, enum share_role role)
{
    return (uint64_t)code << 33 | (uint64_t)role << 32 | process;
}

static inline uint32_t share_code_of(uint64_t key)
{
    return (uint32_t)(key >> 33);
}

static inline enum share_role share_role_of(uint64_t key)
{
    return key >> 32 & 1;
}

enum activity {
    ACTIVITY_WAIT = offsetof(struct activity_bin, wait_ns),
    ACTIVITY_TRANSFER = offsetof(struct activity_bin, transfer_ns),
    ACTIVITY_IO = offsetof(struct activity_bin, io_ns),
};

ALWAYS_INLINE int64_t *ledger_bin(struct ledger *ledger, enum activity activity, int64_t bin)
{
    return (int64_t *)((char *)&ledger->activity.items[bin] + activity);
}

void ledger_spread(struct ledger *ledger, enum activity activity, struct time_span span,
                   double share);

/* The activity took `share` of `span`, which is empty or lies within the plan's. */
ALWAYS_INLINE void ledger_add_activity(struct ledger *ledger, enum activity activity,
                                       struct time_span span, double share)
{
    const struct plan *plan = ledger->plan;
    int64_t bin = (span.begin - plan->span.begin) >> plan->bin_shift;
    if (LIKELY(share == 1 && span_length(span) &&
               bin == (span.end - plan->span.begin) >> plan->bin_shift))
        *ledger_bin(ledger, activity, bin) += span_length(span);
    else
        ledger_spread(ledger, activity, span, share);
}

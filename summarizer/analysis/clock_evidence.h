/* What messages and collectives between nodes say about their clocks. */
#pragma once

#include "common/map.h"
#include "summarizer/analysis/ledger.h"

enum evidence_kind {
    EVIDENCE_BEFORE,            /* `sent` came before `received` */
    EVIDENCE_JUST_BEFORE,       /* and not long before, as the receiver was waiting for it */
    EVIDENCE_MAYBE_JUST_BEFORE, /* or was waiting for something else in the same call */
    EVIDENCE_TOGETHER,          /* the two were at about the same time, in either order */
};

/* Times are on the nodes' own, uncorrected clocks. */
struct evidence {
    int64_t sent, received;
    int64_t apparent_ns; /* between them, on the clocks as they were corrected when it was found */
    uint32_t from_node, to_node;
    enum evidence_kind kind;
};

struct clock_evidence {
    struct trace *trace;
    ARRAY(struct evidence) items; /* the tightest of each kind, pair of nodes and time bin */
    struct map index, reversed_pairs;
    int64_t bin_ns;
    ARRAY(uint32_t) streams; /* that are sampled */
    bool *is_sampled;        /* by process */
    size_t middle_windows;
    bool reads_all;
};

void clock_evidence_start(struct clock_evidence *evidence, struct trace *trace, bool is_quick);
void clock_evidence_free(struct clock_evidence *evidence);

/* The start and end of the run can be found on any clock; the rest once those have been fitted. */
void clock_evidence_sample_ends(struct clock_evidence *evidence);
void clock_evidence_sample_middle(struct clock_evidence *evidence);

/* Adds a message that the replay found to run backwards, and its two ends to the sample. */
void clock_evidence_add_reversed(struct clock_evidence *evidence, const struct passage *passage);

/* clocks.c. Corrects the trace's clocks to suit the sample and all evidence so far. */
struct clock_summary clocks_sample_and_fit(struct clock_evidence *evidence);

/* Sums the charges by the code that caused them, and judges what a fix could gain. */
#include "summarizer/analysis/results.h"

enum {
    WAITING_PERCENT = 5, /* of all ranks' time, that all waits must cost for there to be findings */
    FINDING_PERCENT = 2, /* and that one cause must */
    GAIN_PERCENT = 1,    /* of the run, that its fix must gain */
    LATENCY_NS = 5000,
};

struct ranked_cause {
    struct cause cause; /* first, so that both sort alike */
    uint32_t code;
    struct charge latest;                  /* the sum of its charges at the latest wait site */
    int64_t top_direct_ns;                 /* of cause.waits */
    ARRAY(struct process_share) shares[2]; /* by enum share_role */
};

static int costliest_first(const void *a, const void *b)
{
    const struct cause *first = a, *second = b;
    if (first->is_finding != second->is_finding)
        return COMPARE(second->is_finding, first->is_finding);
    return first->ns != second->ns ? COMPARE(second->ns, first->ns)
                                   : COMPARE(stretch_key(first->code), stretch_key(second->code));
}

static int largest_share_first(const void *a, const void *b)
{
    const struct process_share *first = a, *second = b;
    return first->ns != second->ns ? COMPARE(second->ns, first->ns)
                                   : COMPARE(first->process, second->process);
}

static int by_late_end(const void *a, const void *b)
{
    return COMPARE(((const struct late_stretch *)a)->end, ((const struct late_stretch *)b)->end);
}

struct code_facts {
    int64_t ns;
    struct process_share culprit;
    uint32_t heir; /* the code that it is counted under */
};

static bool outweighs(const struct ledger *ledger, const struct code_facts *facts, uint32_t a,
                      uint32_t b)
{
    return facts[a].ns != facts[b].ns
               ? facts[a].ns > facts[b].ns
               : ledger->codes.items[a].code.after < ledger->codes.items[b].code.after;
}

/* Work in a loop follows one call in most steps and another in some. So stretches that end at the
 * same call and are late on the same rank are one cause, named after the costliest. */
static struct code_facts *find_heirs(const struct ledger *ledger)
{
    struct code_facts *facts = allocate(ledger->codes.count + 1, sizeof *facts);
    for (size_t i = 0; i < ledger->shares.capacity; i++) {
        struct map_entry entry = ledger->shares.entries[i];
        struct process_share share = {(uint32_t)entry.key, (int64_t)entry.value};
        if (!share.ns || share_role_of(entry.key) != SHARE_LATE)
            continue;
        struct code_facts *of = &facts[share_code_of(entry.key)];
        of->ns += share.ns;
        if (largest_share_first(&share, &of->culprit) < 0)
            of->culprit = share;
    }
    struct map heirs = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t code = 0; code < ledger->codes.count; code++) {
            struct stretch stretch = ledger->codes.items[code].code;
            uint64_t key = (uint64_t)stretch.before << 32 | facts[code].culprit.process;
            uint64_t heir = map_get(&heirs, key);
            facts[code].heir = code;
            if (stretch.after == STRETCH_INSIDE || !stretch.before)
                continue;
            if (!heir || outweighs(ledger, facts, code, (uint32_t)heir - 1))
                map_put(&heirs, key, code + 1);
            else
                facts[code].heir = (uint32_t)heir - 1;
        }
    }
    map_free(&heirs);
    return facts;
}

static void add_charge(struct ranked_cause *ranked, const struct charge *charge)
{
    struct charge *same_place = &ranked->latest;
    ranked->cause.ns += charge->waits.ns;
    ranked->cause.direct_ns += charge->direct_ns;
    if (wait_site_order(&same_place->waits, &charge->waits) || !same_place->waits.ns) {
        *same_place = *charge;
    } else {
        same_place->waits.ns += charge->waits.ns;
        same_place->waits.count += charge->waits.count;
        same_place->direct_ns += charge->direct_ns;
        charge_keep_worst(same_place, charge->worst_ns, charge->waits.worst);
    }
    if (same_place->direct_ns > ranked->top_direct_ns ||
        (same_place->direct_ns == ranked->top_direct_ns &&
         same_place->waits.ns > ranked->cause.waits.ns)) {
        ranked->top_direct_ns = same_place->direct_ns;
        ranked->cause.waits = same_place->waits;
    }
}

static void add_share(struct analysis *analysis, struct ranked_cause *ranked, struct map *places,
                      struct map_entry entry)
{
    enum share_role role = share_role_of(entry.key);
    uint32_t process = (uint32_t)entry.key;
    uint64_t key = share_key(ranked->code, process, role), place = map_get(places, key);
    if (!place) {
        ARRAY_ADD(ranked->shares[role])->process = process;
        place = ranked->shares[role].count;
        map_put(places, key, place);
    }
    ranked->shares[role].items[place - 1].ns += (int64_t)entry.value;
    if (role == SHARE_LATE)
        analysis->processes.items[process].caused_ns += (int64_t)entry.value;
}

/* The ledger's charges must be in wait_site_order. */
static struct ranked_cause *sum_causes(struct analysis *analysis, const struct ledger *ledger)
{
    struct ranked_cause *causes = allocate(ledger->codes.count + 1, sizeof *causes);
    struct code_facts *facts = find_heirs(ledger);
    for (uint32_t code = 0; code < ledger->codes.count; code++) {
        causes[code].code = code;
        causes[code].cause.code = ledger->codes.items[code].code;
    }
    ARRAY_EACH (charge, ledger->charges)
        add_charge(&causes[facts[charge->code].heir], charge);
    ARRAY_EACH (on_path, analysis->path_codes) {
        uint64_t code = map_get(&ledger->code_index, stretch_key(on_path->code));
        if (code)
            causes[facts[code - 1].heir].cause.critical_ns += on_path->ns;
    }
    struct map places = {0};
    for (size_t i = 0; i < ledger->shares.capacity; i++) {
        struct map_entry entry = ledger->shares.entries[i];
        if (entry.value)
            add_share(analysis, &causes[facts[share_code_of(entry.key)].heir], &places, entry);
    }
    map_free(&places);
    free(facts);
    qsort(causes, ledger->codes.count, sizeof *causes, costliest_first);
    return causes;
}

static struct part add_shares(struct analysis *analysis, struct ranked_cause *ranked,
                              enum share_role role)
{
    struct part part = {(uint32_t)analysis->shares.count, (uint32_t)ranked->shares[role].count};
    ARRAY_SORT(ranked->shares[role], largest_share_first);
    ARRAY_EACH (share, ranked->shares[role])
        *ARRAY_ADD(analysis->shares) = *share;
    return part;
}

static struct part add_samples(struct analysis *analysis, const struct charged_code *code)
{
    struct part part = {(uint32_t)analysis->late_stretches.count, 0};
    for (const struct late_stretch *sample = code->samples; sample < code->samples + LATE_SAMPLES;
         sample++) {
        if (sample->end > sample->begin) {
            *ARRAY_ADD(analysis->late_stretches) = *sample;
            part.count++;
        }
    }
    if (part.count)
        qsort(analysis->late_stretches.items + part.first, part.count, sizeof(struct late_stretch),
              by_late_end);
    return part;
}

/* With the same work and no such waits, every thread would end sooner by their mean. With the
 * extra work gone, the run could gain what the longest waiter lost. Neither can be more than the
 * time that the code has on the critical path. */
static void estimate_gain(const struct analysis *analysis, struct cause *cause, size_t threads)
{
    int64_t longest = cause->waiting.count ? analysis->shares.items[cause->waiting.first].ns : 0;
    cause->gain_ns = MIN(cause->ns / (int64_t)MAX(threads, 1), cause->critical_ns);
    cause->removal_gain_ns = MIN(MAX(longest, cause->gain_ns), cause->critical_ns);
}

/* Waits no longer than a message's latency, and ranks that all take long inside MPI, are the price
 * of communicating, not of being late. */
static bool is_finding(const struct analysis *analysis, const struct plan *plan,
                       const struct cause *cause)
{
    const struct analysis_totals *totals = &analysis->totals;
    double percent = (double)(totals->end - totals->begin) / 100, waiting = 0;
    for (size_t kind = 0; kind < WAIT_KINDS; kind++)
        waiting += (double)totals->wait_ns[kind];
    bool is_inside = cause->code.after == STRETCH_INSIDE;
    enum site_role role = plan->sites[cause->code.before].role;
    bool is_widespread = 2 * cause_culprit_count(analysis, cause) >= totals->processes;
    if (!stretch_key(cause->code) || (is_inside && role == ROLE_STARTUP) ||
        (is_inside && role == ROLE_MPI && is_widespread))
        return false;
    return waiting >= WAITING_PERCENT * percent * totals->processes &&
           (double)cause->ns >= FINDING_PERCENT * percent * totals->processes &&
           cause->ns >= NS_PER_MS * totals->processes &&
           (double)cause->gain_ns >= GAIN_PERCENT * percent &&
           cause->waits.ns >= LATENCY_NS * (int64_t)cause->waits.count;
}

void results_add_causes(struct analysis *analysis, const struct ledger *ledger)
{
    struct ranked_cause *causes = sum_causes(analysis, ledger);
    for (size_t i = 0; i < ledger->codes.count; i++) {
        struct cause *cause = &causes[i].cause;
        if (i < TOP_CAUSES && cause->ns) {
            cause->late = add_shares(analysis, &causes[i], SHARE_LATE);
            cause->waiting = add_shares(analysis, &causes[i], SHARE_WAITING);
            cause->samples = add_samples(analysis, &ledger->codes.items[causes[i].code]);
            estimate_gain(analysis, cause, analysis->totals.processes);
            cause->is_finding = is_finding(analysis, ledger->plan, cause);
            *ARRAY_ADD(analysis->causes) = *cause;
        }
        ARRAY_FREE(causes[i].shares[SHARE_LATE]);
        ARRAY_FREE(causes[i].shares[SHARE_WAITING]);
    }
    free(causes);
    ARRAY_SORT(analysis->causes, costliest_first);
}

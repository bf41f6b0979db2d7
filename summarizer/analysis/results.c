#include "summarizer/analysis/results.h"

#include "summarizer/analysis/path.h"

enum {
    WAITING_PERCENT = 5, /* of all ranks' time, that all waits must cost for there to be findings */
    FINDING_PERCENT = 2, /* and that one cause must */
    GAIN_PERCENT = 1,    /* of the run, that its fix must gain */
    LATENCY_NS = 5000,
};

static int by_sample_number(const void *a, const void *b)
{
    return COMPARE(((const struct path_sample *)a)->number,
                   ((const struct path_sample *)b)->number);
}

static int most_path_first(const void *a, const void *b)
{
    const struct path_code *first = a, *second = b;
    return first->ns != second->ns ? COMPARE(second->ns, first->ns)
                                   : COMPARE(stretch_key(first->code), stretch_key(second->code));
}

/* A segment begins when the path came to its stream, if that is after the sample before. */
static void extend_path(struct analysis *analysis, const struct plan *plan,
                        const struct path_sample *sample, struct time_span step)
{
    struct path_segment *last =
        analysis->path.count ? &analysis->path.items[analysis->path.count - 1] : NULL;
    if (last && last->stream == sample->stream) {
        last->end = step.end;
        return;
    }
    int64_t begin = step.begin;
    if (last) {
        int64_t sampled = path_sample_time(plan, sample[-1].number);
        begin = last->end = MAX(sample->since > sampled ? sample->since : step.begin, last->begin);
    }
    *ARRAY_ADD(analysis->path) = (struct path_segment){begin, MAX(begin, step.end), sample->stream};
}

static void add_path(struct analysis *analysis, struct ledger *ledger)
{
    const struct plan *plan = ledger->plan;
    struct time_span covered = {analysis->totals.begin, analysis->totals.end};
    struct map index = {0};
    ARRAY_SORT(ledger->path, by_sample_number);
    ARRAY_EACH (sample, ledger->path) {
        int64_t begin = plan->span.begin + sample->number * plan->path_step;
        struct time_span step = span_clip(covered, begin, begin + plan->path_step);
        uint64_t place = map_get(&index, stretch_key(sample->code));
        if (!place) {
            ARRAY_ADD(analysis->path_codes)->code = sample->code;
            place = analysis->path_codes.count;
            map_put(&index, stretch_key(sample->code), place);
        }
        analysis->path_codes.items[place - 1].ns += span_length(step);
        uint32_t process = plan->trace->streams.items[sample->stream].process;
        analysis->processes.items[process].critical_ns += span_length(step);
        extend_path(analysis, plan, sample, step);
    }
    ARRAY_SORT(analysis->path_codes, most_path_first);
    map_free(&index);
}

static int by_place(const struct wait_site *a, const struct wait_site *b)
{
    if (a->site != b->site)
        return COMPARE(a->site, b->site);
    return a->late_site != b->late_site ? COMPARE(a->late_site, b->late_site)
                                        : COMPARE(a->kind, b->kind);
}

static int charges_by_place(const void *a, const void *b)
{
    return by_place(&((const struct charge *)a)->waits, &((const struct charge *)b)->waits);
}

static int most_waiting_first(const void *a, const void *b)
{
    const struct wait_site *first = a, *second = b;
    return first->ns != second->ns ? COMPARE(second->ns, first->ns) : by_place(first, second);
}

static int64_t case_length(const struct wait_case *wait)
{
    return wait->end - wait->begin;
}

static void add_wait_sites(struct analysis *analysis, const struct ledger *ledger)
{
    struct wait_site *site = NULL;
    ARRAY_EACH (charge, ledger->charges) {
        const struct wait_site *waits = &charge->waits;
        analysis->totals.wait_ns[waits->kind] += waits->ns;
        if (!site || by_place(site, waits)) {
            site = ARRAY_ADD(analysis->wait_sites);
            *site = *waits;
            continue;
        }
        site->count += waits->count;
        site->ns += waits->ns;
        if (wait_is_worse(case_length(&waits->worst), &waits->worst, case_length(&site->worst),
                          &site->worst))
            site->worst = waits->worst;
    }
    ARRAY_SORT(analysis->wait_sites, most_waiting_first);
}

struct ranked_cause {
    struct cause cause; /* first, so that both sort alike */
    uint32_t code;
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

static struct ranked_cause *sum_causes(struct analysis *analysis, const struct ledger *ledger)
{
    struct ranked_cause *causes = allocate(ledger->codes.count + 1, sizeof *causes);
    ARRAY_EACH (charge, ledger->charges) {
        struct ranked_cause *ranked = &causes[charge->code];
        struct cause *cause = &ranked->cause;
        ranked->code = charge->code;
        cause->code = ledger->codes.items[charge->code].code;
        cause->ns += charge->waits.ns;
        cause->direct_ns += charge->direct_ns;
        if (charge->direct_ns > ranked->top_direct_ns ||
            (charge->direct_ns == ranked->top_direct_ns && charge->waits.ns > cause->waits.ns)) {
            ranked->top_direct_ns = charge->direct_ns;
            cause->waits = charge->waits;
        }
    }
    for (size_t i = 0; i < ledger->shares.capacity; i++) {
        struct map_entry entry = ledger->shares.entries[i];
        if (!entry.value)
            continue;
        struct process_share share = {(uint32_t)entry.key, (int64_t)entry.value};
        enum share_role role = entry.key >> 32 & 1;
        *ARRAY_ADD(causes[entry.key >> 33].shares[role]) = share;
        if (role == SHARE_LATE)
            analysis->processes.items[share.process].caused_ns += share.ns;
    }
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
    ARRAY_EACH (code, analysis->path_codes)
        if (stretch_equal(code->code, cause->code))
            cause->critical_ns = code->ns;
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

static void add_causes(struct analysis *analysis, const struct ledger *ledger)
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

static void add_time_split(struct analysis *analysis, const struct ledger *ledger)
{
    struct analysis_totals *totals = &analysis->totals;
    const struct ledger_counts *counts = &ledger->counts;
    int64_t mpi_ns = 0;
    totals->bin_ns = INT64_C(1) << ledger->plan->bin_shift;
    ARRAY_EACH (bin, ledger->activity) {
        mpi_ns += bin->wait_ns + bin->transfer_ns;
        if ((bin - ledger->activity.items) * totals->bin_ns < totals->end - totals->begin)
            *ARRAY_ADD(analysis->activity) = *bin;
    }
    totals->compute_ns = MAX(counts->all_ns - mpi_ns, 0);
    totals->ideal_ns = MIN(counts->ideal_end, totals->end) - totals->begin;
    totals->imbalance_ns = MIN(counts->imbalance_ns, mpi_ns);
    totals->interconnect_ns = mpi_ns - totals->imbalance_ns;
    if (totals->lossy)
        totals->ideal_ns = totals->compute_ns = totals->imbalance_ns = totals->interconnect_ns = -1;
}

static struct analysis_totals totals_of(const struct ledger *ledger, int64_t end)
{
    const struct plan *plan = ledger->plan;
    const struct analysis_options *options = plan->options;
    const struct ledger_counts *counts = &ledger->counts;
    struct analysis_totals totals = {
        .begin = plan->span.begin,
        .end = end,
        .wanted_end = plan->span.end,
        .events = counts->events,
        .is_whole = !options->from && !options->to && !options->selected && end == plan->span.end,
        .lossy = plan->lossy || counts->gaps,
        .matched = counts->matched,
        .unmatched = counts->unmatched - MIN(counts->cancelled, counts->unmatched),
        .reversed = counts->reversed,
        .path_step_ns = plan->path_step};
    for (uint32_t process = 0; process < plan->trace->processes.count; process++)
        totals.processes +=
            plan_selects(plan, process) && process_has_events(plan->trace, (int32_t)process);
    return totals;
}

struct analysis *results_make(struct ledger *ledger, int64_t end)
{
    struct analysis *analysis = allocate(1, sizeof *analysis);
    analysis->totals = totals_of(ledger, end);
    ARRAY_EACH (process, ledger->processes)
        *ARRAY_ADD(analysis->processes) = *process;
    ARRAY_SORT(ledger->charges, charges_by_place);
    add_time_split(analysis, ledger);
    add_path(analysis, ledger);
    add_wait_sites(analysis, ledger);
    add_causes(analysis, ledger);
    return analysis;
}

#include "summarizer/analysis/results.h"

#include "summarizer/analysis/path.h"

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

int wait_site_order(const struct wait_site *a, const struct wait_site *b)
{
    if (a->site != b->site)
        return COMPARE(a->site, b->site);
    return a->late_site != b->late_site ? COMPARE(a->late_site, b->late_site)
                                        : COMPARE(a->kind, b->kind);
}

static int charges_by_place(const void *a, const void *b)
{
    return wait_site_order(&((const struct charge *)a)->waits, &((const struct charge *)b)->waits);
}

static int most_waiting_first(const void *a, const void *b)
{
    const struct wait_site *first = a, *second = b;
    return first->ns != second->ns ? COMPARE(second->ns, first->ns)
                                   : wait_site_order(first, second);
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
        if (!site || wait_site_order(site, waits)) {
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
    results_add_causes(analysis, ledger);
    return analysis;
}

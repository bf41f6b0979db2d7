/* Places the nodes' clocks one after another, each against those already placed. */
#include "summarizer/analysis/clocks.h"

#include "summarizer/analysis/clock_evidence.h"
#include "summarizer/analysis/clock_line.h"

enum { MOST_SWEEPS = 4 };

struct node_clock {
    struct clock_fit fit;
    ARRAY(const struct evidence *) evidence;
    size_t heard_from_placed, heard_by_placed; /* how much of it involves placed nodes */
    bool is_placed, is_reference;
};

static int64_t shift_of(const struct node_clock *clock, int64_t local)
{
    return clock_shift_at(clock->fit.points.items, clock->fit.points.count, local);
}

static void fit_node(struct node_clock *clocks, uint32_t node)
{
    ARRAY(struct shift_bound) bounds = {0};
    ARRAY_EACH (each, clocks[node].evidence) {
        const struct evidence *item = *each;
        bool receives = item->to_node == node;
        const struct node_clock *other = &clocks[receives ? item->from_node : item->to_node];
        if (!other->is_placed)
            continue;
        int64_t own = receives ? item->received : item->sent;
        int64_t theirs = receives ? item->sent : item->received;
        unsigned side = receives ? BOUND_LOWER : BOUND_UPPER;
        unsigned flags[] = {[EVIDENCE_BEFORE] = side,
                            [EVIDENCE_JUST_BEFORE] = side | BOUND_CLOSE,
                            [EVIDENCE_MAYBE_JUST_BEFORE] = side | BOUND_MAYBE_CLOSE,
                            [EVIDENCE_TOGETHER] = BOUND_CLOSE};
        *ARRAY_ADD(bounds) = (struct shift_bound){own, theirs + shift_of(other, theirs) - own,
                                                  other->fit.error, flags[item->kind]};
    }
    clock_fit(&clocks[node].fit, bounds.items, bounds.count);
    ARRAY_FREE(bounds);
}

/* A node that is bounded on both sides goes before one that is not. */
static size_t readiness(const struct node_clock *clock)
{
    return (MIN(clock->heard_from_placed, clock->heard_by_placed) << 24) +
           clock->heard_from_placed + clock->heard_by_placed;
}

static void place_next(struct node_clock *clocks, uint32_t count)
{
    uint32_t node = count;
    for (uint32_t i = 0; i < count; i++)
        if (!clocks[i].is_placed &&
            (node == count || readiness(&clocks[i]) > readiness(&clocks[node])))
            node = i;
    clocks[node].is_reference = !readiness(&clocks[node]);
    if (!clocks[node].is_reference)
        fit_node(clocks, node);
    clocks[node].is_placed = true;
    ARRAY_EACH (item, clocks[node].evidence) {
        if ((*item)->from_node == node)
            clocks[(*item)->to_node].heard_from_placed++;
        else
            clocks[(*item)->from_node].heard_by_placed++;
    }
}

static bool is_contradicted(const struct node_clock *clocks, uint32_t node)
{
    ARRAY_EACH (each, clocks[node].evidence) {
        const struct evidence *item = *each;
        if (item->kind != EVIDENCE_TOGETHER &&
            item->sent + shift_of(&clocks[item->from_node], item->sent) >
                item->received + shift_of(&clocks[item->to_node], item->received))
            return true;
    }
    return false;
}

/* Errors add up along a ring of nodes, so that the last may not fit between its neighbours. */
static void settle(struct node_clock *clocks, uint32_t count)
{
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++)
        for (uint32_t node = 0; node < count; node++)
            if (!clocks[node].is_reference && is_contradicted(clocks, node))
                fit_node(clocks, node);
}

static struct clock_summary summarise(const struct trace *trace, const struct node_clock *clocks)
{
    struct clock_summary summary = {0};
    bool *has_events = allocate(trace->nodes.count, sizeof(bool));
    for (uint32_t process = 0; process < trace->processes.count; process++)
        has_events[trace->processes.items[process].node] |=
            process_has_events(trace, (int32_t)process);
    uint32_t references = 0;
    for (uint32_t node = 0; node < trace->nodes.count; node++) {
        const struct clock_fit *fit = &clocks[node].fit;
        references += clocks[node].is_reference && has_events[node];
        summary.error_ns =
            fit->error < 0 || summary.error_ns < 0 ? -1 : MAX(summary.error_ns, fit->error);
        summary.largest_drift_ppm = MAX(summary.largest_drift_ppm, fit->drift * 1e6);
        int64_t middle = fit->points.count ? fit->points.items[0].local / 2 +
                                                 fit->points.items[fit->points.count - 1].local / 2
                                           : 0;
        summary.largest_shift_ns =
            MAX(summary.largest_shift_ns, llabs(shift_of(&clocks[node], middle)));
    }
    summary.unaligned_nodes = references ? references - 1 : 0;
    if (summary.unaligned_nodes)
        summary.error_ns = -1;
    free(has_events);
    return summary;
}

static void set_correction(struct trace *trace, uint32_t node, struct clock_fit *fit, int64_t extra)
{
    if (!fit->points.count && !extra && !trace->nodes.items[node].correction.count)
        return;
    if (!fit->points.count)
        (void)ARRAY_ADD(fit->points);
    ARRAY_EACH (point, fit->points)
        point->shift += extra;
    trace_correct_clock(trace, node, fit->points.items, fit->points.count);
}

/* Time 0 stays the start of the job, whichever node's wall clock was behind. */
static void apply(struct trace *trace, struct node_clock *clocks)
{
    for (uint32_t node = 0; node < trace->nodes.count; node++)
        set_correction(trace, node, &clocks[node].fit, 0);
    int64_t start = TIME_END;
    ARRAY_EACH (process, trace->processes)
        if (process->init_begin != TIME_NEVER)
            start = MIN(start, process->init_begin);
    for (uint32_t node = 0; start && start < TIME_END && node < trace->nodes.count; node++)
        set_correction(trace, node, &clocks[node].fit, -start);
}

static struct clock_summary fit_all(const struct clock_evidence *evidence)
{
    uint32_t count = (uint32_t)evidence->trace->nodes.count;
    struct node_clock *clocks = allocate(count, sizeof *clocks);
    ARRAY_EACH (item, evidence->items) {
        *ARRAY_ADD(clocks[item->from_node].evidence) = item;
        *ARRAY_ADD(clocks[item->to_node].evidence) = item;
    }
    for (uint32_t placed = 0; placed < count; placed++)
        place_next(clocks, count);
    settle(clocks, count);
    struct clock_summary summary = summarise(evidence->trace, clocks);
    apply(evidence->trace, clocks);
    for (uint32_t node = 0; node < count; node++) {
        ARRAY_FREE(clocks[node].fit.points);
        ARRAY_FREE(clocks[node].evidence);
    }
    free(clocks);
    return summary;
}

struct clock_summary clocks_sample_and_fit(struct clock_evidence *evidence)
{
    struct clock_summary summary = {0};
    if (evidence->trace->nodes.count < 2)
        return summary;
    clock_evidence_sample_ends(evidence);
    summary = fit_all(evidence);
    if (evidence->middle_windows) {
        clock_evidence_sample_middle(evidence);
        summary = fit_all(evidence);
    }
    return summary;
}

struct clock_summary clocks_align(struct trace *trace, bool recompute)
{
    trace_load_index(trace);
    struct analysis *stored = recompute ? NULL : analysis_load(trace);
    struct clock_summary summary;
    if (stored) {
        summary = stored->totals.clocks;
        analysis_free(stored);
        return summary;
    }
    struct clock_evidence evidence;
    clock_evidence_start(&evidence, trace, true);
    summary = clocks_sample_and_fit(&evidence);
    clock_evidence_free(&evidence);
    return summary;
}

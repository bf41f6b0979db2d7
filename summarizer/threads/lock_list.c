/* Adds up the readings of locks and regions by their lines of source. */
#include "common/map.h"
#include "summarizer/threads/threads.h"

struct loading {
    struct report *report;
    bool regions;
    struct lock_list list;
    struct map total_of_key;
};

static uint64_t hash_location(uint64_t hash, struct location location)
{
    hash = hash_text(hash_text(hash, location.file), location.module);
    return hash_mix(hash, location.line ?: location.offset);
}

static struct location waiter_of(struct report *report, const struct lock_reading *reading)
{
    for (const struct code_address *frame = reading->waiter;
         frame < reading->waiter + CALLER_DEPTH && *frame->module; frame++)
        if (module_kind(frame->module) != CODE_SYSTEM &&
            !is_system_header(code_location(report, *frame).file))
            return code_location(report, *frame);
    return code_location(report, reading->waiter[0]);
}

static void add_reading(const struct lock_reading *reading, void *context)
{
    struct loading *loading = context;
    bool is_region = reading->kind == LOCK_REGION || reading->kind == LOCK_REGION_TASKS;
    /* The collector counts nothing outside the run or in a pause, so only the interval cuts. */
    const struct report *report = loading->report;
    const struct rank_time *rank = &report->ranks[reading->process];
    struct period period = {MAX(reading->period.begin, rank->begin),
                            MIN(reading->period.end, rank->end), 1};
    double share =
        report->options.from || report->options.to
            ? period_share(report, reading->process,
                           (struct period){reading->period.begin, reading->period.end, 1})
            : rank->selected;
    if (is_region != loading->regions || share <= 0 ||
        module_kind(reading->waiter->module) == CODE_TRACER)
        return;
    struct lock_total added = {.kind = is_region ? LOCK_REGION : reading->kind,
                               .waiter = waiter_of(loading->report, reading),
                               .holder = code_location(loading->report, reading->holder)};
    if (is_system_header(added.holder.file)) /* a wrapper that was not inlined says nothing */
        added.holder = code_location(loading->report, (struct code_address){"", "", 0});
    uint64_t key = hash_location(hash_location(added.kind, added.waiter), added.holder);
    if (!map_get(&loading->total_of_key, key)) {
        *ARRAY_ADD(loading->list) = added;
        map_put(&loading->total_of_key, key, loading->list.count);
    }
    struct lock_total *total = &loading->list.items[map_get(&loading->total_of_key, key) - 1];
    total->kind = MAX(total->kind, reading->kind);
    for (int sum = 0; sum < LOCK_SUMS; sum++)
        total->sums[sum] +=
            share * (double)reading->sums[sum] / (sum == SUM_COUNT ? 1 : NS_PER_SECOND);
    if (!total->processes.count ||
        total->processes.items[total->processes.count - 1] != reading->process)
        *ARRAY_ADD(total->processes) = reading->process;
    double seconds = share * (double)reading->sums[SUM_TIME] / NS_PER_SECOND;
    if (seconds >= total->worst_seconds) {
        total->worst_seconds = seconds;
        total->worst_process = reading->process;
        total->worst = period;
    }
}

static int longest_first(const void *a, const void *b)
{
    const struct lock_total *x = a, *y = b;
    return COMPARE(y->sums[SUM_TIME], x->sums[SUM_TIME])
               ?: COMPARE(x->waiter.offset, y->waiter.offset);
}

struct lock_list lock_list_load(struct report *report, bool regions)
{
    struct loading loading = {.report = report, .regions = regions};
    locks_visit(report->trace, add_reading, &loading);
    map_free(&loading.total_of_key);
    ARRAY_SORT(loading.list, longest_first);
    return loading.list;
}

void lock_list_free(struct lock_list *list)
{
    ARRAY_EACH (total, *list)
        ARRAY_FREE(total->processes);
    ARRAY_FREE(*list);
}

struct finding *lock_finding(struct report *report, const char *kind,
                             const struct lock_total *total)
{
    struct finding *finding = report_add_finding(report, kind);
    ARRAY_EACH (process, total->processes)
        *ARRAY_ADD(finding->processes) = *process;
    finding->worst_process = total->worst_process;
    finding->worst_begin = total->worst.begin;
    finding->worst_end = MAX(total->worst.end, total->worst.begin);
    return finding;
}

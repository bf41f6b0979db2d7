/* The section on locks and waits, and findings for the locks that threads queue at. */
#include "summarizer/threads/threads.h"

enum { SUMMARY_ROWS = 200, FINDING_LIMIT = 3 };

static const struct {
    const char *key, *name;
    bool is_contention; /* the others are also how a thread with nothing to do waits */
} kinds[LOCK_KINDS] = {
    [LOCK_MUTEX] = {"mutex", "mutex", true},
    [LOCK_READ_WRITE] = {"rwlock", "read-write lock", true},
    [LOCK_SPIN] = {"spinlock", "spin lock", true},
    [LOCK_CRITICAL] = {"critical", "critical section", true},
    [LOCK_CONDITION] = {"condition", "condition", false},
    [LOCK_SEMAPHORE] = {"semaphore", "semaphore", false},
    [LOCK_BARRIER] = {"barrier", "barrier", false},
    [LOCK_JOIN] = {"join", "join", false},
    [LOCK_IDLE_WORKER] = {"idle_worker", "idle TBB worker", false},
    [LOCK_UNLISTED] = {"other", "others", false},
};

static bool has_holder(const struct lock_total *lock)
{
    return *lock->holder.module;
}

static void add_finding(struct report *report, const struct lock_total *lock, double threads)
{
    const char *name = kinds[lock->kind].name;
    struct finding *finding = lock_finding(report, "lock_contention", lock);
    finding->seconds = lock->sums[SUM_TIME] / threads;
    finding->title =
        format_text("Threads queue for a %s in %.100s", name, location_text(lock->waiter).text);
    finding->text = format_text("Threads found this %s taken %s, and waited %s in all.", name,
                                show_counted(round(lock->sums[SUM_COUNT]), "time").text,
                                show_seconds(lock->sums[SUM_TIME]).text);
    finding->advice =
        format_text("%s", "Hold it only while shared data changes, or give each thread "
                          "data of its own and combine the results afterwards.");
    *ARRAY_ADD(finding->places) = (struct finding_place){"waits", lock->waiter};
    if (has_holder(lock))
        *ARRAY_ADD(finding->places) = (struct finding_place){"held by", lock->holder};
}

static json_t *summary_lock(const struct report *report, const struct lock_total *lock)
{
    json_t *places = json_pack("[o]", summary_location(lock->waiter));
    if (has_holder(lock))
        json_array_append_new(places, summary_location(lock->holder));
    return json_pack("{ss so sI so so so}", "kind", kinds[lock->kind].key, "seconds",
                     summary_number(lock->sums[SUM_TIME]), "count",
                     (json_int_t)llround(lock->sums[SUM_COUNT]), "spin_seconds",
                     summary_number(lock->sums[SUM_SPIN]), "locations", places, "ranks",
                     summary_ranks(report->trace, lock->processes.items, lock->processes.count));
}

/* How many threads of a rank have work to do, on average. */
static double active_threads(const struct thread_usage *usage, const struct lock_list *locks)
{
    double active = usage->cpu + usage->queued;
    ARRAY_EACH (lock, *locks)
        if (kinds[lock->kind].is_contention)
            active += lock->sums[SUM_TIME] - lock->sums[SUM_SPIN];
    return fmax(ratio(active, usage->report->mpi_seconds + usage->report->useful_seconds), 1);
}

struct lock_totals report_add_locks(const struct thread_usage *usage)
{
    static const struct column columns[] = {{"Kind", COLUMN_TEXT, 0},
                                            {"Waits at", COLUMN_TEXT, 0},
                                            {"Waiting function", COLUMN_TEXT, COLUMN_DETAIL},
                                            {"Held by", COLUMN_TEXT, 0},
                                            {"Holding function", COLUMN_TEXT, COLUMN_DETAIL},
                                            {"Count", COLUMN_COUNT, 0},
                                            {"Wait", COLUMN_SECONDS, COLUMN_BAR},
                                            {"Spin", COLUMN_SECONDS, 0},
                                            {0}};
    struct report *report = usage->report;
    struct lock_totals totals = {0};
    if (!(report->trace->job.modes & MODE_LOCKS))
        return totals;
    struct lock_list locks = lock_list_load(report, false);
    struct section *section =
        document_section(&report->document, SECTION_LOCKS, "locks", "Locks and waits");
    if (!locks.count)
        section_paragraph(section, "No thread was seen to wait. The locks of a statically linked "
                                   "program, and those built from atomics, cannot be seen.");
    struct table *table = section_table(section, "locks", NULL, columns);
    json_t *list = json_array();
    int findings = 0;
    ARRAY_EACH (lock, locks) {
        TABLE_ROW(table, TEXT_CELL(kinds[lock->kind].name),
                  TEXT_CELL(short_place(lock->waiter).text), TEXT_CELL(lock->waiter.function),
                  TEXT_CELL(short_place(lock->holder).text), TEXT_CELL(lock->holder.function),
                  NUMBER_CELL(round(lock->sums[SUM_COUNT])), NUMBER_CELL(lock->sums[SUM_TIME]),
                  NUMBER_CELL(lock->sums[SUM_SPIN]));
        if (json_array_size(list) < SUMMARY_ROWS)
            json_array_append_new(list, summary_lock(report, lock));
        totals.spin_seconds += lock->kind == LOCK_CRITICAL ? 0 : lock->sums[SUM_SPIN];
        if (kinds[lock->kind].is_contention && module_kind(lock->waiter.module) != CODE_RUNTIME &&
            report_is_notable(report, lock->sums[SUM_TIME]) && findings++ < FINDING_LIMIT) {
            add_finding(report, lock, active_threads(usage, &locks));
            totals.contended_seconds += lock->sums[SUM_TIME];
        }
    }
    json_object_set_new(report->summary, "locks", list);
    lock_list_free(&locks);
    return totals;
}

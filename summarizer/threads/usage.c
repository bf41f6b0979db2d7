/* Adds up the readings of how long threads ran, and how long they stood in line for a core. */
#include "common/map.h"
#include "summarizer/threads/threads.h"

#define BUSY_SHARE 0.05
enum { HISTOGRAM_LIMIT = 4096 };

struct loading {
    struct thread_usage *usage;
    struct map thread_of_id;
    int32_t refused_process;
};

static struct thread_total *total_of(struct loading *loading, int32_t process, uint32_t id)
{
    uint64_t key = thread_key(process, id);
    if (!map_get(&loading->thread_of_id, key)) {
        *ARRAY_ADD(loading->usage->threads) = (struct thread_total){.process = process, .id = id};
        map_put(&loading->thread_of_id, key, loading->usage->threads.count);
    }
    return &loading->usage->threads.items[map_get(&loading->thread_of_id, key) - 1];
}

static void add_to_histogram(struct histogram *histogram, double threads, double seconds)
{
    *ARRAY_AT(*histogram, (size_t)fmin(threads + 0.5, HISTOGRAM_LIMIT)) += seconds;
}

static void add_reading(struct loading *loading, const struct usage_block *block,
                        const struct usage_reading *reading)
{
    struct thread_usage *usage = loading->usage;
    struct process_usage *process = &usage->processes[block->process];
    double share = period_share(usage->report, block->process, reading->period);
    double span = seconds_of(reading->period.end - reading->period.begin), wanted = 0, ran = 0;
    if (share <= 0 || span <= 0)
        return;
    cpu_set_t cores = {0};
    for (size_t i = 0; i < reading->step_count; i++) {
        const struct thread_step *step = &block->steps.items[reading->first_step + i];
        const struct thread_info *info = &block->threads.items[step->thread];
        struct thread_total *thread = total_of(loading, block->process, info->id);
        thread->cpu += share * seconds_of(step->cpu_ns);
        thread->queued += share * seconds_of(step->queued_ns);
        process->queued += share * seconds_of(step->queued_ns);
        /* The kernel books time in lumps, so a reading can hold more than its span. */
        double own = fmin(seconds_of(step->cpu_ns + step->queued_ns), span);
        ran += fmin(seconds_of(step->cpu_ns), span);
        wanted += own;
        if (own >= BUSY_SHARE * span)
            CPU_OR(&cores, &cores, &info->cores);
    }
    process->covered += share * span;
    process->cpu += share * seconds_of(reading->cpu_ns);
    if (CPU_COUNT(&cores))
        process->crowding += share * fmax(wanted - CPU_COUNT(&cores) * span, 0);
    add_to_histogram(&usage->wanting, wanted / span, share * span);
    add_to_histogram(&usage->running, ran / span, share * span);
    usage->measured = true;
}

static void add_block(const struct usage_block *block, void *context)
{
    struct loading *loading = context;
    struct thread_usage *usage = loading->usage;
    if (!usage->report->ranks[block->process].selected)
        return;
    if (*block->refusal && loading->refused_process != block->process) {
        loading->refused_process = block->process;
        usage->refusal = usage->refusal ?: format_text("%s", block->refusal);
        usage->refused++;
    }
    usage->processes[block->process].slurm_cores = block->slurm_cores;
    usage->processes[block->process].usable_cores = block->usable_cores;
    ARRAY_EACH (info, block->threads) {
        double share = period_share(usage->report, block->process, info->life);
        if (share <= 0)
            continue;
        struct thread_total *thread = total_of(loading, block->process, info->id);
        thread->life += share * seconds_of(info->life.end - info->life.begin);
        thread->cores = info->cores;
        snprintf(thread->name, sizeof thread->name, "%s", info->name);
    }
    ARRAY_EACH (reading, block->readings)
        add_reading(loading, block, reading);
}

static int by_rank(const void *a, const void *b)
{
    const struct thread_total *x = a, *y = b;
    return COMPARE(x->process, y->process) ?: COMPARE(x->id, y->id);
}

void usage_load(struct thread_usage *usage, struct report *report)
{
    size_t count = report->trace->processes.count;
    *usage = (struct thread_usage){.report = report,
                                   .processes = allocate(count + 1, sizeof *usage->processes)};
    struct loading loading = {.usage = usage, .refused_process = -1};
    usage_visit(report->trace, add_block, &loading);
    map_free(&loading.thread_of_id);
    ARRAY_SORT(usage->threads, by_rank);
    ARRAY_EACH (thread, usage->threads) {
        struct process_usage *process = &usage->processes[thread->process];
        usage->life += thread->life;
        process->threads++;
        if (thread->cpu + thread->queued > BUSY_SHARE * process->covered) {
            process->busy_threads++;
            CPU_OR(&process->cores, &process->cores, &thread->cores);
        }
    }
    for (size_t i = 0; i < count; i++) {
        usage->cpu += usage->processes[i].cpu;
        usage->queued += usage->processes[i].queued;
    }
    if (usage->refusal)
        report_add_caveat(report,
                          "Samples are missing for %s, so hotspots are not fully measured: %s.",
                          show_counted(usage->refused, "rank").text, usage->refusal);
}

void usage_free(struct thread_usage *usage)
{
    free(usage->processes);
    free(usage->refusal);
    ARRAY_FREE(usage->threads);
    ARRAY_FREE(usage->wanting);
    ARRAY_FREE(usage->running);
}

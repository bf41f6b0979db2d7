/* Findings on how ranks and threads were laid on the cores. Each goes by what the job itself asked
 * of its cores, so that other load on a machine raises none. */
#include "common/map.h"
#include "summarizer/threads/threads.h"

#define LEAST_SECONDS 0.2  /* of a run, for its readings to mean something */
#define CROWDED_SHARE 0.25 /* of the cores' time that is wanted on top */
#define IDLE_SHARE 0.4

/* The ranks of one node, or those of them that are bound to the same cores. */
struct group {
    struct process_list ranks;
    uint32_t cores, node_cores, busy_threads;
    double elapsed, wanted;
};

typedef ARRAY(struct group) groups;

struct fault {
    struct process_list ranks;
    double seconds, worst_seconds;
    double cost; /* as time of ranks, not of threads or cores */
    struct group worst;
};

static groups group_ranks(const struct thread_usage *usage, bool by_cores)
{
    groups all = {0};
    struct map group_of_key = {0};
    const struct trace *trace = usage->report->trace;
    for (int32_t i = 0; i < (int32_t)trace->processes.count; i++) {
        const struct process_usage *process = &usage->processes[i];
        if (process->covered < LEAST_SECONDS || (by_cores && !process->busy_threads))
            continue;
        uint64_t key = hash_mix(trace->processes.items[i].node, trace->processes.items[i].world);
        for (size_t word = 0; by_cores && word < COUNT_OF(process->cores.__bits); word++)
            key = hash_mix(key, process->cores.__bits[word]);
        if (!map_get(&group_of_key, key))
            map_put(&group_of_key, key, all.count + 1);
        struct group *group = ARRAY_AT(all, map_get(&group_of_key, key) - 1);
        *ARRAY_ADD(group->ranks) = i;
        group->node_cores = MIN(process->slurm_cores ?: UINT32_MAX, process->usable_cores);
        group->cores = by_cores ? (uint32_t)CPU_COUNT(&process->cores) : process->slurm_cores;
        group->busy_threads += process->busy_threads;
        group->elapsed = fmax(group->elapsed, process->covered);
        group->wanted += process->cpu + process->queued - (by_cores ? process->crowding : 0);
    }
    map_free(&group_of_key);
    return all;
}

static void free_groups(groups *all)
{
    ARRAY_EACH (group, *all)
        ARRAY_FREE(group->ranks);
    ARRAY_FREE(*all);
}

static void blame(struct fault *fault, const struct group *group, double seconds)
{
    ARRAY_EACH (rank, group->ranks)
        *ARRAY_ADD(fault->ranks) = *rank;
    fault->seconds += seconds;
    fault->cost +=
        seconds * (double)group->ranks.count / MAX(MAX(group->busy_threads, group->cores), 1);
    if (seconds > fault->worst_seconds) {
        fault->worst_seconds = seconds;
        fault->worst = *group;
    }
}

/* NULL if it is too small to mention. */
static struct finding *finding_of(struct report *report, const char *kind, struct fault *fault)
{
    if (!fault->ranks.count || !report_is_notable(report, fault->cost) ||
        report->ending == ENDING_FAILED || report->ending == ENDING_DEADLOCK) {
        ARRAY_FREE(fault->ranks);
        return NULL;
    }
    struct finding *finding = report_add_finding(report, kind);
    finding->processes = fault->ranks;
    finding->seconds = fault->cost;
    return finding;
}

static void find_crowded_ranks(const struct thread_usage *usage)
{
    struct fault fault = {0};
    for (int32_t i = 0; i < (int32_t)usage->report->trace->processes.count; i++) {
        const struct process_usage *process = &usage->processes[i];
        struct group own = {{&i, 1, 1},
                            (uint32_t)CPU_COUNT(&process->cores),
                            .busy_threads = process->busy_threads};
        if (process->covered >= LEAST_SECONDS && own.busy_threads > own.cores &&
            process->crowding > CROWDED_SHARE * own.cores * process->covered)
            blame(&fault, &own, process->crowding);
    }
    struct finding *finding = finding_of(usage->report, "oversubscription", &fault);
    if (!finding)
        return;
    struct shown cores = show_counted(fault.worst.cores, "core");
    finding->title = format_text("%u busy threads share %s", fault.worst.busy_threads, cores.text);
    finding->text =
        format_text("A rank kept %u threads busy but could use only %s, so threads stood "
                    "in line for %s.",
                    fault.worst.busy_threads, cores.text, show_seconds(fault.seconds).text);
    finding->advice =
        format_text("Give each thread a core with `srun --cpus-per-task=%u`, or start "
                    "fewer, as with OMP_NUM_THREADS=%u.",
                    fault.worst.busy_threads, fault.worst.cores);
}

static void find_shared_cores(const struct thread_usage *usage)
{
    struct report *report = usage->report;
    struct fault bound = {0}, overfull = {0};
    groups all = group_ranks(usage, true);
    ARRAY_EACH (group, all) {
        double offered = group->cores * group->elapsed;
        if (group->ranks.count < 2 || group->wanted < (1 + CROWDED_SHARE) * offered)
            continue;
        if (group->cores < group->node_cores && group->ranks.count <= group->node_cores)
            blame(&bound, group, group->wanted - offered);
        else if (report_is_detailed(report)) /* otherwise, as in a test run, it is meant */
            blame(&overfull, group, group->wanted - offered);
    }
    struct finding *finding = finding_of(report, "shared_cores", &bound);
    if (finding) {
        struct shown cores = show_counted(bound.worst.cores, "core");
        finding->title = format_text("%zu ranks are bound to the same %s", bound.worst.ranks.count,
                                     bound.worst.cores == 1 ? "core" : cores.text);
        finding->text = format_text(
            "On a node with %u cores for the job, %s took turns on %s. Ranks stood in line for %s.",
            bound.worst.node_cores,
            ranks_text(report->trace, bound.worst.ranks.items, bound.worst.ranks.count).text,
            cores.text, show_seconds(bound.seconds).text);
        finding->advice = format_text(
            "%s",
            "Bind each rank to cores of its own with `srun --cpu-bind=cores`, and "
            "remove any taskset, numactl or GOMP_CPU_AFFINITY that is the same for all ranks.");
    }
    if ((finding = finding_of(report, "oversubscription", &overfull))) {
        const struct group *worst = &overfull.worst;
        uint32_t each =
            (worst->busy_threads + (uint32_t)worst->ranks.count - 1) / (uint32_t)worst->ranks.count;
        finding->title = format_text("%zu ranks share %s", worst->ranks.count,
                                     show_counted(worst->cores, "core").text);
        finding->text = format_text("They kept %u threads busy, which stood in line for %s.",
                                    worst->busy_threads, show_seconds(overfull.seconds).text);
        finding->advice =
            format_text("Use `srun --cpus-per-task=%u --ntasks-per-node=%u`, without --overcommit.",
                        each, MAX(worst->cores / each, 1));
    }
    free_groups(&all);
}

void usage_find_idle_cores(const struct thread_usage *usage, double explained_seconds)
{
    struct report *report = usage->report;
    struct fault fault = {0};
    if (report->selected_count < report->trace->processes.count || report->world_count > 1 ||
        (!report_is_detailed(report) && report->trace->job.cpus_per_task < 2))
        return;
    groups all = group_ranks(usage, false);
    ARRAY_EACH (group, all) {
        double offered = group->cores * group->elapsed, idle = offered - group->wanted;
        if (MAX(group->busy_threads, group->ranks.count) < group->cores &&
            idle >= IDLE_SHARE * offered)
            blame(&fault, group, idle);
    }
    fault.cost *= 1 - ratio(explained_seconds, fault.seconds);
    struct finding *finding = finding_of(report, "idle_cores", &fault);
    if (finding) {
        const struct group *worst = &fault.worst;
        uint32_t ranks = (uint32_t)worst->ranks.count,
                 each = MAX((worst->busy_threads + ranks - 1) / ranks, 1);
        finding->title =
            format_text("%s of the cores' time is not used",
                        show_share(fault.worst_seconds / worst->cores / worst->elapsed).text);
        finding->text =
            format_text("Slurm gave %u cores on a node, where the job kept only %s busy.",
                        worst->cores, show_counted(worst->busy_threads, "thread").text);
        finding->advice = format_text("Ask for less with `srun --cpus-per-task=%u --exact`, or use "
                                      "the cores, as with OMP_NUM_THREADS=%u.",
                                      each, MAX(worst->cores / ranks, 1));
    }
    free_groups(&all);
}

bool usage_find_crowding(const struct thread_usage *usage)
{
    size_t before = usage->report->findings.count;
    find_crowded_ranks(usage);
    find_shared_cores(usage);
    return usage->report->findings.count > before;
}

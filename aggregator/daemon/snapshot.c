#include "aggregator/daemon/snapshot.h"

#include "aggregator/daemon/notices.h"
#include "aggregator/daemon/watch.h"

static const char *variable(const char *name)
{
    return getenv(name) ?: "";
}

static uint32_t number_variable(const char *name)
{
    return (uint32_t)strtoul(variable(name), NULL, 10);
}

/* The thread may be writing as we read, so the current call is read until it holds still. */
static void copy_state(struct stream_state *copy, const volatile struct stream_state *shared)
{
    for (int tries = 0; tries < 4; tries++) {
        memcpy(copy, (const void *)shared, sizeof *copy);
        if (copy->call_begin == shared->call_begin && copy->call_end == shared->call_end)
            break;
    }
    if (copy->call_end && copy->call_end < copy->call_begin)
        copy->call_end = 0;
}

static void copy_stream(struct stream_totals *copy, const struct stream *stream)
{
    copy->id = stream->chunk;
    copy_state(&copy->state, &stream->shared->state);
    uint32_t count = stream->shared->site_count;
    /* Past the limit it has been written over; reading that far would fill the holes. */
    for (uint32_t site = 0; site < (count <= SITE_LIMIT ? count : 0); site++) {
        const struct shared_site *shared = &stream->shared->sites[site];
        *ARRAY_ADD(copy->sites) = (struct site_row){shared->definition, shared->totals, 0};
    }
    if (copy->state.dropped && stream->shared->header.type == CHUNK_STREAM && !node.resumed)
        warn_user("dropped",
                  "the aggregator on %s was held up, so the trace has gaps; the totals are whole",
                  node.host);
}

static void copy_process(struct process_totals *copy, const struct traced_process *process)
{
    const struct process_chunk *shared = process->shared;
    copy->id = process->chunk;
    copy->exit = watch_exit_of(process);
    copy->state = shared->state;
    copy->state.flags |= process->others_busy ? PROCESS_OTHERS_BUSY : 0;
    ARRAY_EACH (stream, process->streams)
        copy_stream(ARRAY_ADD(copy->streams), stream);
    size_t size = shared->text_size; /* after the sites, which refer to it */
    size = size <= TEXTS_SIZE ? size : 0;
    copy->texts.items = allocate(size + 1, 1);
    copy->texts.count = copy->texts.capacity = size;
    memcpy(copy->texts.items, shared->texts, size);
    if (copy->state.flags & PROCESS_THREADS_MISSED)
        warn_user("threads", "memory ran short on %s, so some calls are missing from the totals",
                  node.host);
}

/* That of the lowest rank. */
static const char *command_of(const struct node_totals *totals)
{
    const struct process_totals *lowest = totals->processes.items;
    ARRAY_EACH (process, totals->processes)
        if (process->state.rank < lowest->state.rank && !(process->state.flags & PROCESS_SPAWNED))
            lowest = process;
    return lowest && lowest->state.command < lowest->texts.count
               ? lowest->texts.items + lowest->state.command
               : "";
}

struct node_totals *snapshot_take(bool final)
{
    struct node_totals *totals = allocate(1, sizeof *totals);
    struct clock_anchor before = clock_anchor_take(node.notes->ticks_per_second);
    for (size_t i = 0; i < node.process_count; i++)
        copy_process(ARRAY_ADD(totals->processes), node.processes[i]);
    *ARRAY_ADD(totals->anchors) = node.notes->first_anchor;
    /* A call that is open in the copy was open at `before`, which the search for hangs needs. */
    *ARRAY_ADD(totals->anchors) = final ? clock_anchor_take(node.notes->ticks_per_second) : before;
    totals->job = (struct job_info){
        .run_id = node.names.run_id,
        .job_id = node.names.job,
        .step_id = node.names.step,
        .job_name = node.names.job_name,
        .user = node.names.user,
        .account = variable("SLURM_JOB_ACCOUNT"),
        .partition = variable("SLURM_JOB_PARTITION"),
        .cluster = variable("SLURM_CLUSTER_NAME"),
        .command = command_of(totals),
        .directory = node.names.directory,
        .filter = node.settings.filter,
        .modes = node.settings.modes,
        .node_count = (uint32_t)node.count,
        .cpus_per_task = number_variable("SLURM_CPUS_PER_TASK"),
    };
    totals->host = node.host;
    totals->warnings = totals->storage = warnings_copy();
    totals->flags = node.notes->flags | (final ? NODE_FINISHED : 0);
    totals->ticks_per_unit = node.ticks_per_unit;
    return totals;
}

#include "tests/analysis/made_job.h"

#include <stdio.h>

enum { INIT_NS = 1000000, INIT_LINE = JOB_LINES - 2, FINALIZE_LINE = JOB_LINES - 1 };

static uint64_t ticks_at(const struct made_clock *clock, int64_t time)
{
    double ppm_ns =
        clock->drift_ppm * (double)time + clock->bend_ppm * (double)MAX(time - clock->bend_time, 0);
    return (uint64_t)(INT64_C(2) * INIT_NS + time + (int64_t)(ppm_ns / 1e6));
}

static void give_up(const struct failure *why)
{
    fprintf(stderr, "%s\n", why->text);
    exit(EXIT_FAILURE);
}

void job_start(struct made_job *job, const char *folder)
{
    job->nodes = MAX(job->nodes, 1);
    job->rank = allocate(job->ranks, sizeof *job->rank);
    for (unsigned node = 0; node < job->nodes; node++) {
        char host[16];
        struct failure why;
        snprintf(host, sizeof host, "n%03u", node);
        struct builder_options options = {.folder = folder,
                                          .host = host,
                                          .job = {.command = "job", .node_count = job->nodes},
                                          .clock_offset_ns =
                                              1000 * NS_PER_SECOND + job->clocks[node].offset_ns};
        job->builders[node] = builder_create(&options, &why);
        if (!job->builders[node])
            give_up(&why);
    }
    for (unsigned i = 0; i < job->ranks; i++) {
        struct made_rank *rank = &job->rank[i];
        rank->builder = job->builders[i * job->nodes / job->ranks];
        rank->clock = &job->clocks[i * job->nodes / job->ranks];
        rank->process = builder_add_process(rank->builder, (int32_t)i, job->ranks);
        rank->streams[0] = builder_add_stream(rank->builder, rank->process);
        job_call(job, i, FUNCTION_Init, INIT_LINE, (struct record){.begin = (uint64_t)-INIT_NS});
    }
}

void job_call(struct made_job *job, unsigned rank, enum function_id function, unsigned line,
              struct record record)
{
    struct made_rank *of = &job->rank[rank];
    of->owes_gap |= of->is_dropping;
    if (of->is_dropping)
        return;
    if (of->thread && !of->has_thread) {
        of->streams[1] = builder_add_stream(of->builder, of->process);
        of->has_thread = true;
    }
    uint32_t stream = of->streams[of->thread];
    uint16_t *site = &of->sites[of->thread][line];
    if (!*site)
        *site = builder_add_site(of->builder, stream, function, "step", "job.c", line);
    record.site = *site;
    record.begin = ticks_at(of->clock, (int64_t)record.begin);
    record.end = ticks_at(of->clock, (int64_t)record.end);
    if (of->owes_gap) {
        struct record gap = {.begin = record.begin, .end = record.begin, .kind = EVENT_GAP};
        builder_append(of->builder, stream, &gap, 1);
        of->owes_gap = false;
    }
    builder_append(of->builder, stream, &record, 1);
}

void job_finish(struct made_job *job, const int64_t *ends)
{
    for (unsigned i = 0; i < job->ranks; i++) {
        job->rank[i].thread = 0;
        job->rank[i].is_dropping = false;
        job_call(job, i, FUNCTION_Finalize, FINALIZE_LINE,
                 (struct record){.begin = (uint64_t)ends[i], .end = (uint64_t)ends[i] + 1000});
    }
    struct failure why;
    for (unsigned node = 0; node < job->nodes; node++)
        if (!builder_finish(job->builders[node], &why))
            give_up(&why);
    free(job->rank);
}

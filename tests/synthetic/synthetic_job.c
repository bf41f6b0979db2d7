/* Writes the trace of a job whose every time is known: synthetic_job FOLDER [NAME=VALUE...].
 *
 * MPI_Init takes until 1 s. Then in each step a rank works inside a region, sends `bytes` to
 * the next rank (10 us), receives from the one before (until 10 us after both are ready), and joins
 * an MPI_Allreduce, which ends `reduce_us` after the slowest rank's work. Rank 0, or all ranks, may
 * then write to a file, for `write_us`, with the others waiting in a barrier. Last, a counter is
 * set to the step's number. */
#include "config/settings.h"
#include "trace/builder.h"

#include <signal.h>
#include <stdio.h>

enum { US = 1000, WORLD = 1 };
enum { INIT = 1, REGION, SEND, RECEIVE, REDUCE, WRITE, BARRIER, COUNTER, FINALIZE, ABORT };

static char **settings;

static const char *text(const char *name, const char *fallback)
{
    for (char **setting = settings; *setting; setting++)
        if (!strncmp(*setting, name, strlen(name)) && (*setting)[strlen(name)] == '=')
            return *setting + strlen(name) + 1;
    return fallback;
}

static int number(const char *name, const char *fallback)
{
    return (int)strtol(text(name, fallback), NULL, 10);
}

static struct {
    int nodes, per_node, ranks, steps, bytes;
    int work_us, extra_us, first_slow, last_slow; /* those ranks work for extra_us longer */
    int reduce_us, write_us, write_bytes, writers;
    int victim; /* the rank that `ending` happens to */
    const char *ending, *name, *source;
} job;

static uint64_t work_of(int rank)
{
    return (uint64_t)US *
           (job.work_us + (rank >= job.first_slow && rank <= job.last_slow ? job.extra_us : 0));
}

static uint64_t add_step(struct builder *builder, uint32_t stream, int rank, int step,
                         uint32_t file, uint64_t start)
{
    int next = (rank + 1) % job.ranks, previous = (rank + job.ranks - 1) % job.ranks;
    uint32_t order = (uint32_t)step + 1, collective = job.write_us ? 2 * order - 1 : order;
    uint64_t worked = start + work_of(rank), sent = worked + 10ULL * US;
    uint64_t received = MAX(sent, start + work_of(previous)) + 10ULL * US;
    uint64_t reduced = start + work_of(job.first_slow) + (uint64_t)job.reduce_us * US;
    uint64_t end = reduced + (uint64_t)job.write_us * US,
             written = rank < job.writers ? end : reduced;
    uint64_t bytes = (uint64_t)job.bytes, value;
    memcpy(&value, &(double){step}, sizeof value);
    struct record records[8] = {{start, start, REGION, .kind = EVENT_ENTER},
                                {worked, worked, REGION, .kind = EVENT_CALL, .flags = EVENT_CLOSES},
                                {worked, sent, SEND, EVENT_SEND, .comm = WORLD, .peer = next,
                                 .number = order, .bytes = bytes},
                                {sent, received, RECEIVE, EVENT_RECV, .comm = WORLD,
                                 .peer = previous, .number = order, .bytes = bytes},
                                {received, reduced, REDUCE, EVENT_COLLECTIVE, .comm = WORLD,
                                 .peer = PEER_NONE, .number = collective, .bytes = 8}};
    size_t count = 5;
    if (job.write_us && rank < job.writers)
        records[count++] = (struct record){
            reduced, end, WRITE, EVENT_WRITE, .comm = file, .bytes = (uint64_t)job.write_bytes};
    if (job.write_us)
        records[count++] = (struct record){written,
                                           end,
                                           BARRIER,
                                           EVENT_COLLECTIVE,
                                           .comm = WORLD,
                                           .peer = PEER_NONE,
                                           .number = collective + 1};
    records[count++] = (struct record){end, end, COUNTER, EVENT_COUNTER, .bytes = value};
    builder_append(builder, stream, records, count);
    return end;
}

/* The victim goes 1 ms after the last step. The others sit in a receive until 2 s after it. */
static void end_badly(struct process_totals *process, int rank, uint64_t now)
{
    bool aborts = !strcmp(job.ending, "abort"), exits = !strcmp(job.ending, "exit");
    struct stream_state *state = &process->streams.items[0].state;
    process->exit = (struct process_exit){now + 2 * NS_PER_SECOND, SIGTERM, 0};
    if (rank != job.victim || aborts) {
        state->call_site = rank == job.victim ? ABORT : RECEIVE;
        state->call_begin = now;
        state->call_end = 0;
    }
    if (rank != job.victim)
        return;
    process->exit.time = now + NS_PER_MS;
    process->exit.status = aborts || exits               ? 7 << 8
                           : !strcmp(job.ending, "segv") ? SIGSEGV
                                                         : SIGTERM;
    process->state.flags |= aborts ? PROCESS_ABORTED : exits ? PROCESS_EXITING : 0;
    process->state.abort_code = 7;
}

static void add_rank(struct builder *builder, int rank)
{
    static const enum function_id functions[] = {
        FUNCTION_Init,      FUNCTION_REGION,        FUNCTION_Send,    FUNCTION_Recv,
        FUNCTION_Allreduce, FUNCTION_File_write_at, FUNCTION_Barrier, FUNCTION_COUNTER,
        FUNCTION_Finalize,  FUNCTION_Abort};
    uint32_t process = builder_add_process(builder, rank, (uint32_t)job.ranks);
    uint32_t stream = builder_add_stream(builder, process), shift = (uint32_t)number("shift", "0");
    for (uint32_t i = 0; i < COUNT_OF(functions); i++)
        builder_add_site(builder, stream, functions[i],
                         functions[i] < FUNCTION_FIRST_MPI ? job.name : "solve", job.source,
                         10 * (i + 1) + shift);
    struct comm_definition file = {.parent = WORLD,
                                   .order = 1,
                                   .rank = (uint32_t)rank,
                                   .size = (uint32_t)job.ranks,
                                   .kind = COMM_FILE};
    uint32_t file_id = job.write_us ? builder_add_comm(builder, process, file, job.name) : 0;
    uint64_t now = NS_PER_SECOND + 10;
    builder_append(builder, stream, &(struct record){10, now, INIT, .kind = EVENT_CALL}, 1);
    for (int step = 0; step < job.steps; step++)
        now = add_step(builder, stream, rank, step, file_id, now);
    if (*job.ending)
        end_badly(builder_process(builder, process), rank, now);
    else
        builder_append(builder, stream,
                       &(struct record){now, now + NS_PER_MS, FINALIZE, .kind = EVENT_CALL}, 1);
    builder_end_stream(builder, stream);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_FAILURE;
    settings = argv + 2;
    job.nodes = number("nodes", "1");
    job.per_node = number("per_node", "4");
    job.ranks = job.nodes * job.per_node;
    job.steps = number("steps", "100");
    job.bytes = number("bytes", "1000");
    job.work_us = number("work_us", "9900");
    job.reduce_us = number("reduce_us", "100");
    job.extra_us = number("extra_us", "0");
    job.first_slow = number("first_slow", "0");
    job.last_slow = MAX(number("last_slow", "0"), job.first_slow);
    job.write_us = number("write_us", "0");
    job.write_bytes = number("write_bytes", "1048576");
    job.writers = number("writers", "1");
    job.victim = number("victim", "2");
    job.ending = text("ending", "");
    job.name = text("name", "work");
    job.source = text("source", "solver.c");
    for (int node = 0; node < job.nodes; node++) {
        char *host = format_text("%s%d", text("host", "node"), node);
        struct builder_options options = {
            argv[1], host,
            .job = {.job_id = "42",
                    .step_id = "0",
                    .job_name = job.name,
                    .command = job.name,
                    .modes = number("profile", "0") ? MODE_PROFILE : MODE_TRACE,
                    .node_count = (uint32_t)job.nodes}};
        struct failure why;
        struct builder *builder = builder_create(&options, &why);
        for (int i = 0; builder && i < job.per_node; i++)
            add_rank(builder, node * job.per_node + i);
        free(host);
        if (!builder || !builder_finish(builder, &why)) {
            fprintf(stderr, "%s\n", why.text);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

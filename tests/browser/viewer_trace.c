/* viewer_trace FOLDER RANKS STEPS SOURCE [FEATURES]: a trace whose every number is known.
 *
 * MPI_Init ends at 1 ms, and then each step takes 1 ms. Times below are in microseconds from its
 * start. A rank computes until about 500, but rank RANKS / 3 until 800. It posts two receives,
 * sends 8 KiB (tag 1) to the next rank and 64 bytes (tag 2) to the one before, waits for all four,
 * and joins an MPI_Allreduce that ends at 900. Every tenth step then writes 1 MiB, from 905 to 985.
 * That is six calls a step, besides the writes. A node has 32 ranks.
 *
 * FEATURES has letters: r for regions and a counter, t for a second thread on each rank, g for a
 * gap in rank 0 over steps 2 and 3, h for a hang in MPI_Recv, m for markup in every name, and e
 * for even work, with no random spread. */
#include "trace/builder.h"

#include <stdio.h>

#define MARKUP "<img src=x onerror=\"window.injected=1\">&amp;"

enum { US = 1000, STEP = 1000 * US, RANKS_PER_NODE = 32, WORLD = 1 };

enum {
    INIT = 1,
    IRECV,
    ISEND_NEXT,
    ISEND_BACK,
    WAITALL,
    ALLREDUCE,
    WRITE,
    FINALIZE,
    RECV,
    SOLVE,
    HALO,
    RESIDUAL
};

static struct {
    int ranks;
    uint32_t steps;
    const char *source, *features;
} run;

static bool has(char feature)
{
    return strchr(run.features, feature);
}

static uint64_t ready_at(int rank, uint32_t step)
{
    rank = (rank + run.ranks) % run.ranks;
    if (rank == run.ranks / 3)
        return 800 * US;
    if (has('e'))
        return 500 * US;
    uint64_t wave = (rank * 640U / run.ranks + step * 640ULL / run.steps) % 320;
    return (400 + MIN(wave, 320 - wave) + hash_mix((uint64_t)rank, step) % 40) * US;
}

struct step {
    uint64_t start;
    struct record records[20];
    size_t count;
};

static void add(struct step *step, uint64_t begin, uint64_t end, struct record record)
{
    record.begin = step->start + begin;
    record.end = step->start + end;
    step->records[step->count++] = record;
}

static void add_exchange(struct step *step, int rank, uint32_t number, uint64_t at, uint64_t end)
{
    int peers[] = {(rank + 1) % run.ranks, (rank + run.ranks - 1) % run.ranks};
    const uint64_t sizes[] = {8192, 64};
    for (uint32_t i = 0; i < 2; i++, at += 2 * US)
        add(step, at, at + US,
            (struct record){.site = IRECV,
                            .kind = EVENT_RECV_POST,
                            .comm = WORLD,
                            .peer = peers[!i],
                            .tag = (int)i + 1,
                            .request = i + 1});
    for (uint32_t i = 0; i < 2; i++, at += 4 * US)
        add(step, at, at + 3 * US,
            (struct record){.site = ISEND_NEXT + i,
                            .kind = EVENT_SEND,
                            .comm = WORLD,
                            .peer = peers[i],
                            .tag = (int)i + 1,
                            .number = number,
                            .request = i + 3,
                            .bytes = sizes[i]});
    for (uint32_t i = 0; i < 2; i++)
        add(step, at, end,
            (struct record){.site = WAITALL,
                            .kind = EVENT_RECV,
                            .flags = i ? EVENT_CONTINUES : 0,
                            .comm = WORLD,
                            .peer = peers[!i],
                            .tag = (int)i + 1,
                            .number = number,
                            .request = i + 1,
                            .bytes = sizes[i]});
    for (uint32_t i = 0; i < 2; i++)
        add(step, at, end,
            (struct record){
                .site = WAITALL, .kind = EVENT_DONE, .flags = EVENT_CONTINUES, .request = i + 3});
}

static void make_step(struct step *step, int rank, uint32_t index, uint32_t file, bool regions)
{
    uint64_t ready = ready_at(rank, index);
    uint64_t neighbours = MAX(ready_at(rank - 1, index), ready_at(rank + 1, index));
    uint64_t exchanged = MAX(ready, neighbours) + 40 * US;
    step->start = (index + 1ULL) * STEP;
    step->count = 0;
    if (regions) {
        add(step, 10 * US, 10 * US, (struct record){.site = SOLVE, .kind = EVENT_ENTER});
        add(step, ready, ready, (struct record){.site = HALO, .kind = EVENT_ENTER});
    }
    add_exchange(step, rank, index + 1, ready, exchanged);
    if (regions) {
        struct record sample = {.site = RESIDUAL, .kind = EVENT_COUNTER};
        double residual = (100.0 + 50.0 * rank / run.ranks) / (1 + 9.0 * index / run.steps);
        memcpy(&sample.bytes, &residual, sizeof residual);
        add(step, exchanged, exchanged, (struct record){.site = HALO, .flags = EVENT_CLOSES});
        add(step, exchanged + US, exchanged + US, sample);
    }
    add(step, exchanged + 10 * US, 900 * US,
        (struct record){.site = ALLREDUCE,
                        .kind = EVENT_COLLECTIVE,
                        .comm = WORLD,
                        .peer = PEER_NONE,
                        .number = index + 1,
                        .bytes = 8});
    if (regions)
        add(step, 900 * US, 900 * US, (struct record){.site = SOLVE, .flags = EVENT_CLOSES});
    if (index % 10 == 9)
        add(step, 905 * US, 985 * US,
            (struct record){.site = WRITE, .kind = EVENT_WRITE, .comm = file, .bytes = 1 << 20});
}

/* A site's line in SOURCE is ten times its number. */
static uint32_t add_stream(struct builder *builder, uint32_t process)
{
    static const struct {
        enum function_id function;
        const char *name;
    } sites[] = {
        {FUNCTION_Init, "main"},        {FUNCTION_Irecv, "exchange"},
        {FUNCTION_Isend, "exchange"},   {FUNCTION_Isend, "exchange"},
        {FUNCTION_Waitall, "exchange"}, {FUNCTION_Allreduce, "norm"},
        {FUNCTION_File_write, "save"},  {FUNCTION_Finalize, "main"},
        {FUNCTION_Recv, "main"},        {FUNCTION_REGION, "solve"},
        {FUNCTION_REGION, "halo"},      {FUNCTION_COUNTER, "residual"},
    };
    uint32_t stream = builder_add_stream(builder, process);
    for (uint32_t i = 0; i < (has('r') ? COUNT_OF(sites) : RECV); i++) {
        char *name = format_text("%s%s", sites[i].name, has('m') ? MARKUP : "");
        builder_add_site(builder, stream, sites[i].function, name, run.source, 10 * (i + 1));
        free(name);
    }
    return stream;
}

static void add_worker(struct builder *builder, uint32_t process, uint32_t file)
{
    uint32_t stream = add_stream(builder, process);
    for (uint64_t step = 1; step <= run.steps; step++)
        builder_append(builder, stream,
                       &(struct record){.begin = step * STEP + 100 * US,
                                        .end = step * STEP + 300 * US,
                                        .site = WRITE,
                                        .kind = EVENT_WRITE,
                                        .comm = file,
                                        .bytes = 4096},
                       1);
    builder_end_stream(builder, stream);
}

static void add_rank(struct builder *builder, int rank)
{
    uint32_t process = builder_add_process(builder, rank, (uint32_t)run.ranks);
    struct comm_definition shared = {.kind = COMM_FILE,
                                     .parent = WORLD,
                                     .order = 1,
                                     .rank = (uint32_t)rank,
                                     .size = (uint32_t)run.ranks};
    uint32_t file = builder_add_comm(builder, process, shared, has('m') ? MARKUP : "state.dat");
    uint32_t stream = add_stream(builder, process);
    builder_append(builder, stream, &(struct record){.begin = 10, .end = STEP, .site = INIT}, 1);
    bool regions = has('r'), gap = has('g') && rank == 0;
    for (uint32_t index = 0; index < run.steps; index++) {
        struct step step;
        make_step(&step, rank, index, file, regions);
        if (gap && (index == 2 || index == 3)) {
            step.count = 0;
            if (index == 3)
                add(&step, STEP, STEP, (struct record){.kind = EVENT_GAP});
        }
        builder_append(builder, stream, step.records, step.count);
    }
    uint64_t end = (run.steps + 1ULL) * STEP;
    struct process_totals *totals = builder_process(builder, process);
    if (has('h')) {
        struct stream_state *state = &totals->streams.items[0].state;
        state->call_site = RECV;
        state->call_begin = end;
        state->call_end = 0;
        totals->exit = (struct process_exit){.time = end + 5ULL * STEP, .status = 9};
    } else {
        builder_append(builder, stream,
                       &(struct record){.begin = end, .end = end + STEP / 2, .site = FINALIZE}, 1);
    }
    builder_end_stream(builder, stream);
    if (has('t'))
        add_worker(builder, process, file);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    run.ranks = atoi(argv[2]);
    run.steps = (uint32_t)atoi(argv[3]);
    run.source = argv[4];
    run.features = argv[5] ?: "";
    struct failure why;
    for (int first = 0; first < run.ranks; first += RANKS_PER_NODE) {
        char host[128];
        snprintf(host, sizeof host, "n%03d%s", first / RANKS_PER_NODE, has('m') ? MARKUP : "");
        struct builder_options options = {
            .folder = argv[1],
            .host = host,
            .job = {.job_id = "4711", .command = has('m') ? MARKUP : "./heat"}};
        struct builder *builder = builder_create(&options, &why);
        for (int rank = first; builder && rank < MIN(run.ranks, first + RANKS_PER_NODE); rank++)
            add_rank(builder, rank);
        if (!builder || !builder_finish(builder, &why)) {
            fprintf(stderr, "%s\n", why.text);
            return 1;
        }
    }
    return 0;
}

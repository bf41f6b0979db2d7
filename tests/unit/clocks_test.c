#include "summarizer/analysis/clocks.h"
#include "tests/analysis/model_job.h"
#include "tests/support/unit.h"

#define US INT64_C(1000)
#define MS NS_PER_MS
#define SECOND NS_PER_SECOND
#define FOLDER "job.itac"

enum traffic { PING_PONG, RING, BARRIERS, ONE_WAY, BROADCASTS, FAR_PAIR };

static const struct {
    const char *name;
    enum traffic traffic;
    unsigned ranks, nodes, steps;
    int64_t work;
    struct made_clock clock; /* of the odd nodes; the even ones, but the first, have its opposite */
} cases[] = {
    {"5 s and 100 ppm", PING_PONG, 2, 2, 2000, 5 * MS, {.offset_ns = 5 * SECOND, .drift_ppm = 100}},
    {"behind", PING_PONG, 2, 2, 200, MS, {.offset_ns = -5 * SECOND, .drift_ppm = -100}},
    {"50 ms", RING, 8, 4, 300, MS, {.offset_ns = 50 * MS}},
    {"a drift alone", RING, 8, 4, 2000, MS, {.drift_ppm = 100}},
    {"right clocks", RING, 8, 4, 300, MS, {0}},
    {"a ring of many nodes", RING, 32, 32, 200, 5 * MS, {.offset_ns = 50 * MS, .drift_ppm = 100}},
    {"a drift that changes",
     PING_PONG,
     2,
     2,
     3000,
     10 * MS,
     {.offset_ns = SECOND, .drift_ppm = 40, .bend_ppm = -90, .bend_time = 17 * SECOND}},
    {"barriers alone", BARRIERS, 6, 3, 100, 20 * MS, {.offset_ns = 3 * SECOND, .drift_ppm = 100}},
    {"one way, ahead", ONE_WAY, 2, 2, 100, 20 * MS, {.offset_ns = 50 * MS, .drift_ppm = 100}},
    {"one way, behind", ONE_WAY, 2, 2, 100, 20 * MS, {.offset_ns = -2 * SECOND}},
    {"broadcasts alone", BROADCASTS, 4, 2, 100, 20 * MS, {.offset_ns = 50 * MS}},
    {"sampled", RING, 16, 4, 12000, 200 * US, {.offset_ns = 5 * SECOND, .drift_ppm = 100}},
    {"sampled, with a drift that changes",
     PING_PONG,
     2,
     2,
     300000,
     100 * US,
     {.offset_ns = SECOND, .drift_ppm = 20, .bend_ppm = 30, .bend_time = 13 * SECOND}},
    {"sampled, between inner ranks", FAR_PAIR, 16, 2, 150000, 100 * US, {.offset_ns = SECOND}},
};

static void play_step(struct model_job *model, enum traffic traffic, int64_t work, uint64_t *seed)
{
    unsigned ranks = model->job.ranks;
    for (unsigned rank = 0; rank < ranks; rank++)
        model_compute(model, rank,
                      (rank ? work / 4 : work) + (int64_t)random_below(seed, work / 8));
    if (traffic == RING)
        model_halo(model);
    if (traffic == BARRIERS || traffic == BROADCASTS)
        model_collective(model, traffic == BARRIERS ? FUNCTION_Barrier : FUNCTION_Bcast, 5, 0);
    unsigned a = traffic == FAR_PAIR ? 3 : 0, b = traffic == FAR_PAIR ? 12 : 1;
    if (traffic == PING_PONG || traffic == ONE_WAY || traffic == FAR_PAIR)
        model_send(model, FUNCTION_Send, 1, a, b);
    if (traffic == PING_PONG || traffic == FAR_PAIR)
        model_send(model, FUNCTION_Send, 3, b, a);
}

TEST_ROUNDS(clocks_are_aligned_to_within_the_error_stated, COUNT_OF(cases))
{
    struct model_job model = {.job = {.ranks = cases[round].ranks, .nodes = cases[round].nodes},
                              .latency = 3 * US};
    struct made_clock clock = cases[round].clock;
    struct made_clock opposite = {.offset_ns = -clock.offset_ns, .drift_ppm = -clock.drift_ppm};
    for (unsigned node = 1; node < model.job.nodes; node++)
        model.job.clocks[node] = node % 2 ? clock : opposite;
    uint64_t seed = 1;
    model_start(&model, FOLDER);
    for (unsigned step = 0; step < cases[round].steps; step++)
        play_step(&model, cases[round].traffic, cases[round].work, &seed);
    model_finish(&model);

    struct trace *trace = trace_open(FOLDER, NULL);
    struct analysis *result = analysis_run(trace, &(struct analysis_options){0});
    const struct analysis_totals *totals = &result->totals;
    const char *name = cases[round].name;
    ck_assert_msg(!totals->reversed, "%s: %d reversed", name, (int)totals->reversed);
    ck_assert_uint_eq(totals->matched, model.messages);
    for (size_t kind = 0; kind < WAIT_KINDS; kind++)
        ck_assert_msg(llabs(totals->wait_ns[kind] - model.wait_ns[kind]) <= totals->end / 200,
                      "%s: %s is %lld, not %lld", name, wait_kind_keys[kind],
                      (long long)totals->wait_ns[kind], (long long)model.wait_ns[kind]);

    bool is_one_way = cases[round].traffic == ONE_WAY || cases[round].traffic == BROADCASTS;
    int64_t stated = totals->clocks.error_ns;
    ck_assert_msg(is_one_way ? stated == -1 : stated > 0, "%s: error %lld", name,
                  (long long)stated);
    ck_assert_int_le(llabs(trace->processes.items[0].init_begin), 20 * US);
    const struct trace_process *processes = trace->processes.items;
    for (unsigned rank = 0; rank < model.job.ranks; rank++) {
        int64_t off = (processes[rank].finalize_begin - processes[0].init_end) - model.now[rank];
        ck_assert_msg(llabs(off) <= (is_one_way ? 20 * US : MIN(stated, 20 * US)),
                      "%s: rank %u is off by %lld, and %lld is stated", name, rank, (long long)off,
                      (long long)stated);
    }
    if (!clock.offset_ns && !clock.drift_ppm)
        ck_assert_int_eq(totals->clocks.largest_shift_ns, 0);
    analysis_free(result);
    trace_close(trace);
    model_free(&model);
}

TEST(nodes_that_exchange_nothing_keep_their_wall_clocks)
{
    struct made_job job = {.ranks = 2, .nodes = 2, .clocks[1].offset_ns = SECOND};
    job_start(&job, FOLDER);
    job_finish(&job, (int64_t[]){MS, MS});
    struct trace *trace = trace_open(FOLDER, NULL);
    struct clock_summary clocks = clocks_align(trace, false);
    ck_assert(clocks.unaligned_nodes == 1 && clocks.error_ns == -1);
    ck_assert_int_eq(trace->processes.items[1].init_begin, SECOND);
    trace_close(trace);
}

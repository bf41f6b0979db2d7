#include "common/files.h"
#include "summarizer/analysis/matcher.h"
#include "tests/analysis/model_job.h"
#include "tests/support/unit.h"
#include "trace/cursor.h"

#include <stdio.h>

#define US INT64_C(1000)
#define MS NS_PER_MS
#define FOLDER "job.itac"

#define assert_near(value, expected, tolerance)                                                    \
    ck_assert_msg(llabs((int64_t)(value) - (int64_t)(expected)) <= (tolerance),                    \
                  "%s is %lld, not %lld", #value, (long long)(value), (long long)(expected))

static struct trace *trace;
static struct analysis *result;

static void analyse_with(struct analysis_options options)
{
    analysis_free(result);
    if (trace)
        trace_close(trace);
    trace = trace_open(FOLDER, NULL);
    ck_assert(trace);
    result = analysis_run(trace, &options);
    ck_assert(result);
}

static void analyse(void)
{
    analyse_with((struct analysis_options){.threads = 1});
}

static void finish_and_analyse(struct model_job *model)
{
    model_finish(model);
    model_free(model);
    analyse();
}

static unsigned line_of(uint32_t site)
{
    return trace->sites.items[site].line;
}

static uint32_t culprit(const struct cause *cause)
{
    return result->shares.items[cause->late.first].process;
}

static int64_t all_waits(void)
{
    int64_t sum = 0;
    for (size_t kind = 0; kind < WAIT_KINDS; kind++)
        sum += result->totals.wait_ns[kind];
    return sum;
}

static uint64_t digest_words(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = hash_mix(hash, ((const uint8_t *)data)[i]);
    return hash;
}

static uint64_t digest_waits(uint64_t hash, const struct wait_site *waits)
{
    uint64_t words[] = {waits->kind, waits->site, waits->late_site, waits->count,
                        (uint64_t)waits->ns};
    return digest_words(digest_words(hash, words, sizeof words), &waits->worst,
                        sizeof waits->worst);
}

/* Of everything in the result, but not of the padding between fields. */
static uint64_t digest(void)
{
    const struct analysis_totals *totals = &result->totals;
    uint64_t hash = digest_words(0, &totals->matched,
                                 sizeof *totals - offsetof(struct analysis_totals, matched));
    hash = digest_words(hash, result->processes.items,
                        result->processes.count * sizeof(struct process_waits));
    hash = digest_words(hash, result->path_codes.items,
                        result->path_codes.count * sizeof(struct path_code));
    hash = digest_words(hash, result->activity.items,
                        result->activity.count * sizeof(struct activity_bin));
    ARRAY_EACH (waits, result->wait_sites)
        hash = digest_waits(hash, waits);
    ARRAY_EACH (cause, result->causes)
        hash = digest_waits(hash_mix(hash, (uint64_t)(cause->ns + 3 * cause->direct_ns)),
                            &cause->waits);
    ARRAY_EACH (share, result->shares)
        hash = hash_mix(hash + share->process, (uint64_t)share->ns);
    ARRAY_EACH (stretch, result->late_stretches)
        hash = hash_mix(hash + stretch->stream, (uint64_t)stretch->begin);
    ARRAY_EACH (segment, result->path)
        hash = hash_mix(hash + segment->stream, (uint64_t)segment->begin);
    return hash;
}

static void assert_threads_agree(struct analysis_options options)
{
    uint64_t alone = digest();
    for (unsigned i = 0; i < 4; i++) {
        options.threads = (unsigned[]){0, 2, 3, 5}[i];
        analyse_with(options);
        ck_assert_msg(digest() == alone, "%u threads differ from one", options.threads);
    }
}

/* Times are multiples of the trace's resolution, so that sums are exact. */
static void play_at_random(struct model_job *model, uint64_t seed, unsigned steps, bool has_gaps)
{
    static const enum function_id collectives[] = {FUNCTION_Barrier, FUNCTION_Allreduce,
                                                   FUNCTION_Bcast, FUNCTION_Reduce, FUNCTION_Scan};
    unsigned ranks = model->job.ranks;
    model_start(model, FOLDER);
    for (unsigned step = 0; step < steps; step++) {
        unsigned a = (unsigned)random_below(&seed, ranks),
                 choice = (unsigned)random_below(&seed, 24);
        unsigned b = (a + 1 + (unsigned)random_below(&seed, ranks - 1)) % ranks;
        model_compute(model, a, 10 * (int64_t)random_below(&seed, choice % 2 ? 200 : 30000));
        if (choice < COUNT_OF(collectives))
            model_collective(model, collectives[choice], 10 + choice, b);
        else if (choice < 8)
            model_halo(model);
        else
            model_send(model, choice < 12 ? FUNCTION_Ssend : FUNCTION_Send, choice < 12 ? 1 : 3, a,
                       b);
        if (has_gaps && !random_below(&seed, model->job.rank[a].is_dropping ? 10 : 100))
            model->job.rank[a].is_dropping ^= true;
    }
    model_finish(model);
}

TEST_ROUNDS(random_jobs_have_the_waits_and_ideal_time_of_the_model, 12)
{
    struct model_job model = {.job = {.ranks = 2 + (unsigned)round},
                              .latency = 2 * US,
                              .leaves_unnumbered = round % 4 == 3};
    play_at_random(&model, (uint64_t)round, round % 3 ? 500 : 12000, false);
    analyse();
    int64_t end = 0, ideal = 0, caused = 0, critical = 0;
    for (unsigned rank = 0; rank < model.job.ranks; rank++) {
        end = MAX(end, model.now[rank]);
        ideal = MAX(ideal, model.ideal[rank]);
        caused += result->processes.items[rank].caused_ns;
        critical += result->processes.items[rank].critical_ns;
    }
    for (size_t kind = 0; kind < WAIT_KINDS; kind++)
        ck_assert_int_eq(result->totals.wait_ns[kind], model.wait_ns[kind]);
    ck_assert_uint_eq(result->totals.matched, model.messages);
    ck_assert_uint_eq(result->totals.unmatched + result->totals.reversed, 0);
    ck_assert_int_eq(result->totals.ideal_ns, ideal);
    ck_assert_int_eq(caused, all_waits());
    assert_near(critical, end, result->totals.path_step_ns);
    assert_threads_agree((struct analysis_options){0});
    model_free(&model);
}

TEST_ROUNDS(gaps_hide_waits_but_invent_none, 6)
{
    struct model_job model = {.job = {.ranks = 3 + (unsigned)round}, .latency = 2 * US};
    play_at_random(&model, (uint64_t)round, round ? 3000 : 80000, true);
    analyse();
    ck_assert(result->totals.lossy);
    ck_assert_int_eq(result->totals.ideal_ns, -1);
    ck_assert_uint_eq(result->totals.reversed, 0);
    ck_assert_uint_gt(result->totals.unmatched, 0);
    ck_assert_uint_gt(result->totals.matched, model.messages / 2);
    /* A call whose late sender is lost may count as waiting for its receiver. */
    for (size_t kind = WAIT_BARRIER; kind < WAIT_KINDS; kind++)
        ck_assert_int_le(result->totals.wait_ns[kind], model.wait_ns[kind]);
    ck_assert_int_le(result->totals.wait_ns[WAIT_LATE_SENDER], model.wait_ns[WAIT_LATE_SENDER]);

    struct matcher *matcher = matcher_create(trace, true);
    struct cursor *cursor = cursor_create(trace);
    uint64_t paired = 0;
    for (uint32_t stream = 0; stream < trace->streams.count; stream++) {
        for (size_t block = 0; block < trace->streams.items[stream].blocks.count; block++) {
            const struct event *events = cursor_events(cursor, stream, block);
            struct message message;
            for (size_t i = 0; i < trace->streams.items[stream].blocks.items[block].events; i++)
                paired += matcher_add(matcher, stream, &events[i], &message) &&
                          message.receive.end - message.send.begin >= model.latency;
        }
    }
    ck_assert_uint_eq(paired, result->totals.matched);
    ck_assert_uint_eq(matcher_unpaired(matcher), result->totals.unmatched);
    matcher_free(matcher);
    cursor_free(cursor);
    assert_threads_agree((struct analysis_options){0});
    model_free(&model);
}

TEST(intervals_and_ranks_add_up_to_the_whole)
{
    struct model_job model = {.job = {.ranks = 4}, .latency = 2 * US};
    play_at_random(&model, 7, 30000, false);
    analyse();
    int64_t whole = all_waits(), middle = result->totals.end / 3;
    int64_t of_rank_2 = result->processes.items[2].wait_ns[WAIT_BARRIER];
    analyse_with((struct analysis_options){.to = middle, .threads = 1});
    int64_t first = all_waits();
    uint64_t first_messages = result->totals.matched;
    ck_assert(!result->totals.is_whole);
    ck_assert_uint_eq(result->totals.unmatched, 0);
    assert_threads_agree((struct analysis_options){.to = middle});
    analyse_with((struct analysis_options){.from = middle});
    ck_assert_int_eq(first + all_waits(), whole);
    ck_assert_uint_eq(first_messages + result->totals.matched, model.messages);
    analyse_with((struct analysis_options){.selected = (bool[]){false, false, true, false}});
    ck_assert_int_eq(result->totals.wait_ns[WAIT_BARRIER], of_rank_2);
    model_free(&model);
}

TEST(a_deadline_leaves_a_result_that_says_what_it_covers)
{
    struct model_job model = {.job = {.ranks = 4}, .latency = 2 * US};
    play_at_random(&model, 1, 30000, false);
    analyse_with((struct analysis_options){.deadline = 1, .threads = 2});
    struct analysis_totals cut = result->totals;
    int64_t waits = all_waits();
    ck_assert(!cut.is_whole && cut.end > cut.begin && cut.end < cut.wanted_end / 2);
    ck_assert_uint_eq(cut.unmatched, 0);
    ck_assert(analysis_store(trace, result) && !analysis_load(trace));
    analyse_with((struct analysis_options){.to = cut.end});
    assert_near(waits, all_waits(), all_waits() / 100);
    model_free(&model);
}

TEST(a_stored_result_is_used_only_while_it_is_sound)
{
    struct model_job model = {.job = {.ranks = 4, .nodes = 2, .clocks[1].offset_ns = 50 * MS},
                              .latency = 2 * US};
    play_at_random(&model, 2, 500, false);
    analyse();
    uint64_t worked_out = digest();
    int64_t end = trace->processes.items[3].finalize_begin;
    ck_assert(!result->is_stored && analysis_store(trace, result));
    analyse();
    ck_assert(result->is_stored && digest() == worked_out);
    assert_near(trace->processes.items[3].finalize_begin, end, 10);

    size_t size;
    char *bytes = file_read(FOLDER "/analysis.cache", 1 << 24, &size);
    bytes[size / 2] ^= 1;
    ck_assert(file_replace(FOLDER "/analysis.cache", bytes, size));
    analyse();
    ck_assert(!result->is_stored && digest() == worked_out);
    free(bytes);
    model_free(&model);
}

/* Rank 0 is slow, and each other rank passes its message on. In round 1 they work in between. */
TEST_ROUNDS(a_chain_of_waits_is_charged_to_its_start, 2)
{
    struct model_job model = {.job = {.ranks = 4}, .latency = 2 * US};
    model_start(&model, FOLDER);
    for (int step = 0; step < 10; step++) {
        model_compute(&model, 0, 10 * MS);
        for (unsigned rank = 0; rank < 3; rank++) {
            model_compute(&model, rank + 1, round * (rank ? 4 * MS * rank : 0));
            model_send(&model, FUNCTION_Send, rank ? 3 : 1, rank, rank + 1);
            model_compute(&model, rank + 1, round * (rank < 2 ? 4 * MS : 0));
        }
        model_collective(&model, FUNCTION_Barrier, 9, 0);
    }
    finish_and_analyse(&model);
    const struct cause *top = result->causes.items;
    ck_assert(top->is_finding);
    ck_assert_uint_eq(culprit(top), 0);
    ck_assert_uint_eq(line_of(top->code.before), 1);
    ck_assert_uint_eq(line_of(top->waits.site), 2);
    ck_assert_uint_eq(line_of(top->waits.late_site), 1);
    ck_assert_uint_eq(top->waits.kind, WAIT_LATE_SENDER);
    ck_assert_int_gt(result->processes.items[0].caused_ns, round ? 250 * MS : 299 * MS);
    assert_near(result->processes.items[0].critical_ns, 100 * MS, MS);
    ck_assert_uint_gt(top->samples.count, 4);
    const struct late_stretch *sample = &result->late_stretches.items[top->samples.first];
    ck_assert_int_eq(sample->end - sample->begin, 10 * MS);
}

static void call_between(struct model_job *model, unsigned rank, unsigned line)
{
    uint64_t now = (uint64_t)model->now[rank];
    job_call(&model->job, rank, FUNCTION_Comm_rank, line,
             (struct record){.begin = now, .end = now});
}

/* The uneven stretch is short, and long even ones follow. In round 1 the slow rank changes. */
TEST_ROUNDS(the_uneven_stretch_is_blamed_and_not_the_longest_or_last, 2)
{
    struct model_job model = {.job = {.ranks = 4}, .latency = 2 * US};
    model_start(&model, FOLDER);
    for (unsigned step = 0; step < 40; step++) {
        for (unsigned rank = 0; rank < 4; rank++) {
            call_between(&model, rank, 1);
            model_compute(&model, rank, rank == (round ? step % 4 : 2) ? 5 * MS : MS);
            call_between(&model, rank, 2);
            model_compute(&model, rank, 20 * MS);
            for (unsigned line = 3; line < 9; line++) {
                call_between(&model, rank, line);
                model_compute(&model, rank, 30 * US);
            }
        }
        model_collective(&model, FUNCTION_Allreduce, 9, 0);
    }
    finish_and_analyse(&model);
    const struct cause *top = result->causes.items;
    ck_assert_uint_eq(analysis_finding_count(result), 1);
    ck_assert(line_of(top->code.after) == 1 && line_of(top->code.before) == 2);
    ck_assert_uint_eq(cause_culprit_count(result, top), round ? 4 : 1);
    assert_near(top->ns, 40 * 3 * (4 * MS), MS);
    assert_near(top->gain_ns, 40 * (3 * MS), MS); /* 5 ms a step becomes 2 */
    assert_near(top->critical_ns, 40 * (5 * MS), 2 * MS);
}

/* Its neighbours, who wait for it, are the last to come to the sum. */
TEST(lateness_that_builds_up_over_steps_is_one_cause)
{
    struct model_job model = {.job = {.ranks = 32}, .latency = 3 * US};
    uint64_t seed = 0;
    model_start(&model, FOLDER);
    for (int step = 0; step < 400; step++) {
        for (unsigned rank = 0; rank < 32; rank++)
            model_compute(&model, rank,
                          (rank == 9 ? 1500 : 1000) * US + (int64_t)random_below(&seed, 20 * US));
        model_halo(&model);
        if (step % 8 == 7)
            model_collective(&model, FUNCTION_Allreduce, 9, 0);
    }
    finish_and_analyse(&model);
    ck_assert_uint_eq(analysis_finding_count(result), 1);
    ck_assert_uint_eq(culprit(result->causes.items), 9);
    ck_assert_int_gt(result->processes.items[9].caused_ns, all_waits() / 100 * 95);
    assert_near(result->causes.items->gain_ns, 400 * (500 * US) * 31 / 32, 10 * MS);
}

TEST(a_flood_of_short_calls_can_be_the_cause)
{
    struct model_job model = {.job = {.ranks = 2}, .latency = 3 * US};
    model_start(&model, FOLDER);
    for (int i = 0; i < 20000; i++) {
        call_between(&model, 1, 1);
        model_compute(&model, 1, 500);
    }
    call_between(&model, 1, 2);
    model_compute(&model, 1, 2 * US);
    call_between(&model, 1, 1);
    model_collective(&model, FUNCTION_Barrier, 9, 0);
    finish_and_analyse(&model);
    ck_assert_uint_eq(line_of(result->causes.items->code.after), 1);
    assert_near(result->causes.items->ns, 10 * MS, 10 * US);
}

TEST(a_stream_without_mpi_calls_is_no_part_of_the_ideal_run)
{
    struct model_job model = {.job = {.ranks = 2}, .latency = MS};
    model_start(&model, FOLDER);
    model_compute(&model, 0, MS);
    model_collective(&model, FUNCTION_Barrier, 9, 0);
    model.job.rank[1].thread = 1;
    for (uint64_t time = 0; time <= 2 * MS; time += MS)
        job_call(&model.job, 1, FUNCTION_COUNTER, 1,
                 (struct record){.begin = time, .end = time, .kind = EVENT_COUNTER});
    finish_and_analyse(&model);
    ck_assert_int_eq(result->totals.ideal_ns, MS);
    ck_assert_int_eq(result->totals.compute_ns, MS);
}

TEST(an_even_job_has_no_findings)
{
    struct model_job model = {.job = {.ranks = 8}, .latency = 2 * US};
    uint64_t seed = 0;
    model_start(&model, FOLDER);
    for (int step = 0; step < 200; step++) {
        for (unsigned rank = 0; rank < 8; rank++)
            model_compute(&model, rank, MS + (int64_t)random_below(&seed, 50 * US));
        model_halo(&model);
    }
    finish_and_analyse(&model);
    ck_assert_int_gt(all_waits(), 0);
    ck_assert_uint_eq(analysis_finding_count(result), 0);
}

/* Times in microseconds. */
struct scripted {
    unsigned rank, thread;
    enum function_id function;
    uint64_t begin, end;
    struct record record;
};

#define SEND(to, n, ...)                                                                           \
    {                                                                                              \
        .kind = EVENT_SEND, .comm = 1, .peer = (to), .number = (n), __VA_ARGS__                    \
    }
#define RECV(from, n, ...)                                                                         \
    {                                                                                              \
        .kind = EVENT_RECV, .comm = 1, .peer = (from), .number = (n), __VA_ARGS__                  \
    }
#define POST(id)                                                                                   \
    {                                                                                              \
        .kind = EVENT_RECV_POST, .comm = 1, .peer = PEER_ANY, .request = (id)                      \
    }
#define DONE(id, ...)                                                                              \
    {                                                                                              \
        .kind = EVENT_DONE, .request = (id), __VA_ARGS__                                           \
    }
#define JOIN(root, ...)                                                                            \
    {                                                                                              \
        .kind = EVENT_COLLECTIVE, .comm = 1, .peer = (root), .number = 1, __VA_ARGS__              \
    }
#define POLLS(count, inside_us)                                                                    \
    {                                                                                              \
        .kind = EVENT_POLLS, .number = (count), .bytes = (inside_us)*US                            \
    }

static const struct {
    const char *name;
    enum wait_kind kind;
    int64_t wait_us;
    enum function_id waits_in;
    uint64_t matched, unmatched;
    struct scripted calls[8];
} cases[] = {
    {"a loop of tests",
     WAIT_LATE_SENDER,
     900,
     FUNCTION_Test,
     1,
     0,
     {{1, 0, FUNCTION_Irecv, 10, 11, POST(1)},
      {1, 0, FUNCTION_Test, 100, 1004, POLLS(9000, 400)},
      {1, 0, FUNCTION_Test, 1004, 1005, RECV(0, 1, .request = 1)},
      {0, 0, FUNCTION_Send, 1000, 1001, SEND(1, 1)}}},
    {"tests between work",
     WAIT_LATE_SENDER,
     50,
     FUNCTION_Test,
     1,
     0,
     {{1, 0, FUNCTION_Irecv, 10, 11, POST(1)},
      {1, 0, FUNCTION_Test, 100, 1699, POLLS(10, 99)},
      {1, 0, FUNCTION_Test, 1699, 1700, RECV(0, 1, .request = 1)},
      {0, 0, FUNCTION_Send, 900, 901, SEND(1, 1)}}},
    {"a probe",
     WAIT_LATE_SENDER,
     400,
     FUNCTION_Probe,
     1,
     0,
     {{1, 0, FUNCTION_Probe, 100, 505, {.kind = EVENT_PROBE, .comm = 1}},
      {1, 0, FUNCTION_Recv, 510, 511, RECV(0, 1)},
      {0, 0, FUNCTION_Send, 500, 501, SEND(1, 1)}}},
    {"a wait for a late wildcard receive",
     WAIT_LATE_RECEIVER,
     600,
     FUNCTION_Wait,
     1,
     0,
     {{0, 0, FUNCTION_Isend, 10, 11, SEND(1, 1, .request = 7)},
      {0, 0, FUNCTION_Wait, 100, 800, DONE(7)},
      {1, 0, FUNCTION_Irecv, 700, 701, POST(1)},
      {1, 0, FUNCTION_Waitall, 900, 901, RECV(0, 1, .request = 1)}}},
    {"sends that cross",
     WAIT_LATE_SENDER,
     0,
     FUNCTION_UNKNOWN,
     2,
     0,
     {{0, 0, FUNCTION_Send, 10, 30, SEND(1, 1)},
      {1, 0, FUNCTION_Send, 12, 32, SEND(0, 1)},
      {0, 0, FUNCTION_Recv, 40, 41, RECV(1, 1)},
      {1, 0, FUNCTION_Recv, 40, 41, RECV(0, 1)}}},
    {"the longest wait of a call, not the sum",
     WAIT_LATE_SENDER,
     700,
     FUNCTION_Waitall,
     2,
     0,
     {{0, 0, FUNCTION_Irecv, 10, 11, POST(1)},
      {0, 0, FUNCTION_Irecv, 12, 13, POST(2)},
      {0, 0, FUNCTION_Waitall, 100, 810, RECV(1, 1, .request = 1)},
      {0, 0, FUNCTION_Waitall, 100, 810, RECV(2, 1, .request = 2, .flags = EVENT_CONTINUES)},
      {1, 0, FUNCTION_Send, 800, 801, SEND(0, 1)},
      {2, 0, FUNCTION_Send, 500, 501, SEND(0, 1)}}},
    {"a receive whose number comes later",
     WAIT_LATE_SENDER,
     200,
     FUNCTION_Wait,
     2,
     0,
     {{1, 0, FUNCTION_Irecv, 10, 11, POST(1)},
      {1, 0, FUNCTION_Irecv, 12, 13, POST(2)},
      {1, 0, FUNCTION_Wait, 100, 305, {.kind = EVENT_RECV_EARLY, .comm = 1, .request = 2}},
      {1, 0, FUNCTION_Waitall, 400, 401, RECV(0, 1, .request = 1)},
      {1,
       0,
       FUNCTION_Waitall,
       400,
       401,
       {.kind = EVENT_RECV_NUMBER, .flags = EVENT_CONTINUES, .comm = 1, .number = 2, .request = 2}},
      {0, 0, FUNCTION_Send, 20, 21, SEND(1, 1)},
      {0, 0, FUNCTION_Send, 300, 301, SEND(1, 2)}}},
    {"threads that wait at once",
     WAIT_LATE_SENDER,
     900,
     FUNCTION_Recv,
     2,
     0,
     {{0, 0, FUNCTION_Recv, 100, 905, RECV(1, 1)},
      {0, 1, FUNCTION_Send, 300, 301, SEND(1, 1)},
      {1, 0, FUNCTION_Recv, 200, 305, RECV(0, 1)},
      {1, 0, FUNCTION_Send, 900, 901, SEND(0, 1)}}},
    {"a request that another thread completes",
     WAIT_LATE_RECEIVER,
     300,
     FUNCTION_Wait,
     1,
     0,
     {{0, 0, FUNCTION_Issend, 10, 11, SEND(1, 1, .request = 3)},
      {0, 1, FUNCTION_Wait, 100, 410, DONE(3)},
      {1, 0, FUNCTION_Recv, 400, 405, RECV(0, 1)}}},
    {"a non-blocking sum",
     WAIT_N_TO_N,
     700,
     FUNCTION_Wait,
     0,
     0,
     {{0, 0, FUNCTION_Iallreduce, 10, 11, JOIN(PEER_NONE, .request = 1)},
      {1, 0, FUNCTION_Iallreduce, 20, 21, JOIN(PEER_NONE, .request = 1)},
      {2, 0, FUNCTION_Iallreduce, 600, 601, JOIN(PEER_NONE, .request = 1)},
      {0, 0, FUNCTION_Wait, 100, 610, DONE(1)},
      {1, 0, FUNCTION_Wait, 400, 610, DONE(1)},
      {2, 0, FUNCTION_Wait, 602, 610, DONE(1)}}},
    {"neighbours in a line",
     WAIT_NEIGHBOURS,
     800,
     FUNCTION_Neighbor_alltoall,
     0,
     0,
     {{0, 0, FUNCTION_Neighbor_alltoall, 100, 205, JOIN(PEER_NONE)},
      {1, 0, FUNCTION_Neighbor_alltoall, 200, 905, JOIN(PEER_NONE)},
      {2, 0, FUNCTION_Neighbor_alltoall, 900, 905, JOIN(PEER_NONE)}}},
    {"a sparse all-to-all",
     WAIT_N_TO_N,
     700,
     FUNCTION_Alltoallv,
     0,
     0,
     {{0, 0, FUNCTION_Alltoallv, 100, 150, JOIN(PEER_NONE)},
      {1, 0, FUNCTION_Alltoallv, 200, 905, JOIN(PEER_NONE)},
      {2, 0, FUNCTION_Alltoallv, 900, 905, JOIN(PEER_NONE)}}},
    {"a barrier that one rank's trace lacks",
     WAIT_BARRIER,
     100,
     FUNCTION_Barrier,
     0,
     0,
     {{0, 0, FUNCTION_Barrier, 100, 905, JOIN(PEER_NONE)},
      {1, 0, FUNCTION_Barrier, 200, 905, JOIN(PEER_NONE)}}},
    {"ends that are not each other's",
     WAIT_LATE_SENDER,
     0,
     FUNCTION_UNKNOWN,
     0,
     2,
     {{1, 0, FUNCTION_Recv, 100, 505, RECV(0, 1)},
      {0, 0, FUNCTION_Send, 500, 501, SEND(1, 2)},
      {0, 0, FUNCTION_Send, 502, 503, SEND(PEER_NONE, 0)}}},
    {"a cancelled send",
     WAIT_LATE_SENDER,
     0,
     FUNCTION_UNKNOWN,
     0,
     0,
     {{0, 0, FUNCTION_Isend, 10, 11, SEND(1, 1, .request = 1)},
      {0, 0, FUNCTION_Wait, 20, 20, {.kind = EVENT_CANCELLED, .request = 1}}}},
};

TEST_ROUNDS(each_way_of_waiting_is_measured, COUNT_OF(cases))
{
    struct made_job job = {.ranks = 3};
    job_start(&job, FOLDER);
    unsigned line = 0;
    for (const struct scripted *call = cases[round].calls; call->function; call++) {
        struct record record = call->record;
        record.begin = call->begin * US;
        record.end = call->end * US;
        job.rank[call->rank].thread = call->thread;
        line += !(record.flags & EVENT_CONTINUES);
        job_call(&job, call->rank, call->function, line, record);
    }
    job_finish(&job, (int64_t[]){2 * MS, 2 * MS, 2 * MS});
    analyse();
    int64_t expected = cases[round].wait_us * US;
    ck_assert_msg(result->totals.wait_ns[cases[round].kind] == expected && all_waits() == expected,
                  "%s: %lld ns", cases[round].name, (long long)all_waits());
    ck_assert_uint_eq(result->totals.matched, cases[round].matched);
    ck_assert_uint_eq(result->totals.unmatched, cases[round].unmatched);
    if (expected)
        ck_assert_uint_eq(trace->sites.items[result->wait_sites.items->site].function,
                          cases[round].waits_in);
    assert_threads_agree((struct analysis_options){0});
}

/* A damaged or forged trace may hold any events at all. */
TEST_ROUNDS(senseless_events_come_to_an_end_on_any_number_of_threads, 30)
{
    static const enum function_id functions[] = {
        FUNCTION_Send,    FUNCTION_Test,  FUNCTION_Waitall,    FUNCTION_Scan,
        FUNCTION_Barrier, FUNCTION_Bcast, FUNCTION_File_write, FUNCTION_Alltoallv};
    uint64_t seed = (uint64_t)round;
    struct made_job job = {.ranks = 4};
    int64_t now[4 * JOB_THREADS] = {0};
    job_start(&job, FOLDER);
    for (int i = 0; i < 1500; i++) {
        unsigned stream = (unsigned)random_below(&seed, round % 2 ? 8 : 4);
        unsigned line = (unsigned)random_below(&seed, COUNT_OF(functions));
        struct record record = {
            .begin = (uint64_t)now[stream] + random_below(&seed, 3000),
            .kind = (uint8_t)random_below(&seed, round % 3 ? EVENT_ENTER : EVENT_KINDS),
            .flags = now[stream] && !random_below(&seed, 4),
            .comm = (uint32_t) !!random_below(&seed, 20),
            .peer = (int32_t)random_below(&seed, 8) - 3,
            .number = (uint32_t)random_below(&seed, 12),
            .request = (uint32_t)random_below(&seed, 4),
            .bytes = random_below(&seed, 1000)};
        record.end = record.begin + random_below(&seed, 30000);
        now[stream] = (int64_t)record.end;
        job.rank[stream % 4].thread = stream / 4;
        job_call(&job, stream % 4, functions[line], line, record);
    }
    job_finish(&job, now);
    analyse();
    for (uint32_t threads = 1; threads <= 4; threads++) {
        analyse_with((struct analysis_options){.threads = threads});
        ck_assert_int_le(all_waits(), 8 * (result->totals.end - result->totals.begin));
        ck_assert_uint_gt(result->totals.events, 1400);
    }
}

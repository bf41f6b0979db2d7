/* The walk and the pairing, on random traces of two ranks whose messages the test keeps a list of.
 */
#include "summarizer/convert/pairing.h"
#include "tests/support/unit.h"
#include "trace/builder.h"

enum { MESSAGES = 400, TAGS = 3, STEP_NS = 1000, POLLS = 7 };
enum { INIT = 1, REGION, SEND, WAIT, TEST };

/* A message's size is its place in this list. A time of 0 means that the trace lacks that end. */
static struct {
    int64_t sent, received;
} ends[MESSAGES];

static void append(struct builder *builder, uint32_t stream, int64_t time, struct record record)
{
    record.begin = (uint64_t)time + 1; /* the job starts at tick 1 */
    record.end += record.begin;
    builder_append(builder, stream, &record, 1);
}

static void write_trace(uint64_t *seed)
{
    struct builder_options options = {.folder = "job.itac", .host = "n1", .ticks_per_unit = 1};
    struct builder *builder = builder_create(&options, NULL);
    for (uint32_t rank = 0; rank < 2; rank++) {
        builder_add_stream(builder, builder_add_process(builder, (int32_t)rank, 2));
        enum function_id functions[] = {FUNCTION_Init, FUNCTION_REGION, FUNCTION_Send,
                                        FUNCTION_Wait, FUNCTION_Test};
        for (size_t i = 0; i < COUNT_OF(functions); i++)
            builder_add_site(builder, rank, functions[i], "solve", NULL, 0);
        append(builder, rank, 0, (struct record){.site = INIT});
        append(builder, rank, 1, (struct record){.site = REGION, .kind = EVENT_ENTER});
    }
    struct record messages[MESSAGES];
    uint32_t numbers[TAGS] = {0};
    for (uint32_t i = 0; i < MESSAGES; i++) {
        int32_t tag = (int32_t)random_below(seed, TAGS);
        messages[i] = (struct record){.site = SEND,
                                      .kind = EVENT_SEND,
                                      .comm = WORLD_COMM_ID,
                                      .peer = 1,
                                      .tag = tag,
                                      .number = ++numbers[tag],
                                      .bytes = i};
        ends[i].sent = random_below(seed, 10) ? STEP_NS * (i + 1) : 0;
        if (ends[i].sent)
            append(builder, 0, ends[i].sent, messages[i]);
    }
    /* Receives complete somewhat out of order, and some before their number is known. */
    for (uint32_t i = 0; i < MESSAGES; i++) {
        uint32_t other = i + (uint32_t)random_below(seed, MIN(5, MESSAGES - i));
        struct record receive = messages[other];
        messages[other] = messages[i];
        int64_t time = STEP_NS * (i + 10);
        ends[receive.bytes].received = random_below(seed, 10) ? time : 0;
        receive.site = WAIT;
        receive.kind = EVENT_RECV;
        receive.peer = 0;
        receive.request = 1;
        if (ends[receive.bytes].received && random_below(seed, 4) == 0) {
            struct record early = receive;
            early.kind = EVENT_RECV_EARLY;
            early.number = UNNUMBERED;
            append(builder, 1, time, early);
            receive.kind = EVENT_RECV_NUMBER;
            receive.flags = EVENT_CONTINUES;
        }
        if (ends[receive.bytes].received)
            append(builder, 1, time, receive);
        append(builder, 1, time + 100,
               (struct record){
                   .end = 800, .site = TEST, .kind = EVENT_POLLS, .number = POLLS, .bytes = 300});
    }
    ck_assert(builder_finish(builder, NULL));
}

static bool is_inside(const struct excerpt *excerpt, int64_t time)
{
    return time && time >= excerpt->from && time < excerpt->to;
}

struct seen {
    uint64_t pairs[MESSAGES][2];
    int depths[2];
    int64_t time, poll_ns;
    uint64_t polls;
};

static void see(struct seen *seen, const struct excerpt *excerpt, const struct step *step)
{
    ck_assert(step->time >= MAX(seen->time, excerpt->from) && step->time <= excerpt->to);
    seen->time = step->time;
    bool is_region = excerpt_function_of(excerpt, step->site) == FUNCTION_REGION;
    int *depth = &seen->depths[step->stream];
    *depth -= step->kind == STEP_LEAVE;
    if (excerpt_function_of(excerpt, step->site) != FUNCTION_Init)
        ck_assert_int_eq(*depth, !is_region);
    *depth += step->kind == STEP_ENTER;
    if (step->kind == STEP_LEAVE && excerpt_function_of(excerpt, step->site) == FUNCTION_Test) {
        seen->polls += step->calls;
        seen->poll_ns += step->self_ns;
    }
    ARRAY_EACH (part, step->parts)
        if (part->event.kind == EVENT_SEND || event_is_receive(&part->event))
            seen->pairs[part->event.bytes][step->stream] = part->pair;
}

TEST_ROUNDS(pairs_are_the_messages_with_both_ends_inside, 40)
{
    uint64_t seed = (uint64_t)round;
    write_trace(&seed);
    struct excerpt_options options = {.polls = round & 2 ? POLLS_EACH : POLLS_FOLDED};
    if (round & 1) {
        options.from = 1 + (int64_t)random_below(&seed, MESSAGES * STEP_NS / 2);
        options.to = options.from + 1 + (int64_t)random_below(&seed, MESSAGES * STEP_NS / 2);
    }
    struct trace *trace = trace_open("job.itac", NULL);
    struct symbols *symbols = symbols_open(trace);
    struct excerpt excerpt;
    ck_assert(excerpt_init(&excerpt, trace, symbols, &options, NULL));
    struct pairing *pairing = pairing_create(&excerpt);
    struct seen seen = {0};
    struct walk *walk = walk_all(&excerpt, pairing);
    for (const struct step *step; (step = walk_next(walk));)
        see(&seen, &excerpt, step);

    bool taken[MESSAGES + 1] = {false};
    uint64_t whole = 0;
    for (int i = 0; i < MESSAGES; i++) {
        uint64_t pair = seen.pairs[i][0];
        ck_assert_uint_eq(pair, seen.pairs[i][1]);
        ck_assert_int_eq(pair != 0, is_inside(&excerpt, ends[i].sent) &&
                                        is_inside(&excerpt, ends[i].received));
        ck_assert(pair <= pairing_totals(pairing).messages && !(pair && taken[pair]));
        taken[pair] = true;
        whole += pair != 0;
    }
    ck_assert_uint_eq(whole, pairing_totals(pairing).messages);
    ck_assert(!seen.depths[0] && !seen.depths[1]);
    if (!options.to) {
        ck_assert_uint_eq(seen.polls, MESSAGES * POLLS);
        ck_assert_int_eq(seen.poll_ns, MESSAGES * 300);
    }
    pairing_free(pairing);
    excerpt_free(&excerpt);
    symbols_close(symbols);
    trace_close(trace);
}

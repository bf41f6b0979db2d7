/* Properties of the file format: what goes in comes out, and damage costs only what it touches. */
#include "common/files.h"
#include "tests/support/unit.h"
#include "trace/builder.h"
#include "trace/cursor.h"
#include "trace/encoder.h"
#include "trace/writer.h"

#include <unistd.h>

enum { SITES = 300, START = 1000 };

typedef ARRAY(struct record) records;

static uint64_t random_state;

static uint64_t below(uint64_t limit)
{
    return random_below(&random_state, limit);
}

static uint64_t any_magnitude(unsigned most_bits)
{
    return below(UINT64_C(1) << below(most_bits));
}

/* Regular stretches, which the encoder predicts, between wild ones. */
static records random_records(size_t count)
{
    static const uint8_t kinds[] = {EVENT_CALL, EVENT_SEND, EVENT_RECV, EVENT_DONE, EVENT_PUT};
    records made = {0};
    ARRAY_RESERVE(made, count);
    uint64_t now = START;
    bool regular = false;
    for (size_t i = 0; i < count; i++) {
        regular ^= below(200) == 0;
        struct record record = {.site = (uint16_t)(1 + (regular ? i % 3 : below(SITES))),
                                .kind = kinds[regular ? i % 3 : below(COUNT_OF(kinds))],
                                .comm = WORLD_COMM_ID,
                                .peer = regular || below(2) ? 0 : PEER_ANY,
                                .tag = (int32_t)(regular ? i : any_magnitude(33)),
                                .number = (uint32_t)(regular ? i / 3 : any_magnitude(33)),
                                .request = (uint32_t)any_magnitude(regular ? 1 : 33),
                                .bytes = regular ? 8 : any_magnitude(50)};
        if (i && below(4) == 0) {
            record.flags = EVENT_CONTINUES;
            record.begin = made.items[i - 1].begin;
        } else {
            record.begin = now += any_magnitude(34);
            now += any_magnitude(34);
        }
        record.end = now;
        *ARRAY_ADD(made) = record;
    }
    return made;
}

static void build(const char *folder, records given, size_t events_per_block)
{
    struct builder *builder = builder_create(
        &(struct builder_options){.folder = folder, .host = "n1", .ticks_per_unit = 1}, NULL);
    uint32_t process = builder_add_process(builder, 0, 1);
    builder_process(builder, process)->state.init_begin = START;
    builder_process(builder, process)->state.init_end = START;
    uint32_t stream = builder_add_stream(builder, process);
    for (uint32_t line = 1; line <= SITES; line++)
        builder_add_site(builder, stream, FUNCTION_Send, NULL, "a.c", line);
    for (size_t at = 0; at < given.count; at += events_per_block) {
        builder_append(builder, stream, given.items + at, MIN(events_per_block, given.count - at));
        builder_end_stream(builder, stream);
    }
    ck_assert(builder_finish(builder, NULL));
}

static bool same(const struct trace *trace, const struct event *got, const struct record *put)
{
    return got->begin == (int64_t)put->begin - START && got->end == (int64_t)put->end - START &&
           trace->sites.items[got->site].line == put->site && got->kind == put->kind &&
           got->flags == put->flags && got->peer == put->peer && got->tag == put->tag &&
           got->number == put->number && got->request == put->request && got->bytes == put->bytes;
}

/* Checks every block against what was written, and returns how many events there were. */
static size_t check_blocks(const struct trace *trace, records given)
{
    struct cursor *cursor = cursor_create(trace);
    const struct trace_stream *stream = trace->streams.items;
    size_t seen = 0;
    for (size_t index = 0; index < stream->blocks.count; index++) {
        const struct trace_block *block = &stream->blocks.items[index];
        const struct event *events = cursor_events(cursor, 0, index);
        ck_assert_ptr_nonnull(events);
        for (size_t i = 0; i < block->events; i++, seen++)
            if (!same(trace, &events[i], &given.items[block->first_record + i]))
                ck_abort_msg("event %zu of block %zu differs", i, index);
    }
    cursor_free(cursor);
    return seen;
}

static struct trace *open_indexed(const char *folder)
{
    struct failure why;
    struct trace *trace = trace_open(folder, &why);
    ck_assert_msg(trace, "%s", why.text);
    trace_load_index(trace);
    return trace;
}

static void add_usage(const struct stream_usage *usage, void *context)
{
    struct site_usage *sum = context;
    ARRAY_EACH (site, usage->sites) {
        sum->calls += site->calls;
        sum->recorded += site->recorded;
    }
}

static uint64_t calls_among(records given, size_t count)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < count; i++)
        calls += !given.items[i].flags;
    return calls;
}

TEST_ROUNDS(any_events_come_back_as_written, 12)
{
    random_state = (uint64_t)round << 32;
    records given = random_records(1 + (round < 4 ? below(20) : below(100000)));
    build("t", given, round % 2 ? SIZE_MAX / 2 : 1 + below(60));
    struct trace *trace = open_indexed("t");
    ck_assert_uint_eq(check_blocks(trace, given), given.count);
    ck_assert_uint_eq(trace->nodes.items->damaged_blocks, 0);

    struct cursor *cursor = cursor_create(trace);
    struct stream_reader *reader = stream_reader_create(0, 0);
    struct event events[777];
    size_t seen = 0;
    for (size_t count; (count = stream_reader_next(reader, cursor, events, COUNT_OF(events)));)
        for (size_t i = 0; i < count; i++, seen++)
            if (!same(trace, &events[i], &given.items[seen]))
                ck_abort_msg("event %zu differs", seen);
    ck_assert_uint_eq(seen, given.count);

    struct site_usage sum = {0};
    trace_visit_totals(trace, add_usage, &sum);
    ck_assert_uint_eq(sum.calls, calls_among(given, given.count));
    ck_assert_uint_eq(sum.recorded, sum.calls);
    stream_reader_free(reader);
    cursor_free(cursor);
    trace_close(trace);
    ARRAY_FREE(given);
}

TEST(a_file_cut_at_any_byte_reads_up_to_its_last_whole_block)
{
    records given = random_records(48);
    build("t", given, 8);
    struct trace *whole = open_indexed("t");
    for (off_t size = (off_t)whole->nodes.items->file_bytes - 1; size >= 0; size--) {
        ck_assert_int_eq(truncate("t/n1.trace", size), 0);
        size_t expected = 0;
        ARRAY_EACH (block, whole->streams.items->blocks)
            expected += block->offset + block->size <= (uint64_t)size ? block->events : 0;
        struct trace *cut = open_indexed("t");
        ck_assert_uint_eq(check_blocks(cut, given), expected);
        ck_assert_uint_gt(cut->nodes.items->damaged_blocks, 0);
        struct site_usage sum = {0};
        trace_visit_totals(cut, add_usage, &sum);
        ck_assert_uint_eq(sum.recorded, calls_among(given, expected));
        trace_close(cut);
    }
    trace_close(whole);
    ARRAY_FREE(given);
}

TEST_ROUNDS(a_damaged_byte_costs_one_block, 30)
{
    random_state = (uint64_t)round << 32;
    records given = random_records(500);
    build("t", given, 50);
    struct trace *trace = open_indexed("t");
    size_t victim = below(9);
    struct trace_block block = trace->streams.items->blocks.items[victim];
    trace_close(trace);
    size_t size;
    char *bytes = file_read("t/n1.trace", SIZE_MAX, &size);
    bytes[block.offset + below(round % 2 ? block.size : sizeof(struct block_header))] ^= 0x10;
    ck_assert(file_replace("t/n1.trace", bytes, size));
    free(bytes);

    trace = open_indexed("t");
    trace_verify(trace);
    ck_assert_uint_eq(check_blocks(trace, given), 450);
    ck_assert_uint_eq(trace->nodes.items->damaged_blocks, 1);
    ck_assert(trace->streams.items->blocks.items[victim].gap_before);
    trace_close(trace);
    ARRAY_FREE(given);
}

TEST(a_node_file_reads_without_its_totals_file)
{
    records given = random_records(100);
    build("t", given, 100);
    ck_assert_int_eq(unlink("t/n1.totals"), 0);
    struct trace *trace = open_indexed("t");
    ck_assert_uint_eq(check_blocks(trace, given), 100);
    trace_close(trace);
    ARRAY_FREE(given);
}

TEST(foreign_files_are_refused_by_name)
{
    struct failure why;
    ck_assert(folder_make_all("t"));
    ck_assert_ptr_null(trace_open("t", &why));
    ck_assert_str_eq(why.text, "t holds no trace");
    ck_assert(file_replace("t/n1.totals", "Dear colleague,", 15));
    ck_assert_ptr_null(trace_open("t", &why));
    ck_assert_str_eq(why.text, "t/n1.totals is damaged, or not part of a trace");
}

TEST_ROUNDS(the_size_limit_keeps_the_start_and_the_end, 4)
{
    random_state = (uint64_t)round << 32;
    records given = random_records(40000);
    build("t", given, SIZE_MAX / 2);
    size_t size;
    char *stored = file_read("t/n1.totals", SIZE_MAX, &size);
    struct node_totals totals;
    ck_assert(totals_decode(&totals, stored, size, NULL));
    free(stored);

    uint64_t limit = 100000 + below(100000);
    ck_assert(folder_make_all("limited"));
    struct writer *writer = writer_open("limited", "n1");
    struct encoder *encoder = encoder_create(0, 1, 0);
    struct buffer blocks = {0};
    encoder_limit_blocks(encoder, 200);
    ck_assert_uint_eq(encoder_add(encoder, given.items, given.count, UINT64_MAX, &blocks), 0);
    encoder_flush(encoder, &blocks);
    ck_assert(writer_append(writer, &blocks, limit, NULL));
    ck_assert(writer_store_totals(writer, &totals, NULL));

    struct trace *trace = open_indexed("limited");
    const struct trace_stream *stream = trace->streams.items;
    ck_assert_uint_lt(check_blocks(trace, given), given.count);
    ck_assert_uint_le(trace->nodes.items->file_bytes, limit);
    ck_assert_uint_gt(trace->nodes.items->file_bytes, limit / 2);
    ck_assert(trace->nodes.items->flags & NODE_SIZE_LIMITED);
    ck_assert_uint_eq(stream->blocks.items[0].first_record, 0);
    ck_assert_uint_eq(stream->blocks.items[stream->blocks.count - 1].first_record, 39800);
    uint64_t kept = 0;
    ARRAY_EACH (block, stream->blocks)
        kept += calls_among((records){given.items + block->first_record, 0, 0}, block->events);
    struct site_usage sum = {0};
    trace_visit_totals(trace, add_usage, &sum);
    ck_assert_uint_eq(sum.recorded, kept);
    trace_close(trace);
    writer_free(writer);
    encoder_free(encoder);
    totals_free(&totals);
    ARRAY_FREE(blocks);
    ARRAY_FREE(given);
}

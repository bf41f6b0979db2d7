/* Reports from sampler blocks that are written by hand, whole and garbled. */
#include "common/files.h"
#include "summarizer/report/report.h"
#include "tests/support/unit.h"
#include "trace/block.h"
#include "trace/builder.h"
#include "trace/sampling.h"

#include <unistd.h>

#define END_TICKS (NS_PER_SECOND + 1)
#define NUMBERS(buffer, ...)                                                                       \
    put_numbers(buffer, (const uint64_t[]){__VA_ARGS__},                                           \
                sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void put_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_put_number(out, numbers[i]);
}

static void put_modules(struct buffer *out)
{
    NUMBERS(out, 2);
    buffer_put_text(out, "/gone/<b>solver");
    buffer_put_text(out, "ab");
    buffer_put_text(out, "/gone/libmpi.so.40");
    buffer_put_text(out, "cd");
}

/* A run of a second. The solver is sampled at 0.2, 0.4 and 0.9 s, and MPI below it at 0.7 s. */
static struct buffer content_of(enum extra_subject subject)
{
    struct buffer out = {0};
    NUMBERS(&out, END_TICKS);
    if (subject == EXTRA_SAMPLES) {
        NUMBERS(&out, 10 * NS_PER_MS, 0);
        put_modules(&out);
        NUMBERS(&out, 2, 0, 1, 0x1000, 1, 2, 0x2000);
        NUMBERS(&out, 4, 7, 1600000, 1, 7, 399999, 1, 7, 599999, 2, 7, 399999, 1);
    } else if (subject == EXTRA_THREADS) {
        buffer_put_text(&out, "");
        NUMBERS(&out, 0, 4, 1, 7);
        buffer_put_text(&out, "solver");
        NUMBERS(&out, 1000000, 0, 2, 0, 1);
        NUMBERS(&out, 1, 0, 1000000, 600000, 1, 0, 600000, 100000);
    } else if (subject == EXTRA_COUNTERS) {
        NUMBERS(&out, 1);
        buffer_put_text(&out, "cycles");
        NUMBERS(&out, UNIT_EVENTS);
        buffer_put_text(&out, "");
        NUMBERS(&out, 1, 0, 1000000, 5001);
    } else {
        put_modules(&out);
        NUMBERS(&out, 1, 0, 1000000, LOCK_MUTEX, 1, 0x1100, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0x1200);
        NUMBERS(&out, 8, 300 * NS_PER_MS, 0, 0, 0);
    }
    return out;
}

static void write_trace(int seconds, unsigned garbled_bytes, uint64_t seed)
{
    struct builder_options options = {"run", "node",
                                      .job.modes = MODE_TRACE | MODE_HOTSPOTS | MODE_LOCKS};
    struct builder *builder = builder_create(&options, NULL);
    struct process_totals *process = builder_process(builder, builder_add_process(builder, 0, 1));
    process->state.init_begin = process->state.init_end = 1;
    process->state.finalize_begin = process->state.finalize_end = seconds * NS_PER_SECOND + 1;
    struct buffer blocks = {0};
    for (int subject = EXTRA_SAMPLES; subject <= EXTRA_LOCKS; subject++) {
        struct buffer content = content_of(subject);
        for (unsigned i = 0; i < garbled_bytes; i++)
            content.items[random_below(&seed, content.count)] =
                (uint8_t)(random_next(&seed) >> random_below(&seed, 64));
        struct block_header header = {
            .type = BLOCK_EXTRA, .subject = (uint16_t)subject, .owner = process->id};
        block_append(&blocks, header, content.items, content.count);
        ARRAY_FREE(content);
    }
    ck_assert(builder_finish(builder, NULL));
    int fd = open("run/node" TRACE_SUFFIX, O_WRONLY | O_APPEND | O_CREAT, 0600);
    ck_assert(write_all(fd, blocks.items, blocks.count));
    close(fd);
    ARRAY_FREE(blocks);
}

/* Also checks that the page holds no markup from a file's name. */
static json_t *summary_from(int64_t from)
{
    struct trace *trace = trace_open("run", NULL);
    struct symbols *symbols = symbols_open(trace);
    struct report_options options = {.ended = true, .recompute = true, .from = from};
    struct report *report = report_build(trace, symbols, &options, NULL);
    ck_assert_ptr_nonnull(report);
    char *page;
    size_t size;
    FILE *out = open_memstream(&page, &size);
    report_write(report, FORMAT_HTML, out);
    fclose(out);
    ck_assert_ptr_null(strstr(page, "<b>solver"));
    free(page);
    json_t *summary = json_incref(report->summary);
    report_free(report);
    symbols_close(symbols);
    trace_close(trace);
    return summary;
}

static void assert_figure(const json_t *summary, const char *part, const char *key, double expected)
{
    const json_t *object = json_object_get(summary, part);
    object = json_is_array(object) ? json_array_get(object, json_array_size(object) - 1) : object;
    ck_assert_double_eq_tol(json_number_value(json_object_get(object, key)), expected,
                            expected / 1000);
}

TEST(figures_are_those_of_the_blocks)
{
    write_trace(1, 0, 0);
    json_t *summary = summary_from(0);
    assert_figure(summary, "hotspots", "seconds", 0.03);
    assert_figure(summary, "hotspots", "total_seconds", 0.04);
    assert_figure(summary, "cpu_time", "mpi", 0.01);
    assert_figure(summary, "cpu_time", "unsampled", 0.56);
    assert_figure(summary, "threads", "wait_seconds", 0.3);
    assert_figure(summary, "counters", "total", 5000);
    assert_figure(summary, "locks", "seconds", 0.3);
    json_decref(summary);
}

TEST(an_interval_takes_its_samples_and_its_share_of_readings)
{
    write_trace(1, 0, 0);
    json_t *summary = summary_from(NS_PER_SECOND / 2);
    assert_figure(summary, "hotspots", "seconds", 0.01);
    assert_figure(summary, "threads", "cpu_seconds", 0.3);
    assert_figure(summary, "counters", "total", 2500);
    assert_figure(summary, "locks", "count", 4);
    json_decref(summary);
}

TEST(a_run_that_outlasts_its_blocks_says_so)
{
    write_trace(4, 0, 0);
    json_t *summary = summary_from(0);
    char *text = json_dumps(json_object_get(summary, "completeness"), 0);
    ck_assert_ptr_nonnull(strstr(text, "cover only 25.0% of the run"));
    free(text);
    json_decref(summary);
}

TEST_ROUNDS(garbled_blocks_still_give_a_report, 150)
{
    write_trace(1, 1 + round % 3, round);
    json_decref(summary_from(0));
}

#include "summarizer/hotspots/sampled.h"

#include "trace/block.h"

#include <math.h>

#define AGE_LIMIT_US (UINT64_C(1) << 48)

struct pause {
    int64_t begin, end;
};

struct pauses {
    struct pause *items;
    size_t count, capacity;
};

struct reader {
    const struct trace *trace;
    void *visit, *context;
    ARRAY(struct pauses) pauses; /* by process */
    void (*decode)(struct reader *reader);

    /* Of the block at hand. */
    const struct trace_extra *extra;
    struct span span;
    int64_t made_at;
    ARRAY(struct code_address) modules;
};

static void note_pauses(const struct trace_extra *extra, void *context)
{
    struct reader *reader = context;
    if (extra->process < 0)
        return;
    struct pauses *pauses = ARRAY_AT(reader->pauses, extra->process);
    struct {
        uint64_t ticks, paused;
    } change;
    for (size_t at = 0; at + sizeof change <= extra->size; at += sizeof change) {
        memcpy(&change, (const char *)extra->data + at, sizeof change);
        int64_t time = trace_time_of_ticks(reader->trace, extra->node, change.ticks);
        struct pause *last = pauses->count ? &pauses->items[pauses->count - 1] : NULL;
        bool is_open = last && last->end == INT64_MAX;
        if (change.paused && !is_open)
            *ARRAY_ADD(*pauses) = (struct pause){time, INT64_MAX};
        else if (!change.paused && is_open)
            last->end = time;
    }
}

static double active_share(const struct reader *reader, int64_t begin, int64_t end)
{
    if ((size_t)reader->extra->process >= reader->pauses.count)
        return 1;
    const struct pauses *pauses = &reader->pauses.items[reader->extra->process];
    size_t at = 0;
    end = MAX(end, begin + 1);
    for (size_t high = pauses->count; at < high;) {
        size_t middle = (at + high) / 2;
        if (pauses->items[middle].end <= begin)
            at = middle + 1;
        else
            high = middle;
    }
    double paused = 0;
    for (; at < pauses->count && pauses->items[at].begin < end; at++)
        paused += (double)(MIN(pauses->items[at].end, end) - MAX(pauses->items[at].begin, begin));
    return 1 - paused / (double)(end - begin);
}

static void decode_block(const struct trace_extra *extra, void *context)
{
    struct reader *reader = context;
    reader->extra = extra;
    reader->span = span_of(extra->data, extra->size);
    reader->made_at = trace_time_of_ticks(reader->trace, extra->node, span_number(&reader->span));
    reader->decode(reader);
}

static void read_all(struct reader reader, enum extra_subject subject)
{
    trace_visit_extras(reader.trace, EXTRA_PAUSES, note_pauses, &reader);
    trace_visit_extras(reader.trace, subject, decode_block, &reader);
    ARRAY_EACH (pauses, reader.pauses)
        ARRAY_FREE(*pauses);
    ARRAY_FREE(reader.pauses);
    ARRAY_FREE(reader.modules);
}

static bool is_sound(const struct reader *reader)
{
    return !reader->span.failed && reader->extra->process >= 0;
}

static uint64_t take_below(struct reader *reader, uint64_t limit)
{
    uint64_t number = span_number(&reader->span);
    reader->span.failed |= number >= limit;
    return number < limit ? number : 0;
}

static int64_t take_ns(struct reader *reader)
{
    return (int64_t)take_below(reader, AGE_LIMIT_US) * NS_PER_US;
}

static const char *take_text(struct reader *reader)
{
    return span_text(&reader->span) ?: "";
}

static struct period take_period(struct reader *reader)
{
    int64_t end = reader->made_at - take_ns(reader), begin = end - take_ns(reader);
    return (struct period){begin, end, active_share(reader, begin, end)};
}

static void take_modules(struct reader *reader)
{
    reader->modules.count = 0;
    *ARRAY_ADD(reader->modules) = (struct code_address){"", "", 0};
    for (size_t left = span_count(&reader->span, 2); left; left--) {
        struct code_address *module = ARRAY_ADD(reader->modules);
        module->module = take_text(reader);
        module->build_id = take_text(reader);
    }
}

static struct code_address take_address(struct reader *reader)
{
    struct code_address address = reader->modules.items[take_below(reader, reader->modules.count)];
    address.offset = span_number(&reader->span);
    return address;
}

static void decode_samples(struct reader *reader)
{
    struct sample_block block = {.process = reader->extra->process};
    block.period_ns = (int64_t)take_below(reader, NS_PER_SECOND + 1);
    block.lost = span_number(&reader->span);
    take_modules(reader);
    ARRAY_ADD(block.frames)->code = reader->modules.items[0];
    for (size_t left = span_count(&reader->span, 3); left; left--) {
        struct stack_frame frame = {.caller = (uint32_t)take_below(reader, block.frames.count)};
        frame.code = take_address(reader);
        *ARRAY_ADD(block.frames) = frame;
    }
    uint64_t age = 0;
    for (size_t left = span_count(&reader->span, 3); left; left--) {
        struct stack_sample sample = {.thread_id = (uint32_t)span_number(&reader->span)};
        uint64_t change = span_number(&reader->span);
        age = (age + ((change >> 1) ^ -(change & 1))) % AGE_LIMIT_US;
        sample.time = reader->made_at - (int64_t)age * NS_PER_US;
        sample.frame = (uint32_t)take_below(reader, block.frames.count);
        if (sample.frame && active_share(reader, sample.time, sample.time) > 0)
            *ARRAY_ADD(block.samples) = sample;
    }
    if (is_sound(reader))
        ((void (*)(const struct sample_block *, void *))reader->visit)(&block, reader->context);
    ARRAY_FREE(block.frames);
    ARRAY_FREE(block.samples);
}

void samples_visit(const struct trace *trace, void (*visit)(const struct sample_block *, void *),
                   void *context)
{
    read_all((struct reader){trace, visit, context, .decode = decode_samples}, EXTRA_SAMPLES);
}

static void take_thread(struct reader *reader, struct thread_info *thread)
{
    thread->id = (uint32_t)span_number(&reader->span);
    thread->name = take_text(reader);
    int64_t begin = reader->made_at - take_ns(reader), end = reader->made_at - take_ns(reader);
    thread->life = (struct period){begin, MAX(begin, end), active_share(reader, begin, end)};
    for (size_t left = span_count(&reader->span, 1); left; left--) {
        uint64_t core = take_below(reader, CPU_SETSIZE);
        CPU_SET(core, &thread->cores);
    }
}

static void decode_usage(struct reader *reader)
{
    struct usage_block block = {.process = reader->extra->process, .refusal = take_text(reader)};
    block.slurm_cores = (uint32_t)span_number(&reader->span);
    block.usable_cores = (uint32_t)span_number(&reader->span);
    for (size_t left = span_count(&reader->span, 5); left; left--)
        take_thread(reader, ARRAY_ADD(block.threads));
    for (size_t left = span_count(&reader->span, 4); left; left--) {
        struct usage_reading *reading = ARRAY_ADD(block.readings);
        reading->period = take_period(reader);
        reading->cpu_ns = take_ns(reader);
        reading->first_step = block.steps.count;
        reading->step_count = span_count(&reader->span, 3);
        for (size_t i = 0; i < reading->step_count; i++) {
            struct thread_step *step = ARRAY_ADD(block.steps);
            step->thread = (uint32_t)take_below(reader, block.threads.count);
            step->cpu_ns = take_ns(reader);
            step->queued_ns = take_ns(reader);
        }
    }
    if (is_sound(reader))
        ((void (*)(const struct usage_block *, void *))reader->visit)(&block, reader->context);
    ARRAY_FREE(block.threads);
    ARRAY_FREE(block.readings);
    ARRAY_FREE(block.steps);
}

void usage_visit(const struct trace *trace, void (*visit)(const struct usage_block *, void *),
                 void *context)
{
    read_all((struct reader){trace, visit, context, .decode = decode_usage}, EXTRA_THREADS);
}

static void decode_counters(struct reader *reader)
{
    ARRAY(struct counter_reading) counters = {0};
    for (size_t left = span_count(&reader->span, 3); left; left--) {
        struct counter_reading *counter = ARRAY_ADD(counters);
        counter->node = reader->extra->node;
        counter->process = reader->extra->process;
        counter->name = take_text(reader);
        counter->unit = (enum counter_unit)take_below(reader, UNIT_COUNT);
        counter->problem = take_text(reader);
    }
    for (size_t left = span_count(&reader->span, 2 + counters.count); left; left--) {
        struct period period = take_period(reader);
        ARRAY_EACH (counter, counters) {
            uint64_t value = span_number(&reader->span);
            counter->period = period;
            counter->value = value ? (double)(value - 1) : NAN;
            if (!reader->span.failed)
                ((void (*)(const struct counter_reading *, void *))reader->visit)(counter,
                                                                                  reader->context);
        }
    }
    ARRAY_FREE(counters);
}

void counters_visit(const struct trace *trace,
                    void (*visit)(const struct counter_reading *, void *), void *context)
{
    read_all((struct reader){trace, visit, context, .decode = decode_counters}, EXTRA_COUNTERS);
}

static void decode_locks(struct reader *reader)
{
    take_modules(reader);
    for (size_t left = span_count(&reader->span, 7 + LOCK_SUMS); left; left--) {
        struct lock_reading reading = {.process = reader->extra->process};
        reading.period = take_period(reader);
        reading.kind = (enum lock_kind)take_below(reader, LOCK_KINDS);
        for (size_t i = 0; i < CALLER_DEPTH; i++)
            reading.waiter[i] = take_address(reader);
        reading.holder = take_address(reader);
        for (int sum = 0; sum < LOCK_SUMS; sum++)
            reading.sums[sum] = span_number(&reader->span);
        if (is_sound(reader))
            ((void (*)(const struct lock_reading *, void *))reader->visit)(&reading,
                                                                           reader->context);
    }
}

void locks_visit(const struct trace *trace, void (*visit)(const struct lock_reading *, void *),
                 void *context)
{
    read_all((struct reader){trace, visit, context, .decode = decode_locks}, EXTRA_LOCKS);
}

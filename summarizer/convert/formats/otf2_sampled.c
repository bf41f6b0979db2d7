/* What the sampler stored, on further locations of each process: counters, CPU use and lock waits
 * as metrics and, for a run that asked for hotspots, the stacks of each thread as samples. */
#include "config/settings.h"
#include "summarizer/convert/formats/otf2_writer.h"
#include "summarizer/hotspots/sampled.h"

struct reading {
    int64_t time;
    OTF2_MetricRef metric;
    double value;
};

/* A calling context: a function, at a line, below its callers. */
struct context {
    OTF2_CallingContextRef parent;
    uint32_t depth;
};

struct sampled_thread {
    OTF2_EvtWriter *out;
    size_t location; /* of the writer's extras */
    int64_t latest;
    OTF2_CallingContextRef context; /* of its latest sample */
};

struct sampled {
    struct otf2_writer *writer;
    int32_t process;    /* whose readings or samples are being gathered */
    const char *source; /* the name of their location */
    ARRAY(struct reading) readings;
    struct map metrics, regions, places, generators; /* each gives a number from 1 */
    TABLE(struct context) contexts;
    TABLE(struct sampled_thread) threads;
    uint32_t *first_on_node; /* by node: a selected process, plus one */
};

static bool is_inside(const struct excerpt *excerpt, int64_t time)
{
    return time >= MAX(excerpt->from, excerpt->origin) && time <= excerpt->to;
}

static OTF2_TimeStamp stamp(struct otf2_writer *writer, int64_t time)
{
    writer->excerpt->begin = MIN(writer->excerpt->begin, time);
    writer->excerpt->end = MAX(writer->excerpt->end, time);
    return (OTF2_TimeStamp)(time - writer->excerpt->origin);
}

static struct sampled_thread open_location(struct sampled *sampled, const char *name,
                                           OTF2_LocationType type)
{
    struct otf2_writer *writer = sampled->writer;
    size_t index = writer->extras.count;
    *ARRAY_ADD(writer->extras) = (struct extra_location){
        .name = otf2_string(writer, name), .type = type, .process = (uint32_t)sampled->process};
    return (struct sampled_thread){
        OTF2_Archive_GetEvtWriter(writer->archive, writer->excerpt->streams.count + index), index,
        INT64_MIN, OTF2_UNDEFINED_CALLING_CONTEXT};
}

static void close_location(struct otf2_writer *writer, const struct sampled_thread *location)
{
    OTF2_EvtWriter_GetNumberOfEvents(location->out,
                                     &writer->extras.items[location->location].events);
    OTF2_Archive_CloseEvtWriter(writer->archive, location->out);
}

static int by_time(const void *a, const void *b)
{
    const struct reading *first = a, *second = b;
    return COMPARE(first->time, second->time) ?: COMPARE(first->metric, second->metric);
}

/* Readings of one metric at one time are added up. */
static void write_readings(struct sampled *sampled)
{
    struct sampled_thread location =
        open_location(sampled, sampled->source, OTF2_LOCATION_TYPE_METRIC);
    ARRAY_SORT(sampled->readings, by_time);
    const struct reading *last = &sampled->readings.items[sampled->readings.count - 1];
    ARRAY_EACH (reading, sampled->readings)
        if (reading < last && by_time(reading, reading + 1) == 0)
            reading[1].value += reading->value;
        else
            OTF2_EvtWriter_Metric(location.out, NULL, stamp(sampled->writer, reading->time),
                                  reading->metric, 1, &(OTF2_Type){OTF2_TYPE_DOUBLE},
                                  &(OTF2_MetricValue){.floating_point = reading->value});
    close_location(sampled->writer, &location);
    sampled->readings.count = 0;
}

/* Ends the locations of the process before. False if this one is not selected. */
static bool turn_to(struct sampled *sampled, int32_t process)
{
    if (process != sampled->process) {
        if (sampled->readings.count)
            write_readings(sampled);
        ARRAY_EACH (thread, sampled->threads)
            close_location(sampled->writer, thread);
        TABLE_FREE(sampled->threads);
        sampled->process = process;
    }
    return excerpt_has_peer(sampled->writer->excerpt, process);
}

/* Gives the key its number, from 1, and says whether it is new. */
static bool is_new(struct map *known, uint64_t key, size_t first, uint32_t *reference)
{
    bool added = !map_get(known, key);
    if (added)
        map_put(known, key, known->count + 1);
    *reference = (uint32_t)(first + map_get(known, key) - 1);
    return added;
}

static void add_reading(struct sampled *sampled, const char *name, const char *unit,
                        OTF2_MetricMode mode, int64_t time, double value)
{
    struct otf2_writer *writer = sampled->writer;
    OTF2_MetricRef metric;
    if (!is_inside(writer->excerpt, time) || isnan(value))
        return;
    if (is_new(&sampled->metrics, hash_text(0, name), writer->excerpt->counters.count, &metric))
        otf2_define_metric(writer, metric, name, unit, mode);
    *ARRAY_ADD(sampled->readings) = (struct reading){time, metric, value};
}

static void add_counter(const struct counter_reading *reading, void *context)
{
    struct sampled *sampled = context;
    bool of_node = reading->process == PEER_NONE;
    if (!turn_to(sampled,
                 of_node ? (int32_t)sampled->first_on_node[reading->node] - 1 : reading->process))
        return;
    char *name = format_text("%s%s", reading->name, of_node ? " (node)" : "");
    add_reading(sampled, name, reading->unit == UNIT_EVENTS ? "#" : "bytes",
                reading->unit == UNIT_BYTES_HELD ? OTF2_METRIC_ABSOLUTE_POINT
                                                 : OTF2_METRIC_RELATIVE_LAST,
                reading->period.end, reading->value);
    free(name);
}

static void add_usage(const struct usage_block *block, void *context)
{
    if (!turn_to(context, block->process))
        return;
    ARRAY_EACH (reading, block->readings)
        add_reading(
            context, "CPU use", "cores", OTF2_METRIC_ABSOLUTE_LAST, reading->period.end,
            ratio((double)reading->cpu_ns, (double)(reading->period.end - reading->period.begin)));
}

static void add_lock(const struct lock_reading *reading, void *context)
{
    static const char *const names[LOCK_KINDS] = {
        [LOCK_MUTEX] = "Mutex wait",
        [LOCK_READ_WRITE] = "Read-write lock wait",
        [LOCK_SPIN] = "Spin lock wait",
        [LOCK_CRITICAL] = "Critical section wait",
        [LOCK_CONDITION] = "Condition wait",
        [LOCK_SEMAPHORE] = "Semaphore wait",
        [LOCK_BARRIER] = "Thread barrier wait",
        [LOCK_JOIN] = "Join wait",
        [LOCK_IDLE_WORKER] = "Idle workers",
        [LOCK_UNLISTED] = "Other lock wait",
    };
    if (turn_to(context, reading->process) && names[reading->kind])
        add_reading(context, names[reading->kind], "s", OTF2_METRIC_RELATIVE_LAST,
                    reading->period.end, seconds_of((int64_t)reading->sums[SUM_TIME]));
}

static OTF2_CallingContextRef context_below(struct sampled *sampled, OTF2_CallingContextRef parent,
                                            const struct location *frame)
{
    struct otf2_writer *writer = sampled->writer;
    const char *function = *frame->function ? frame->function
                           : *frame->module ? basename(frame->module)
                                            : "unknown code";
    OTF2_RegionRef region;
    OTF2_SourceCodeLocationRef place = OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
    if (is_new(&sampled->regions, hash_text(0, function), writer->excerpt->names.count, &region)) {
        OTF2_StringRef name = otf2_string(writer, function);
        OTF2_GlobalDefWriter_WriteRegion(writer->definitions, region, name, name,
                                         otf2_string(writer, ""), OTF2_REGION_ROLE_FUNCTION,
                                         OTF2_PARADIGM_SAMPLING, OTF2_REGION_FLAG_NONE,
                                         OTF2_UNDEFINED_STRING, 0, 0);
    }
    if (frame->line && is_new(&sampled->places, hash_text(frame->line, frame->file),
                              writer->excerpt->places.count, &place))
        OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer->definitions, place,
                                                     otf2_string(writer, frame->file), frame->line);
    uint64_t key = hash_mix(hash_mix(0, key_of(region, place)), parent);
    if (!map_get(&sampled->contexts.index, key)) {
        uint32_t depth =
            parent < sampled->contexts.count ? sampled->contexts.items[parent].depth + 1 : 1;
        OTF2_GlobalDefWriter_WriteCallingContext(
            writer->definitions, (uint32_t)sampled->contexts.count, region, place, parent);
        *TABLE_ADD(sampled->contexts, key) = (struct context){parent, depth};
    }
    return (OTF2_CallingContextRef)map_get(&sampled->contexts.index, key) - 1;
}

/* One more than the number of frames that the last sample's stack did not have. */
static uint32_t unwind_distance(const struct sampled *sampled, OTF2_CallingContextRef now,
                                OTF2_CallingContextRef last)
{
    const struct context *all = sampled->contexts.items;
    uint32_t distance = 1;
    while (now != last && now != OTF2_UNDEFINED_CALLING_CONTEXT) {
        if (last != OTF2_UNDEFINED_CALLING_CONTEXT && all[last].depth > all[now].depth) {
            last = all[last].parent;
        } else {
            now = all[now].parent;
            distance++;
        }
    }
    return distance;
}

static void write_sample(struct sampled *sampled, const struct stack_sample *sample,
                         OTF2_CallingContextRef context, OTF2_InterruptGeneratorRef generator)
{
    struct sampled_thread *thread = TABLE_FIND(sampled->threads, sample->thread_id);
    if (!thread) {
        char *name = format_text("Samples of thread %u", sample->thread_id);
        thread = TABLE_ADD(sampled->threads, sample->thread_id);
        *thread = open_location(sampled, name, OTF2_LOCATION_TYPE_CPU_THREAD);
        free(name);
    }
    thread->latest = MAX(thread->latest, sample->time);
    OTF2_EvtWriter_CallingContextSample(thread->out, NULL, stamp(sampled->writer, thread->latest),
                                        context, unwind_distance(sampled, context, thread->context),
                                        generator);
    thread->context = context;
}

static void add_samples(const struct sample_block *block, void *context)
{
    struct sampled *sampled = context;
    struct otf2_writer *writer = sampled->writer;
    if (!turn_to(sampled, block->process) || !block->frames.count || writer->excerpt->out_of_time)
        return;
    excerpt_tick(writer->excerpt);
    OTF2_InterruptGeneratorRef generator;
    if (is_new(&sampled->generators, (uint64_t)block->period_ns, 0, &generator))
        OTF2_GlobalDefWriter_WriteInterruptGenerator(
            writer->definitions, generator, otf2_string(writer, "CPU time"),
            OTF2_INTERRUPT_GENERATOR_MODE_TIME, OTF2_BASE_DECIMAL, -9, (uint64_t)block->period_ns);
    OTF2_CallingContextRef *contexts = allocate(block->frames.count, sizeof *contexts);
    contexts[0] = OTF2_UNDEFINED_CALLING_CONTEXT;
    for (size_t i = 1; i < block->frames.count; i++) {
        const struct stack_frame *frame = &block->frames.items[i];
        const struct location *inlined;
        size_t count = symbols_frames(writer->excerpt->symbols, frame->code.module,
                                      frame->code.build_id, frame->code.offset, &inlined);
        contexts[i] = contexts[frame->caller];
        while (count)
            contexts[i] = context_below(sampled, contexts[i], &inlined[--count]);
    }
    ARRAY_EACH (sample, block->samples)
        if (sample->frame && is_inside(writer->excerpt, sample->time))
            write_sample(sampled, sample, contexts[sample->frame], generator);
    free(contexts);
}

void otf2_write_sampled(struct otf2_writer *writer)
{
    const struct trace *trace = writer->excerpt->trace;
    struct sampled sampled = {.writer = writer,
                              .process = PEER_NONE,
                              .first_on_node = allocate(trace->nodes.count, sizeof(uint32_t))};
    for (size_t i = writer->excerpt->processes.count; i-- > 0;) {
        uint32_t process = writer->excerpt->processes.items[i];
        sampled.first_on_node[trace->processes.items[process].node] = process + 1;
    }
    sampled.source = "Counters";
    counters_visit(trace, add_counter, &sampled);
    turn_to(&sampled, PEER_NONE);
    sampled.source = "CPU use";
    usage_visit(trace, add_usage, &sampled);
    turn_to(&sampled, PEER_NONE);
    sampled.source = "Locks";
    locks_visit(trace, add_lock, &sampled);
    if (trace->job.modes & MODE_HOTSPOTS)
        samples_visit(trace, add_samples, &sampled);
    turn_to(&sampled, PEER_NONE);
    ARRAY_FREE(sampled.readings);
    map_free(&sampled.metrics);
    map_free(&sampled.regions);
    map_free(&sampled.places);
    map_free(&sampled.generators);
    TABLE_FREE(sampled.contexts);
    free(sampled.first_on_node);
}

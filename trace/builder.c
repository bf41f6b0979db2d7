#include "trace/builder.h"

#include "common/files.h"
#include "common/map.h"
#include "trace/encoder.h"
#include "trace/writer.h"

enum { WRITE_SIZE = 1 << 20, DEFAULT_TICKS_PER_UNIT = 10 };

struct open_site {
    uint16_t site;
    uint64_t begin, nested;
};

struct built_stream {
    uint32_t process, thread;
    struct encoder *encoder;
    uint64_t position;
    ARRAY(struct open_site) open;
};

struct built_process {
    struct buffer comms;
    struct map posters; /* of open receives: the stream and the site */
    uint32_t last_comm;
    uint64_t first_tick, last_tick;
};

struct builder {
    struct node_totals totals;
    struct writer *writer;
    ARRAY(struct built_process) processes;
    ARRAY(struct built_stream) streams;
    struct buffer blocks;
    int64_t clock_offset_ns;
    bool failed;
    struct failure failure;
};

struct builder *builder_create(const struct builder_options *options, struct failure *why)
{
    if (!folder_make_all(options->folder)) {
        fail(why, "cannot make %s: %m", options->folder);
        return NULL;
    }
    struct builder *builder = allocate(1, sizeof *builder);
    /* Through the stored form, so that the builder owns its strings. */
    struct clock_anchor anchors[] = {{0, 0, 0}, {1, 1, 1}};
    struct node_totals given = {.job = options->job,
                                .host = options->host,
                                .flags = NODE_FINISHED,
                                .ticks_per_unit = options->ticks_per_unit ?: DEFAULT_TICKS_PER_UNIT,
                                .anchors = {anchors, COUNT_OF(anchors), 0}};
    totals_encode(&given, &builder->blocks);
    totals_decode(&builder->totals, builder->blocks.items, builder->blocks.count, NULL);
    builder->blocks.count = 0;
    builder->clock_offset_ns = options->clock_offset_ns;
    char *name = format_text("%s", builder->totals.host[0] ? builder->totals.host : "node");
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    builder->writer = writer_open(options->folder, name);
    free(name);
    return builder;
}

uint32_t builder_add_process(struct builder *builder, int32_t rank, uint32_t world_size)
{
    struct process_totals *process = ARRAY_ADD(builder->totals.processes);
    process->id = (uint32_t)builder->totals.processes.count - 1;
    process->state = (struct process_state){.rank = rank, .world_size = world_size, .task = -1};
    (void)ARRAY_ADD(process->texts);
    ARRAY_ADD(builder->processes)->last_comm = WORLD_COMM_ID;
    return process->id;
}

struct process_totals *builder_process(struct builder *builder, uint32_t process)
{
    return &builder->totals.processes.items[process];
}

static struct stream_totals *totals_of(struct builder *builder, uint32_t stream)
{
    const struct built_stream *built = &builder->streams.items[stream];
    return &builder_process(builder, built->process)->streams.items[built->thread];
}

uint32_t builder_add_stream(struct builder *builder, uint32_t process)
{
    struct process_totals *owner = builder_process(builder, process);
    *ARRAY_ADD(builder->streams) =
        (struct built_stream){.process = process, .thread = (uint32_t)owner->streams.count};
    struct stream_totals *stream = ARRAY_ADD(owner->streams);
    stream->id = (uint32_t)builder->streams.count - 1;
    (void)ARRAY_ADD(stream->sites);
    return stream->id;
}

uint32_t builder_add_comm(struct builder *builder, uint32_t process,
                          struct comm_definition definition, const char *name)
{
    struct built_process *built = &builder->processes.items[process];
    definition.id = ++built->last_comm;
    definition.name_length = name ? (uint16_t)strnlen(name, PATH_MAX) : 0;
    buffer_put(&built->comms, &definition, sizeof definition);
    buffer_put(&built->comms, name, definition.name_length);
    return definition.id;
}

static uint32_t add_text(struct process_totals *process, const char *text)
{
    if (!text || !text[0])
        return 0;
    size_t offset = process->texts.count;
    size_t size = strlen(text) + 1;
    ARRAY_RESERVE(process->texts, offset + size);
    memcpy(process->texts.items + offset, text, size);
    process->texts.count += size;
    return (uint32_t)offset;
}

uint16_t builder_add_site(struct builder *builder, uint32_t stream, enum function_id function,
                          const char *name, const char *file, uint32_t line)
{
    struct stream_totals *totals = totals_of(builder, stream);
    struct process_totals *process =
        builder_process(builder, builder->streams.items[stream].process);
    if (totals->sites.count > UINT16_MAX)
        return 0;
    struct site_definition *site = &ARRAY_ADD(totals->sites)->definition;
    site->function = (uint16_t)function;
    site->offset = line;
    site->name = add_text(process, name);
    site->file = add_text(process, file);
    return (uint16_t)(totals->sites.count - 1);
}

static void count_time(struct built_stream *built, struct site_totals *site,
                       const struct record *record)
{
    uint64_t whole = record->kind == EVENT_POLLS       ? record->bytes
                     : record->flags & EVENT_CONTINUES ? 0
                                                       : record->end - record->begin;
    uint64_t nested = 0;
    if ((record->flags & EVENT_CLOSES) && built->open.count) {
        const struct open_site *open = &built->open.items[--built->open.count];
        whole = record->end - open->begin;
        nested = open->nested;
    }
    site->time += whole - nested;
    site->nested_time += nested;
    if (built->open.count)
        built->open.items[built->open.count - 1].nested += whole;
    if (record->kind == EVENT_ENTER)
        *ARRAY_ADD(built->open) = (struct open_site){record->site, record->begin, 0};
}

static void count_bytes(struct stream_state *state, struct site_totals *site,
                        const struct record *record)
{
    struct size_total *messages = NULL;
    switch (record->kind) {
    case EVENT_SEND:
        messages = &state->sent[size_class(record->bytes)];
        break;
    case EVENT_RECV:
    case EVENT_RECV_EARLY:
        messages = &state->received;
        break;
    case EVENT_COLLECTIVE:
    case EVENT_PUT:
    case EVENT_GET:
    case EVENT_READ:
    case EVENT_WRITE:
        break;
    default:
        return;
    }
    site->bytes += record->bytes;
    if (messages) {
        messages->messages++;
        messages->bytes += record->bytes;
    }
}

/* As in the collector, a receive's bytes go to the site that posted it. */
static struct site_totals *site_for_bytes(struct builder *builder, uint32_t stream,
                                          const struct record *record)
{
    struct map *posters = &builder->processes.items[builder->streams.items[stream].process].posters;
    uint64_t place = (uint64_t)stream << 16 | record->site;
    if (record->kind == EVENT_RECV_POST && place)
        map_put(posters, record->request, place);
    else if (record->request && (record->kind == EVENT_RECV || record->kind == EVENT_RECV_EARLY ||
                                 record->kind == EVENT_DONE || record->kind == EVENT_CANCELLED))
        place = map_take(posters, record->request) ?: place;
    return &totals_of(builder, (uint32_t)(place >> 16))->sites.items[(uint16_t)place].totals;
}

static void note_startup(struct process_state *state, enum function_id function,
                         const struct record *record)
{
    if ((function == FUNCTION_Init || function == FUNCTION_Init_thread) && !state->init_end) {
        state->init_begin = record->begin;
        state->init_end = record->end;
    } else if (function == FUNCTION_Finalize && !state->finalize_end) {
        state->finalize_begin = record->begin;
        state->finalize_end = record->end;
    }
}

static void write_blocks(struct builder *builder, size_t least_size)
{
    if (builder->blocks.count < least_size)
        return;
    builder->failed |=
        !writer_append(builder->writer, &builder->blocks, UINT64_MAX, &builder->failure);
    builder->blocks.count = 0;
}

void builder_append(struct builder *builder, uint32_t stream, const struct record *records,
                    size_t count)
{
    struct built_stream *built = &builder->streams.items[stream];
    struct built_process *span = &builder->processes.items[built->process];
    struct stream_totals *totals = totals_of(builder, stream);
    if (!count)
        return;
    for (const struct record *record = records; record < records + count; record++) {
        if (record->site >= totals->sites.count || record->kind == EVENT_GAP)
            continue;
        struct site_row *row = &totals->sites.items[record->site];
        row->totals.calls += event_calls(record->kind, record->flags, record->number);
        count_time(built, &row->totals, record);
        count_bytes(&totals->state, site_for_bytes(builder, stream, record), record);
        note_startup(&builder_process(builder, built->process)->state, row->definition.function,
                     record);
        if (row->definition.function >= FUNCTION_FIRST_MPI) {
            totals->state.call_site = record->site;
            totals->state.call_begin = record->begin;
            totals->state.call_end = record->end;
        }
    }
    span->first_tick = span->first_tick ? MIN(span->first_tick, records->begin) : records->begin;
    span->last_tick = MAX(span->last_tick, records[count - 1].end);
    if (!built->encoder)
        built->encoder = encoder_create(stream, builder->totals.ticks_per_unit, built->position);
    encoder_add(built->encoder, records, count, UINT64_MAX, &builder->blocks);
    built->position += count;
    write_blocks(builder, WRITE_SIZE);
}

void builder_end_stream(struct builder *builder, uint32_t stream)
{
    struct built_stream *built = &builder->streams.items[stream];
    if (built->encoder)
        encoder_flush(built->encoder, &builder->blocks);
    encoder_free(built->encoder);
    built->encoder = NULL;
    write_blocks(builder, WRITE_SIZE);
}

/* Returns its last tick. */
static uint64_t end_process(struct builder *builder, struct process_totals *process)
{
    struct built_process *built = &builder->processes.items[process->id];
    struct process_state *state = &process->state;
    if (!state->init_end)
        state->init_begin = state->init_end = MAX(built->first_tick, 1);
    if (!state->finalize_begin && !process->exit.time)
        state->finalize_begin = state->finalize_end = MAX(built->last_tick, state->init_end);
    if (!process->exit.time)
        process->exit.time = MAX(built->last_tick, state->finalize_end);
    struct block_header header = {
        .type = BLOCK_COMMS, .owner = process->id, .count = (uint32_t)built->comms.count};
    if (header.count)
        block_append(&builder->blocks, header, built->comms.items, header.count);
    ARRAY_FREE(built->comms);
    map_free(&built->posters);
    return process->exit.time;
}

bool builder_finish(struct builder *builder, struct failure *why)
{
    for (uint32_t stream = 0; stream < builder->streams.count; stream++) {
        builder_end_stream(builder, stream);
        ARRAY_FREE(builder->streams.items[stream].open);
    }
    int64_t last = 1;
    ARRAY_EACH (process, builder->totals.processes) {
        int64_t end = (int64_t)end_process(builder, process);
        last = MAX(last, end);
    }
    write_blocks(builder, 0);
    struct clock_anchor *anchors = builder->totals.anchors.items;
    anchors[0] = (struct clock_anchor){0, 0, builder->clock_offset_ns};
    anchors[1] = (struct clock_anchor){(uint64_t)last, last, builder->clock_offset_ns + last};
    bool written = writer_store_totals(builder->writer, &builder->totals, &builder->failure) &&
                   !builder->failed;
    if (!written && why)
        *why = builder->failure;
    writer_free(builder->writer);
    totals_free(&builder->totals);
    ARRAY_FREE(builder->processes);
    ARRAY_FREE(builder->streams);
    ARRAY_FREE(builder->blocks);
    free(builder);
    return written;
}

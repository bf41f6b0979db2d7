#include "trace/totals.h"

#include "trace/block.h"
#include "trace/functions.h"

enum { LEAST_STREAM_SIZE = 64, STORED_SITE_LIMIT = 1 << 16 };

static void encode_process(const struct process_totals *process, struct buffer *out)
{
    buffer_put_number(out, process->id);
    buffer_put_words(out, &process->state, sizeof process->state);
    buffer_put_words(out, &process->exit, sizeof process->exit);
    buffer_put_number(out, process->texts.count);
    buffer_put(out, process->texts.items, process->texts.count);
    buffer_put_number(out, process->streams.count);
    ARRAY_EACH (stream, process->streams) {
        buffer_put_number(out, stream->id);
        buffer_put_words(out, &stream->state, sizeof stream->state);
        buffer_put_number(out, stream->sites.count);
        ARRAY_EACH (row, stream->sites) {
            buffer_put_words(out, &row->definition, sizeof row->definition);
            buffer_put_words(out, &row->totals, sizeof row->totals);
            buffer_put_number(out, row->recorded);
        }
    }
}

void totals_encode(const struct node_totals *totals, struct buffer *out)
{
    struct buffer bytes = {0};
    const char *const *texts[] = JOB_TEXTS(totals->job);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_put_text(&bytes, *texts[i]);
    buffer_put_text(&bytes, totals->host);
    buffer_put_text(&bytes, totals->warnings);
    uint64_t numbers[] = {totals->job.modes, totals->job.node_count, totals->job.cpus_per_task,
                          totals->flags,     totals->ticks_per_unit, totals->index_offset};
    buffer_put_words(&bytes, numbers, sizeof numbers);
    buffer_put_number(&bytes, totals->anchors.count);
    ARRAY_EACH (anchor, totals->anchors)
        buffer_put_words(&bytes, anchor, sizeof *anchor);
    buffer_put_number(&bytes, totals->processes.count);
    ARRAY_EACH (process, totals->processes)
        encode_process(process, &bytes);
    block_append(out, (struct block_header){.type = BLOCK_TOTALS, .owner = OWNER_NODE}, bytes.items,
                 bytes.count);
    ARRAY_FREE(bytes);
}

static void keep_below(uint32_t *index, size_t count)
{
    if (*index >= count)
        *index = 0;
}

static void decode_stream(struct stream_totals *stream, size_t text_size, struct span *bytes)
{
    stream->id = (uint32_t)span_number(bytes);
    span_words(bytes, &stream->state, sizeof stream->state);
    size_t count = span_count(bytes, 3);
    bytes->failed |= count > STORED_SITE_LIMIT;
    for (size_t site = 0; site < count && !bytes->failed; site++) {
        struct site_row *row = ARRAY_ADD(stream->sites);
        span_words(bytes, &row->definition, sizeof row->definition);
        span_words(bytes, &row->totals, sizeof row->totals);
        row->recorded = span_number(bytes);
        keep_below(&row->definition.module, text_size);
        keep_below(&row->definition.file, text_size);
        keep_below(&row->definition.name, text_size);
        if (row->definition.caller >= site)
            row->definition.caller = 0;
        if (row->definition.function >= FUNCTION_COUNT)
            row->definition.function = FUNCTION_UNKNOWN;
    }
    keep_below(&stream->state.call_site, stream->sites.count);
}

static void decode_process(struct process_totals *process, struct span *bytes)
{
    process->id = (uint32_t)span_number(bytes);
    span_words(bytes, &process->state, sizeof process->state);
    span_words(bytes, &process->exit, sizeof process->exit);
    size_t text_size = span_count(bytes, 1);
    /* Two more NULs end the last text, and the build id that may be looked for after it. */
    process->texts.items = allocate(text_size + 2, 1);
    process->texts.count = process->texts.capacity = text_size;
    if (text_size)
        memcpy(process->texts.items, span_bytes(bytes, text_size), text_size);
    process->texts.items[0] = '\0';
    keep_below(&process->state.command, text_size);
    keep_below(&process->state.mpi_library, text_size);
    for (size_t left = span_count(bytes, LEAST_STREAM_SIZE); left; left--)
        decode_stream(ARRAY_ADD(process->streams), text_size, bytes);
}

static bool anchors_are_sound(const struct node_totals *totals)
{
    if (totals->anchors.count < 2)
        return false;
    const struct clock_anchor *first = totals->anchors.items;
    const struct clock_anchor *last = first + totals->anchors.count - 1;
    return first->ticks < last->ticks && first->monotonic_ns >= 0 &&
           first->realtime_ns > INT64_MIN / 4 && first->realtime_ns < INT64_MAX / 2 &&
           first->monotonic_ns < last->monotonic_ns;
}

static bool decode_node(struct node_totals *totals, struct span *bytes)
{
    const char **texts[] = JOB_TEXTS(totals->job);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = span_text(bytes);
    totals->host = span_text(bytes);
    totals->warnings = span_text(bytes);
    uint64_t numbers[6];
    span_words(bytes, numbers, sizeof numbers);
    totals->job.modes = (uint32_t)numbers[0];
    totals->job.node_count = (uint32_t)numbers[1];
    totals->job.cpus_per_task = (uint32_t)numbers[2];
    totals->flags = (uint32_t)numbers[3];
    totals->ticks_per_unit = (uint32_t)numbers[4];
    totals->index_offset = numbers[5];
    for (size_t left = span_count(bytes, 4); left; left--)
        span_words(bytes, ARRAY_ADD(totals->anchors), sizeof(struct clock_anchor));
    for (size_t left = span_count(bytes, 16); left && !bytes->failed; left--)
        decode_process(ARRAY_ADD(totals->processes), bytes);
    return !bytes->failed && totals->ticks_per_unit && anchors_are_sound(totals);
}

bool totals_decode(struct node_totals *totals, const void *block, size_t size, struct failure *why)
{
    *totals = (struct node_totals){0};
    struct block_header header;
    if (size < sizeof header || !block_header_read(&header, block))
        return fail(why, "is damaged, or not part of a trace");
    if (header.version > FORMAT_VERSION)
        return fail(why, "is in format %u, from a newer slurm-itac; this one reads up to %d",
                    header.version, FORMAT_VERSION);
    const uint8_t *content = (const uint8_t *)block + sizeof header;
    struct buffer unpacked = {0};
    bool sound = header.type == BLOCK_TOTALS && header.size <= size - sizeof header &&
                 block_content_is_sound(&header, content) &&
                 buffer_unpack(&unpacked, content, header.size, BLOCK_SIZE_LIMIT);
    totals->storage = unpacked.items;
    struct span bytes = span_of(unpacked.items, unpacked.count);
    if (sound && decode_node(totals, &bytes))
        return true;
    totals_free(totals);
    return fail(why, "is damaged");
}

void totals_free(struct node_totals *totals)
{
    ARRAY_EACH (process, totals->processes) {
        ARRAY_EACH (stream, process->streams)
            ARRAY_FREE(stream->sites);
        ARRAY_FREE(process->streams);
        ARRAY_FREE(process->texts);
    }
    ARRAY_FREE(totals->processes);
    ARRAY_FREE(totals->anchors);
    free(totals->storage);
    *totals = (struct node_totals){0};
}

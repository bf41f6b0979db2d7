#include "trace/cursor.h"

#include "trace/decoder.h"
#include "trace/internals.h"
#include "trace/overview.h"

#include <unistd.h>

enum { OPEN_FILES = 4, BATCH = 128 };

struct open_file {
    uint32_t node;
    uint8_t file;
    int fd;
};

struct cursor {
    const struct trace *trace;
    struct open_file files[OPEN_FILES];
    unsigned opened;
    struct buffer block;
    struct decoder decoder;
    ARRAY(struct event) events;
    struct stored_overview stored;
    struct block_overview overview;
};

struct stream_reader {
    uint32_t stream;
    size_t next_block;
    bool gap_told; /* for next_block */
    struct decoder decoder;
};

struct cursor *cursor_create(const struct trace *trace)
{
    struct cursor *cursor = allocate(1, sizeof *cursor);
    cursor->trace = trace;
    for (int i = 0; i < OPEN_FILES; i++)
        cursor->files[i].fd = -1;
    return cursor;
}

void cursor_free(struct cursor *cursor)
{
    if (!cursor)
        return;
    for (int i = 0; i < OPEN_FILES; i++)
        if (cursor->files[i].fd >= 0)
            close(cursor->files[i].fd);
    ARRAY_FREE(cursor->block);
    decoder_free(&cursor->decoder);
    ARRAY_FREE(cursor->events);
    overview_free(&cursor->stored);
    ARRAY_FREE(cursor->overview.open_sites);
    ARRAY_FREE(cursor->overview.slices);
    ARRAY_FREE(cursor->overview.sites);
    free(cursor);
}

static uint32_t node_of(const struct trace *trace, uint32_t stream)
{
    return trace->processes.items[trace->streams.items[stream].process].node;
}

static int file_of(struct cursor *cursor, uint32_t stream, const struct trace_block *block)
{
    uint32_t node = node_of(cursor->trace, stream);
    for (struct open_file *open = cursor->files; open < cursor->files + OPEN_FILES; open++)
        if (open->fd >= 0 && open->node == node && open->file == block->file)
            return open->fd;
    struct open_file *oldest = &cursor->files[cursor->opened++ % OPEN_FILES];
    if (oldest->fd >= 0)
        close(oldest->fd);
    int fd = trace_open_file(cursor->trace, cursor->trace->nodes.items[node].name, block->file);
    *oldest = (struct open_file){node, block->file, fd};
    return fd;
}

static bool start_block(struct cursor *cursor, struct decoder *decoder, uint32_t stream,
                        size_t index)
{
    const struct trace_block *block = &cursor->trace->streams.items[stream].blocks.items[index];
    struct block_header header;
    /* A running job may have put other blocks in a tail since the index was loaded. */
    return block_read(file_of(cursor, stream, block), block->offset, &header, &cursor->block) &&
           header.first == block->first_record && header.count == block->events &&
           decoder_start(decoder, &cursor->block);
}

static void translate(const struct trace *trace, uint32_t stream, const struct record *records,
                      struct event *restrict events, size_t count)
{
    uint32_t process = trace->streams.items[stream].process;
    const struct node_internals *node = &trace->internals->nodes.items[node_of(trace, stream)];
    const struct stream_internals own_sites = trace->internals->streams[stream];
    const struct process_internals own_comms = trace->internals->processes[process];
    uint64_t unit = node->ticks_per_unit;
    const struct clock_segment *segment = clock_segment_at(node, records->begin * unit);
    bool one_segment = segment == clock_segment_at(node, records[count - 1].end * unit);
    for (size_t i = 0; i < count; i++) {
        const struct record *record = &records[i];
        uint64_t begin = record->begin * unit;
        uint64_t end = record->end * unit;
        struct event event = {
            .begin = segment_time(one_segment ? segment : clock_segment_at(node, begin), begin),
            .end = segment_time(one_segment ? segment : clock_segment_at(node, end), end),
            .site = own_site(&own_sites, record->site),
            .comm = record->comm,
            .peer = record->peer,
            .tag = record->tag,
            .number = record->number,
            .request = record->request,
            .bytes = record->bytes,
            .kind = record->kind,
            .flags = record->flags,
        };
        translate_peer(&own_comms, process, &event.comm, &event.peer);
        if (UNLIKELY(event.kind == EVENT_POLLS))
            event.bytes = (uint64_t)MIN(scaled_ns((double)(event.bytes * unit), node->ns_per_tick),
                                        event.end - event.begin);
        events[i] = event;
    }
}

static size_t decode(const struct trace *trace, uint32_t stream, struct decoder *decoder,
                     struct event *events, size_t capacity)
{
    struct record records[BATCH];
    size_t done = 0;
    for (size_t count; (count = decoder_next(decoder, records, MIN(BATCH, capacity - done)));) {
        translate(trace, stream, records, events + done, count);
        done += count;
    }
    return done;
}

const struct event *cursor_events(struct cursor *cursor, uint32_t stream, size_t block)
{
    if (!start_block(cursor, &cursor->decoder, stream, block))
        return NULL;
    ARRAY_RESERVE(cursor->events, cursor->decoder.left);
    decode(cursor->trace, stream, &cursor->decoder, cursor->events.items, cursor->decoder.left);
    return cursor->events.items;
}

const struct block_overview *cursor_overview(struct cursor *cursor, uint32_t stream, size_t block)
{
    const struct trace *trace = cursor->trace;
    const struct trace_block *place = &trace->streams.items[stream].blocks.items[block];
    if (!overview_read(&cursor->stored, file_of(cursor, stream, place), place->offset,
                       &cursor->block))
        return NULL;
    uint32_t node = node_of(trace, stream);
    uint64_t unit = trace->internals->nodes.items[node].ticks_per_unit;
    double ns_per_unit = trace->internals->nodes.items[node].ns_per_tick * (double)unit;
    const struct stream_internals *own = &trace->internals->streams[stream];
    struct block_overview *overview = &cursor->overview;
    overview->open_sites.count = overview->slices.count = overview->sites.count = 0;
    ARRAY_EACH (site, cursor->stored.open_sites)
        *ARRAY_ADD(overview->open_sites) = own_site(own, *site);
    ARRAY_EACH (slice, cursor->stored.slices)
        *ARRAY_ADD(overview->slices) = (struct block_slice){
            trace_time_of_ticks(trace, node, slice->end * unit),
            scaled_ns((double)slice->busy, ns_per_unit), own_site(own, slice->longest_site)};
    ARRAY_EACH (site, cursor->stored.sites)
        *ARRAY_ADD(overview->sites) = (struct block_site){
            own_site(own, site->site), site->calls, scaled_ns((double)site->units, ns_per_unit)};
    return overview;
}

size_t stream_block_at(const struct trace_stream *stream, int64_t time)
{
    size_t low = 0;
    for (size_t high = stream->blocks.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (stream->blocks.items[middle].end < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct stream_reader *stream_reader_create(uint32_t stream, size_t first_block)
{
    struct stream_reader *reader = allocate(1, sizeof *reader);
    reader->stream = stream;
    reader->next_block = first_block;
    return reader;
}

void stream_reader_free(struct stream_reader *reader)
{
    if (reader)
        decoder_free(&reader->decoder);
    free(reader);
}

static size_t give_gap(struct event *event, int64_t time)
{
    *event = (struct event){.begin = time, .end = time, .kind = EVENT_GAP, .tag = GAP_DROPPED};
    return 1;
}

size_t stream_reader_next(struct stream_reader *reader, struct cursor *cursor, struct event *events,
                          size_t capacity)
{
    const struct trace_stream *stream = &cursor->trace->streams.items[reader->stream];
    if (!reader->decoder.left && capacity) {
        if (reader->next_block >= stream->blocks.count) {
            decoder_free(&reader->decoder);
            return 0;
        }
        const struct trace_block *block = &stream->blocks.items[reader->next_block];
        if (block->gap_before && !reader->gap_told) {
            reader->gap_told = true;
            return give_gap(events, block->begin);
        }
        reader->gap_told = false;
        if (!start_block(cursor, &reader->decoder, reader->stream, reader->next_block++))
            return give_gap(events, block->end);
    }
    return decode(cursor->trace, reader->stream, &reader->decoder, events, capacity);
}

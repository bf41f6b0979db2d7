/* The input is a list of changes to a sound trace. Most are made under the compression and the
 * checksums, which random bytes would never get past. */
#include "tests/fuzz/fuzz.h"
#include "trace/builder.h"
#include "trace/cursor.h"

enum layer { STORED, HEADER, CONTENT, OVERVIEW, LAYERS };

struct change {
    uint8_t block, layer, offset[2], value;
};

struct part {
    struct block_header header;
    struct buffer overview, sizes, content;
};

static ARRAY(struct part) parts;

static void build_sound_trace(void)
{
    struct builder *builder =
        builder_create(&(struct builder_options){.folder = "sound", .host = "n"}, NULL);
    for (uint32_t rank = 0; rank < 2; rank++) {
        uint32_t stream =
            builder_add_stream(builder, builder_add_process(builder, (int32_t)rank, 2));
        builder_add_site(builder, stream, FUNCTION_Sendrecv, "main", "a.c", 3);
        for (int kind = COMM_SELF; kind < COMM_KINDS; kind++)
            builder_add_comm(builder, rank,
                             (struct comm_definition){.kind = kind,
                                                      .parent = 1,
                                                      .size = 1,
                                                      .remote_size = kind % 2,
                                                      .side = (uint8_t)rank},
                             "name");
        for (uint32_t i = 1; i < 40; i++)
            builder_append(builder, stream,
                           &(struct record){.begin = (uint64_t)i * i * i * 900,
                                            .end = (uint64_t)i * i * i * 950,
                                            .site = 1,
                                            .kind = i % EVENT_KINDS,
                                            .flags = i % 4 == 3,
                                            .comm = i % 8,
                                            .tag = (int32_t)i,
                                            .number = i,
                                            .bytes = i % 5},
                           1);
    }
    require(builder_finish(builder, NULL));
}

static void take_apart(void)
{
    int fd = open("sound/n.trace", O_RDONLY);
    struct block_list list = {0};
    struct buffer block = {0};
    blocks_scan(fd, &list);
    ARRAY_EACH (entry, list) {
        struct part *part = ARRAY_ADD(parts);
        require(block_read(fd, entry->offset, &part->header, &block));
        struct span rest = span_of(block.items + sizeof part->header, part->header.size);
        if (part->header.type == BLOCK_EVENT_DATA) {
            size_t size = part->header.overview_size;
            require(buffer_unpack(&part->overview, span_bytes(&rest, size), size, SIZE_MAX / 2));
            buffer_put_number(&part->sizes, span_number(&rest));
            buffer_put_number(&part->sizes, span_number(&rest));
        }
        require(buffer_unpack(&part->content, rest.at, span_left(&rest), SIZE_MAX / 2));
    }
    ARRAY_FREE(list);
    ARRAY_FREE(block);
    close(fd);
    require(folder_make_all("changed"));
}

static void apply(const struct change *changes, size_t count, size_t block, enum layer layer,
                  void *bytes, size_t size)
{
    for (size_t i = 0; i < count && size; i++)
        if (changes[i].block % parts.count == block && changes[i].layer % LAYERS == layer)
            ((uint8_t *)bytes)[(size_t)(changes[i].offset[0] | changes[i].offset[1] << 8) % size] =
                changes[i].value;
}

static void pack_changed(struct buffer *out, const struct buffer *original,
                         const struct change *changes, size_t count, size_t block, enum layer layer)
{
    struct buffer copy = {0};
    buffer_put(&copy, original->items, original->count);
    apply(changes, count, block, layer, copy.items, copy.count);
    if (copy.count)
        buffer_pack(out, copy.items, copy.count, PACK_NOISE);
    ARRAY_FREE(copy);
}

static void write_changed(const struct change *changes, size_t count)
{
    struct buffer file = {0};
    for (size_t block = 0; block < parts.count; block++) {
        const struct part *part = &parts.items[block];
        struct block_header header = part->header;
        size_t position = block_begin(&file);
        pack_changed(&file, &part->overview, changes, count, block, OVERVIEW);
        header.overview_size = (uint32_t)(file.count - position - sizeof header);
        buffer_put(&file, part->sizes.items, part->sizes.count);
        pack_changed(&file, &part->content, changes, count, block, CONTENT);
        apply(changes, count, block, HEADER, &header, sizeof header);
        block_end(&file, position, header);
        apply(changes, count, block, STORED, file.items + position, file.count - position);
    }
    put_file("changed/n.trace", file.items, file.count);
    ARRAY_FREE(file);
}

static void check_usage(const struct stream_usage *usage, void *context)
{
    const struct trace *trace = context;
    require(usage->stream < trace->streams.count);
    ARRAY_EACH (site, usage->sites)
        require(site->site < trace->sites.count && site->recorded <= site->calls);
}

static void read_stream(const struct trace *trace, struct cursor *cursor, uint32_t stream)
{
    struct stream_reader *reader = stream_reader_create(stream, 0);
    struct event events[16];
    for (size_t count; (count = stream_reader_next(reader, cursor, events, COUNT_OF(events)));)
        for (const struct event *event = events; event < events + count; event++)
            require(event->site < trace->sites.count && event->comm < trace->comms.count &&
                    event->peer < (int32_t)trace->processes.count && event->kind < EVENT_KINDS);
    stream_reader_free(reader);
    for (size_t block = 0; block < trace->streams.items[stream].blocks.count; block++)
        cursor_overview(cursor, stream, block);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!parts.count) {
        build_sound_trace();
        take_apart();
    }
    write_changed((const struct change *)data, size / sizeof(struct change));
    struct trace *trace = trace_open("changed", NULL);
    if (!trace)
        return 0;
    trace_load_index(trace);
    trace_visit_totals(trace, check_usage, trace);
    struct cursor *cursor = cursor_create(trace);
    for (uint32_t stream = 0; stream < trace->streams.count; stream++)
        read_stream(trace, cursor, stream);
    cursor_free(cursor);
    trace_close(trace);
    return 0;
}

/* Finds every block of a trace: from the index where that is sound, and else by reading it all. */
#include "trace/internals.h"
#include "trace/overview.h"

#include <unistd.h>

struct indexing {
    struct trace *trace;
    uint32_t node;
    struct stored_overview overview;
    struct buffer scratch;
};

static bool recount(struct indexing *indexing, int fd, uint64_t offset,
                    struct stream_internals *stream)
{
    if (!overview_read(&indexing->overview, fd, offset, &indexing->scratch))
        return false;
    if (!stream->recorded)
        stream->recorded = allocate(stream->site_count, sizeof *stream->recorded);
    ARRAY_EACH (site, indexing->overview.sites)
        if (site->site < stream->site_count)
            stream->recorded[site->site] += site->calls;
    return true;
}

static void add_entry(struct indexing *indexing, int fd, uint8_t file,
                      const struct index_entry *entry)
{
    struct trace *trace = indexing->trace;
    struct node_internals *node = &trace->internals->nodes.items[indexing->node];
    const struct block_header *header = &entry->header;
    if (header->type == BLOCK_EXTRA)
        *ARRAY_ADD(node->extras) = (struct located_block){*entry, file};
    if (header->type == BLOCK_COMMS)
        *ARRAY_ADD(node->comm_blocks) = (struct located_block){*entry, file};
    uint64_t stream = map_get(&node->streams, header->owner);
    if (header->type != BLOCK_EVENT_DATA || !stream)
        return;
    if (!header->count || header->count > BLOCK_EVENTS || header->end < header->begin ||
        (node->recounted &&
         !recount(indexing, fd, entry->offset, &trace->internals->streams[stream - 1]))) {
        trace->nodes.items[indexing->node].damaged_blocks++;
        return;
    }
    *ARRAY_ADD(trace->streams.items[stream - 1].blocks) = (struct trace_block){
        .begin = trace_time_of_ticks(trace, indexing->node, header->begin * node->ticks_per_unit),
        .end = trace_time_of_ticks(trace, indexing->node, header->end * node->ticks_per_unit),
        .events = header->count,
        .file = file,
        .size = (uint32_t)sizeof *header + header->size,
        .offset = entry->offset,
        .first_record = header->first,
        .begin_ticks = header->begin * node->ticks_per_unit,
        .end_ticks = header->end * node->ticks_per_unit,
    };
}

static void index_node(struct indexing *indexing, bool verify)
{
    struct trace_node *node = &indexing->trace->nodes.items[indexing->node];
    struct node_internals *own = &indexing->trace->internals->nodes.items[indexing->node];
    node->file_bytes = 0;
    own->extras.count = own->comm_blocks.count = 0;
    for (int file = 0; file < NODE_FILES; file++) {
        int fd = trace_open_file(indexing->trace, node->name, file);
        struct block_list list = {0};
        if (file == HEAD_FILE)
            own->recounted = verify || fd < 0 || !index_read(fd, own->index_offset, &list);
        if (file == HEAD_FILE && fd < 0 && own->index_offset)
            node->damaged_blocks++;
        if (fd < 0)
            continue;
        if (file != HEAD_FILE || own->recounted)
            blocks_scan(fd, &list);
        /* A running job's last block may be half written. */
        bool ragged = !(node->flags & NODE_FINISHED) &&
                      (uint64_t)lseek(fd, 0, SEEK_END) > list.sound_end && list.damaged;
        bool cut = file == HEAD_FILE && !list.damaged && list.sound_end <= own->index_offset &&
                   own->index_offset;
        node->damaged_blocks += list.damaged - ragged + cut + list.newer;
        node->file_bytes += list.sound_end;
        ARRAY_EACH (entry, list)
            add_entry(indexing, fd, (uint8_t)file, entry);
        ARRAY_FREE(list);
        close(fd);
    }
}

static int by_first_record(const void *a, const void *b)
{
    return COMPARE(((const struct trace_block *)a)->first_record,
                   ((const struct trace_block *)b)->first_record);
}

static void order_blocks(struct trace_stream *stream)
{
    ARRAY_SORT(stream->blocks, by_first_record);
    uint64_t expected = 0;
    size_t kept = 0;
    ARRAY_EACH (block, stream->blocks) {
        if (block->first_record < expected)
            continue;
        block->gap_before = block->first_record > expected;
        expected = block->first_record + block->events;
        stream->blocks.items[kept++] = *block;
    }
    stream->blocks.count = kept;
}

static void index_nodes(struct trace *trace, bool verify)
{
    struct trace_internals *internals = trace->internals;
    for (size_t i = 0; i < trace->streams.count; i++) {
        uint32_t node = trace->processes.items[trace->streams.items[i].process].node;
        if (!internals->nodes.items[node].recounted)
            trace->streams.items[i].blocks.count = 0;
    }
    struct indexing indexing = {.trace = trace};
    for (; indexing.node < trace->nodes.count; indexing.node++)
        if (!internals->nodes.items[indexing.node].recounted)
            index_node(&indexing, verify);
    ARRAY_EACH (stream, trace->streams)
        order_blocks(stream);
    overview_free(&indexing.overview);
    ARRAY_FREE(indexing.scratch);

    if (internals->indexed)
        return;
    internals->indexed = true;
    trace_join_comms(trace);
    ARRAY_EACH (stream, trace->streams) {
        stream->last_collective.comm =
            trace_comm_of(trace, stream->process, stream->last_collective.comm);
        ARRAY_EACH (awaited, stream->awaited)
            translate_peer(&internals->processes[stream->process], stream->process, &awaited->comm,
                           &awaited->peer);
    }
}

void trace_load_index(struct trace *trace)
{
    if (!trace->internals->indexed)
        index_nodes(trace, false);
}

void trace_verify(struct trace *trace)
{
    index_nodes(trace, true);
}

static int by_owner_and_position(const void *a, const void *b)
{
    const struct index_entry *first = &((const struct located_block *)a)->entry;
    const struct index_entry *second = &((const struct located_block *)b)->entry;
    return COMPARE(first->header.owner, second->header.owner)
               ?: COMPARE(first->header.first, second->header.first)
               ?: COMPARE(first->offset, second->offset);
}

void trace_visit_blocks(const struct trace *trace, uint32_t node, enum block_type type,
                        uint16_t subject,
                        void (*visit)(const struct trace_extra *extra, void *context),
                        void *context)
{
    const struct node_internals *own = &trace->internals->nodes.items[node];
    const struct located_block *all =
        type == BLOCK_COMMS ? own->comm_blocks.items : own->extras.items;
    ARRAY(struct located_block) chosen = {0};
    for (size_t i = 0; i < (type == BLOCK_COMMS ? own->comm_blocks.count : own->extras.count); i++)
        if (all[i].entry.header.subject == subject)
            *ARRAY_ADD(chosen) = all[i];
    ARRAY_SORT(chosen, by_owner_and_position);

    int fds[NODE_FILES] = {-1, -1, -1};
    struct buffer block = {0};
    struct buffer content = {0};
    ARRAY_EACH (located, chosen) {
        struct block_header header;
        if (fds[located->file] < 0)
            fds[located->file] =
                trace_open_file(trace, trace->nodes.items[node].name, located->file);
        if (!block_read(fds[located->file], located->entry.offset, &header, &block) ||
            !block_unpack(&block, &content))
            continue;
        int32_t process = (int32_t)map_get(&own->processes, header.owner) - 1;
        if (process >= 0 || header.owner == OWNER_NODE)
            visit(&(struct trace_extra){node, process < 0 ? PEER_NONE : process, content.items,
                                        content.count},
                  context);
    }
    for (int file = 0; file < NODE_FILES; file++)
        if (fds[file] >= 0)
            close(fds[file]);
    ARRAY_FREE(chosen);
    ARRAY_FREE(block);
    ARRAY_FREE(content);
}

void trace_visit_extras(const struct trace *trace, uint16_t subject,
                        void (*visit)(const struct trace_extra *extra, void *context),
                        void *context)
{
    for (uint32_t node = 0; node < trace->nodes.count; node++)
        trace_visit_blocks(trace, node, BLOCK_EXTRA, subject, visit, context);
}

uint32_t trace_site_of(const struct trace *trace, uint32_t stream, uint32_t site)
{
    return own_site(&trace->internals->streams[stream], site);
}

uint32_t trace_comm_of(const struct trace *trace, uint32_t process, uint32_t own_comm)
{
    int32_t peer = PEER_NONE;
    translate_peer(&trace->internals->processes[process], process, &own_comm, &peer);
    return own_comm;
}

#include "trace/writer.h"

#include "common/files.h"
#include "common/map.h"
#include "trace/overview.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { BLOCKS_PER_INDEX = 1024 };

struct output {
    char *path;
    int fd;
    uint64_t size;         /* with what is pending */
    uint64_t newest;       /* the latest end among its events */
    struct buffer pending; /* gathered for one large write */
    struct map recorded;   /* calls, by stream and site */
};

struct writer {
    struct output files[NODE_FILES];
    char *totals_path;
    uint64_t size_limit;
    int tail; /* the file that takes events: HEAD_FILE until that has had its share */
    uint32_t flags;
    struct block_list unindexed;
    uint64_t index_offset;
    struct map positions;
    size_t sites_embedded;
    struct stored_overview overview;
};

static uint64_t pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static uint64_t position_key(unsigned type, uint16_t subject, uint32_t owner)
{
    return pair_key(type << 16 | subject, owner);
}

static void count_recorded(struct writer *writer, struct output *file,
                           const struct block_header *header)
{
    file->newest = MAX(file->newest, header->end);
    ARRAY_EACH (site, writer->overview.sites) {
        uint64_t key = pair_key(header->owner, site->site);
        if (site->calls)
            map_put(&file->recorded, key, map_get(&file->recorded, key) + site->calls);
    }
}

/* Takes stock of a file that an earlier aggregator, or a failed write, left. */
static void resume(struct writer *writer, int which)
{
    struct output *file = &writer->files[which];
    struct block_list list = {0};
    struct buffer scratch = {0};
    blocks_scan(file->fd, &list);
    map_free(&file->recorded);
    ARRAY_EACH (entry, list) {
        const struct block_header *header = &entry->header;
        uint64_t key = position_key(header->type, header->subject, header->owner);
        if (header->count)
            map_put(&writer->positions, key,
                    MAX(map_get(&writer->positions, key), header->first + header->count));
        if (header->type == BLOCK_EVENT_DATA &&
            overview_read(&writer->overview, file->fd, entry->offset, &scratch))
            count_recorded(writer, file, header);
    }
    file->size = list.sound_end;
    if (ftruncate(file->fd, (off_t)file->size) != 0)
        writer->flags |= NODE_WRITE_FAILED;
    if (which == HEAD_FILE) {
        ARRAY_FREE(writer->unindexed);
        writer->unindexed = list;
        writer->index_offset = 0;
    } else {
        ARRAY_FREE(list);
    }
    ARRAY_FREE(scratch);
}

struct writer *writer_open(const char *folder, const char *node_name)
{
    struct writer *writer = allocate(1, sizeof *writer);
    writer->totals_path = format_text("%s/%s" TOTALS_SUFFIX, folder, node_name);
    for (int which = 0; which < NODE_FILES; which++) {
        struct output *file = &writer->files[which];
        file->path = format_text("%s/%s%s", folder, node_name, node_file_suffixes[which]);
        file->fd = open(file->path, O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
        if (file->fd < 0)
            continue;
        resume(writer, which);
        if (!writer->tail || file->newest > writer->files[writer->tail].newest)
            writer->tail = which;
    }
    return writer;
}

uint64_t writer_position(const struct writer *writer, enum block_type type, uint16_t subject,
                         uint32_t owner)
{
    return map_get(&writer->positions, position_key(type, subject, owner));
}

static bool note_failure(struct writer *writer, const struct output *file, struct failure *why)
{
    bool first = !(writer->flags & NODE_WRITE_FAILED);
    writer->flags |= NODE_WRITE_FAILED;
    return !first || fail(why, "cannot write %s: %m", file->path);
}

static bool write_pending(struct writer *writer, int which, struct failure *why)
{
    struct output *file = &writer->files[which];
    size_t size = file->pending.count;
    file->pending.count = 0;
    if (!size)
        return true;
    if (file->fd < 0)
        file->fd = open(file->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file->fd >= 0 && write_all(file->fd, file->pending.items, size))
        return true;
    bool result = note_failure(writer, file, why);
    resume(writer, which);
    return result;
}

static void add_index(struct writer *writer)
{
    struct output *head = &writer->files[HEAD_FILE];
    size_t before = head->pending.count;
    index_append(&head->pending, &writer->unindexed, writer->index_offset);
    writer->index_offset = head->size;
    head->size += head->pending.count - before;
    writer->unindexed.count = 0;
}

static void turn_to_other_tail(struct writer *writer)
{
    writer->tail = writer->tail == 1 ? 2 : 1;
    struct output *file = &writer->files[writer->tail];
    if (file->size)
        writer->flags |= NODE_SIZE_LIMITED;
    if (file->fd >= 0) {
        close(file->fd);
        unlink(file->path);
    }
    file->fd = -1;
    file->size = file->pending.count = 0;
    map_free(&file->recorded);
}

/* Events fill two fifths of the limit in the head, and then a quarter in each tail. The rest is
 * for definitions, and for the first block of streams that start slowly. */
static int choose_file(struct writer *writer, const struct block_header *header, size_t size)
{
    uint64_t head_size = writer->files[HEAD_FILE].size + size;
    if (header->type != BLOCK_EVENT_DATA && header->type != BLOCK_EXTRA)
        return HEAD_FILE;
    if ((!writer->tail && head_size <= writer->size_limit / 5 * 2) ||
        (!header->first && head_size <= writer->size_limit / 20 * 9))
        return HEAD_FILE;
    if (!writer->tail || writer->files[writer->tail].size + size > writer->size_limit / 4)
        turn_to_other_tail(writer);
    return writer->tail;
}

static void add_block(struct writer *writer, const struct block_header *header,
                      const uint8_t *block)
{
    size_t size = sizeof *header + header->size;
    int which = choose_file(writer, header, size);
    struct output *file = &writer->files[which];
    if (header->type == BLOCK_EVENT_DATA &&
        overview_decode(&writer->overview, header, block + sizeof *header))
        count_recorded(writer, file, header);
    if (which == HEAD_FILE)
        *ARRAY_ADD(writer->unindexed) = (struct index_entry){*header, file->size};
    buffer_put(&file->pending, block, size);
    file->size += size;
    if (writer->unindexed.count >= BLOCKS_PER_INDEX)
        add_index(writer);
}

bool writer_append(struct writer *writer, const struct buffer *blocks, uint64_t size_limit,
                   struct failure *why)
{
    writer->size_limit = size_limit;
    for (size_t at = 0; at < blocks->count;) {
        struct block_header header;
        memcpy(&header, blocks->items + at, sizeof header);
        if (!(writer->flags & NODE_WRITE_FAILED) || header.type == BLOCK_COMMS)
            add_block(writer, &header, blocks->items + at);
        at += sizeof header + header.size;
    }
    bool written = true;
    for (int which = 0; which < NODE_FILES; which++)
        written &= write_pending(writer, which, why);
    return written;
}

/* Returns how many sites there are. */
static size_t fill_in_recorded(const struct writer *writer, struct node_totals *totals)
{
    size_t sites = 0;
    ARRAY_EACH (process, totals->processes) {
        ARRAY_EACH (stream, process->streams) {
            for (uint32_t site = 0; site < stream->sites.count; site++, sites++) {
                uint64_t *recorded = &stream->sites.items[site].recorded;
                *recorded = 0;
                for (int which = 0; which < NODE_FILES; which++)
                    *recorded +=
                        map_get(&writer->files[which].recorded, pair_key(stream->id, site));
            }
        }
    }
    return sites;
}

/* Network file systems report a full disk only on close. */
static bool close_files(struct writer *writer, struct failure *why)
{
    bool closed = true;
    for (int which = 0; which < NODE_FILES; which++) {
        struct output *file = &writer->files[which];
        if (file->fd >= 0 && close(file->fd) != 0) {
            closed &= note_failure(writer, file, why);
            file->fd = open(file->path, O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
            resume(writer, which);
            close(file->fd);
        }
        file->fd = -1;
    }
    return closed;
}

bool writer_store_totals(struct writer *writer, struct node_totals *totals, struct failure *why)
{
    bool finished = totals->flags & NODE_FINISHED;
    bool stored = true;
    struct buffer block = {0};
    size_t sites = fill_in_recorded(writer, totals);
    totals->flags |= writer->flags;
    totals->index_offset = 0;

    /* A copy in the node's file lets that be read alone. Sites come ever more rarely. */
    if (writer->files[HEAD_FILE].size && (finished || sites > writer->sites_embedded * 5 / 4)) {
        totals_encode(totals, &block);
        stored &= writer_append(writer, &block, writer->size_limit, why);
        writer->sites_embedded = sites;
    }
    if (finished) {
        if (writer->files[HEAD_FILE].size && !(writer->flags & NODE_WRITE_FAILED)) {
            add_index(writer);
            stored &= write_pending(writer, HEAD_FILE, why);
        }
        stored &= close_files(writer, why);
        fill_in_recorded(writer, totals);
        totals->index_offset = writer->index_offset;
    }
    totals->flags |= writer->flags;
    block.count = 0;
    totals_encode(totals, &block);
    if (!file_replace(writer->totals_path, block.items, block.count))
        stored = fail(why, "cannot write %s: %m", writer->totals_path);
    ARRAY_FREE(block);
    return stored;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    close_files(writer, NULL);
    for (int which = 0; which < NODE_FILES; which++) {
        free(writer->files[which].path);
        ARRAY_FREE(writer->files[which].pending);
        map_free(&writer->files[which].recorded);
    }
    free(writer->totals_path);
    ARRAY_FREE(writer->unindexed);
    map_free(&writer->positions);
    overview_free(&writer->overview);
    free(writer);
}

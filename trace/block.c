#include "trace/block.h"

#include "common/files.h"
#include "common/memory.h"

#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(sizeof(struct block_header) == 56, "the header is stored as it lies in memory");

const char *const node_file_suffixes[NODE_FILES] = {TRACE_SUFFIX, ".tail0", ".tail1"};

static uint32_t checksum(const void *data, size_t size)
{
    return (uint32_t)XXH64(data, size, 0);
}

static uint32_t header_checksum(const struct block_header *header)
{
    return checksum(header, offsetof(struct block_header, header_checksum));
}

static uint64_t file_size(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

size_t block_begin(struct buffer *out)
{
    buffer_room(out, sizeof(struct block_header));
    out->count += sizeof(struct block_header);
    return out->count - sizeof(struct block_header);
}

void block_end(struct buffer *out, size_t position, struct block_header header)
{
    header.magic = BLOCK_MAGIC;
    header.version = FORMAT_VERSION;
    header.size = (uint32_t)(out->count - position - sizeof header);
    header.checksum = checksum(out->items + position + sizeof header, header.size);
    header.header_checksum = header_checksum(&header);
    memcpy(out->items + position, &header, sizeof header);
}

void block_append(struct buffer *out, struct block_header header, const void *data, size_t size)
{
    size_t position = block_begin(out);
    buffer_pack(out, data, size, PACK_REPEATS);
    block_end(out, position, header);
}

bool block_header_read(struct block_header *header, const void *bytes)
{
    memmove(header, bytes, sizeof *header);
    return header->magic == BLOCK_MAGIC && header->header_checksum == header_checksum(header) &&
           header->size <= BLOCK_SIZE_LIMIT && header->overview_size <= header->size;
}

bool block_content_is_sound(const struct block_header *header, const void *content)
{
    return header->checksum == checksum(content, header->size);
}

bool block_read(int fd, uint64_t offset, struct block_header *header, struct buffer *block)
{
    block->count = 0;
    if (!read_all_at(fd, header, sizeof *header, (off_t)offset) ||
        !block_header_read(header, header) ||
        offset + sizeof *header + header->size > file_size(fd))
        return false;
    buffer_put(block, header, sizeof *header);
    uint8_t *content = buffer_room(block, header->size);
    block->count += header->size;
    return read_all_at(fd, content, header->size, (off_t)(offset + sizeof *header)) &&
           block_content_is_sound(header, content);
}

bool block_unpack(const struct buffer *block, struct buffer *content)
{
    return buffer_unpack(content, block->items + sizeof(struct block_header),
                         block->count - sizeof(struct block_header), BLOCK_SIZE_LIMIT);
}

/* The offset of the first sound header from `offset` on, or else `size`. */
static uint64_t find_header(int fd, uint64_t offset, uint64_t size)
{
    struct block_header header;
    uint8_t window[16384];
    while (offset + sizeof header <= size) {
        size_t length = MIN(sizeof window, size - offset);
        if (!read_all_at(fd, window, length, (off_t)offset))
            break;
        size_t starts = length - sizeof header + 1;
        for (size_t i = 0; i < starts; i++)
            if (window[i] == (uint8_t)BLOCK_MAGIC && block_header_read(&header, window + i))
                return offset + i;
        offset += starts;
    }
    return size;
}

void blocks_scan(int fd, struct block_list *list)
{
    struct buffer block = {0};
    uint64_t size = file_size(fd);
    for (uint64_t offset = 0; offset < size;) {
        struct block_header header;
        if (!block_read(fd, offset, &header, &block)) {
            list->damaged++;
            offset = find_header(fd, offset + 1, size);
            continue;
        }
        if (header.version > FORMAT_VERSION)
            list->newer = true;
        else if (header.type != BLOCK_INDEX)
            *ARRAY_ADD(*list) = (struct index_entry){header, offset};
        offset += block.count;
        list->sound_end = offset;
    }
    ARRAY_FREE(block);
}

void index_append(struct buffer *out, const struct block_list *list, uint64_t previous_offset)
{
    struct block_header header = {.type = BLOCK_INDEX, .first = previous_offset};
    block_append(out, header, list->items, list->count * sizeof *list->items);
}

static int by_offset(const void *a, const void *b)
{
    return COMPARE(((const struct index_entry *)a)->offset,
                   ((const struct index_entry *)b)->offset);
}

bool index_read(int fd, uint64_t last_offset, struct block_list *list)
{
    struct buffer block = {0};
    struct buffer content = {0};
    struct block_header header;
    bool sound = last_offset != 0;
    for (uint64_t offset = last_offset; sound && offset; offset = header.first) {
        sound = block_read(fd, offset, &header, &block) && header.type == BLOCK_INDEX &&
                header.first < offset && block_unpack(&block, &content) &&
                (offset != last_offset || offset + block.count == file_size(fd));
        for (size_t i = 0; sound && i < content.count / sizeof *list->items; i++) {
            struct index_entry *entry = ARRAY_ADD(*list);
            memcpy(entry, content.items + i * sizeof *entry, sizeof *entry);
            sound = block_header_read(&entry->header, &entry->header) && entry->offset < offset;
        }
    }
    if (sound) {
        ARRAY_SORT(*list, by_offset);
        list->sound_end = file_size(fd);
    } else {
        list->count = 0;
    }
    ARRAY_FREE(block);
    ARRAY_FREE(content);
    return sound;
}

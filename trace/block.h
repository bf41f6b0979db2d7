/* The blocks that every file of a trace is made of. docs/format.md is the specification. */
#pragma once

#include "trace/buffer.h"

#define TRACE_SUFFIX ".trace"
#define TOTALS_SUFFIX ".totals"

enum {
    FORMAT_VERSION = 1,
    BLOCK_MAGIC = 0x43415449, /* "ITAC" */
    BLOCK_SIZE_LIMIT = 1 << 30,
    BLOCK_EVENTS = 32768,
    SLICE_EVENTS = 512,
};

enum block_type { BLOCK_EVENT_DATA = 1, BLOCK_COMMS, BLOCK_TOTALS, BLOCK_INDEX, BLOCK_EXTRA };

/* What an extra block holds. Stored in traces: append only. */
enum extra_subject {
    EXTRA_SAMPLES = 1,
    EXTRA_THREADS,
    EXTRA_COUNTERS,
    EXTRA_LOCKS,
    EXTRA_CHECKS,
    EXTRA_PAUSES
};

#define OWNER_NODE UINT32_MAX

struct block_header {
    uint32_t magic;
    uint8_t version, type;
    uint16_t subject;
    uint32_t owner;      /* the stream of events, or the process of other things */
    uint32_t size;       /* of what follows the header */
    uint64_t begin, end; /* of the events, in units */
    uint64_t first;      /* how much the owner had produced before: records, or else bytes */
    uint32_t count;      /* how much of that the block holds */
    uint32_t overview_size;
    uint32_t checksum, header_checksum;
};

/* A node's file, and the two that take turns at holding the last stretch of a long run. */
enum { HEAD_FILE, NODE_FILES = 3 };
extern const char *const node_file_suffixes[NODE_FILES];

/* Leaves room for a header, and returns its position for block_end. */
size_t block_begin(struct buffer *out);

/* Completes the header for what was appended since. */
void block_end(struct buffer *out, size_t position, struct block_header header);

/* A whole block whose content is one frame. */
void block_append(struct buffer *out, struct block_header header, const void *data, size_t size);

/* Whether these bytes are an undamaged header, of any version. */
bool block_header_read(struct block_header *header, const void *bytes);

bool block_content_is_sound(const struct block_header *header, const void *content);

/* Reads and checks the block at `offset`; `block` gets all of it, header included. */
bool block_read(int fd, uint64_t offset, struct block_header *header, struct buffer *block);

/* Undoes block_append for a block that block_read gave. */
bool block_unpack(const struct buffer *block, struct buffer *content);

struct index_entry {
    struct block_header header;
    uint64_t offset;
};

struct block_list {
    struct index_entry *items;
    size_t count, capacity;
    uint32_t damaged;   /* stretches that were skipped */
    uint64_t sound_end; /* where the last whole block ends */
    bool newer;         /* it has blocks of a later version */
};

/* Lists a file's sound blocks by reading all of it. After damage it finds the next header. */
void blocks_scan(int fd, struct block_list *list);

/* Appends an index block, which lists blocks and points back to the index block before. */
void index_append(struct buffer *out, const struct block_list *list, uint64_t previous_offset);

/* Lists the blocks from a chain of index blocks, if it is sound and the file ends with it. */
bool index_read(int fd, uint64_t last_offset, struct block_list *list);

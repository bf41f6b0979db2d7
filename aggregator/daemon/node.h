/* The aggregator: one process for each node of a run. Its threads:
 *
 *   main.c     answers ranks and the host, and keeps the end within its deadline
 *   drain.c    empties the rings into blocks, and takes the totals; never touches a file
 *   output.c   writes them, and may stall with the file system for as long as that likes
 *   watch.c    one for each traced process, asleep until it dies */
#pragma once

#include "aggregator/arena_setup.h"
#include "aggregator/run_folder.h"
#include "trace/block.h"

struct stream {
    uint32_t chunk, capacity;
    struct stream_chunk *shared;
    uint64_t tail;
    uint64_t flushed; /* the tail when its encoder was last emptied */
    struct encoder *encoder;
};

struct message_ring {
    uint16_t subject;
    struct message_chunk *shared;
    uint64_t tail;
};

struct traced_process {
    uint32_t chunk; /* the owner of its blocks */
    struct process_chunk *shared;
    pid_t pid; /* as we see it; 0 if it is in another namespace */
    ARRAY(struct stream) streams;
    ARRAY(struct message_ring) message_rings;
    _Atomic bool dead;
    bool retired;        /* dead, and all of it has been drained */
    int64_t retired_ns;  /* 0 once its rings' memory is given back */
    uint64_t others_cpu; /* see hang_watch.c */
    bool others_busy;
};

struct node {
    int arena;
    struct arena_header *header;
    struct arena_notes *notes;
    struct settings settings;
    struct run_names names;
    char host[HOST_NAME_MAX + 1];
    char prefix[PATH_MAX];
    int index, count; /* among the step's nodes; a count of 0 if unknown */
    bool quiet_if_unused;
    bool hosted, resumed;
    uint32_t ticks_per_unit;
    uint32_t chunk_limit;
    /* The drain thread alone changes these. Others may read the first `process_count`. */
    struct traced_process *processes[CHUNK_LIMIT];
    _Atomic size_t process_count;
};

extern struct node node;

uint64_t node_ticks(void);

/* enum node_flag; they outlast this aggregator. */
void node_raise_flag(uint32_t flag);

/* Further work that lives in the aggregator, such as sampling. Every function is optional, and
 * runs on the drain thread. Blocks that it appends to `out` go into the node's file:
 * block_append with BLOCK_EXTRA, a subject, and as owner a process's chunk or OWNER_NODE. */
struct aggregator_part {
    void (*start)(bool hosted);
    void (*chunk_found)(const struct traced_process *owner, uint32_t chunk, uint32_t subject);
    void (*process_started)(const struct traced_process *process);
    void (*process_ended)(const struct traced_process *process, struct buffer *out);
    void (*tick)(struct buffer *out); /* about once a second */
    void (*finish)(struct buffer *out);
    struct aggregator_part *next;
};

extern struct aggregator_part *aggregator_parts;

#define AGGREGATOR_PART(name, ...)                                                                 \
    __attribute__((constructor)) static void register_part_##name(void)                            \
    {                                                                                              \
        static struct aggregator_part part = {__VA_ARGS__};                                        \
        part.next = aggregator_parts;                                                              \
        aggregator_parts = &part;                                                                  \
    }

#define EACH_PART(function, ...)                                                                   \
    for (const struct aggregator_part *part = aggregator_parts; part; part = part->next)           \
        if (part->function)                                                                        \
    part->function(__VA_ARGS__)

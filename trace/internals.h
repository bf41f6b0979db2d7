/* What the reader's files share and its users need not see. */
#pragma once

#include "common/map.h"
#include "trace/block.h"
#include "trace/reader.h"

/* From `ticks` until the next segment, the node's clock is one straight line. */
struct clock_segment {
    uint64_t ticks;
    int64_t ns;
    double ns_per_tick;
};

struct located_block {
    struct index_entry entry;
    uint8_t file;
};

struct node_internals {
    struct buffer totals; /* the block as it was read, since a running job replaces the file */
    uint32_t ticks_per_unit;
    uint64_t index_offset;
    double ns_per_tick;
    struct clock_segment uncorrected;
    ARRAY(struct clock_segment) clock; /* one or more; the first also reaches back */
    struct map processes, streams;     /* from the node's ids to the trace's indices, plus one */
    ARRAY(struct located_block) extras, comm_blocks;
    bool recounted;
};

/* A process's own communicator. */
struct comm_view {
    uint32_t comm;
    uint32_t peer_count;
    const int32_t *peers; /* the group that its ranks address */
    uint8_t side;
};

struct process_internals {
    ARRAY(struct comm_view) comms;
};

struct stream_internals {
    uint32_t *sites; /* from its own numbers */
    uint32_t site_count;
    uint64_t *recorded; /* by its own sites, if the node was recounted */
};

struct trace_internals {
    ARRAY(struct node_internals) nodes;
    struct process_internals *processes;
    struct stream_internals *streams;
    ARRAY(char *) strings;
    struct map strings_by_hash, sites_by_hash, modules_by_hash;
    bool indexed;
};

/* A copy that lasts as long as the trace. */
const char *trace_keep_text(struct trace *trace, const char *text);

/* -1 if the node has no such file. */
int trace_open_file(const struct trace *trace, const char *node_name, int which);

/* Unpacks a node's blocks of communicators or extras, each owner's in order. */
void trace_visit_blocks(const struct trace *trace, uint32_t node, enum block_type type,
                        uint16_t subject,
                        void (*visit)(const struct trace_extra *extra, void *context),
                        void *context);

/* Fills in the trace's comms and each process's view of them. */
void trace_join_comms(struct trace *trace);

/* Makes all times count from the first process's start. */
void trace_start_clocks(struct trace *trace);

const struct clock_segment *clock_segment_at(const struct node_internals *node, uint64_t ticks);

/* Clamped, since ticks may be garbage. */
static inline int64_t scaled_ns(double ticks, double ns_per_tick)
{
    double ns = ticks * ns_per_tick;
    return (int64_t)MAX(MIN(ns, 1e18), -1e18);
}

static inline int64_t segment_time(const struct clock_segment *segment, uint64_t ticks)
{
    return segment->ns + scaled_ns((double)(int64_t)(ticks - segment->ticks), segment->ns_per_tick);
}

static inline uint32_t own_site(const struct stream_internals *stream, uint32_t site)
{
    return site < stream->site_count ? stream->sites[site] : 0;
}

/* Translates a communicator and a rank of it, as `process` gave them, to the trace's indices. */
static inline void translate_peer(const struct process_internals *own, uint32_t process,
                                  uint32_t *comm, int32_t *peer)
{
    const struct comm_view *view = &own->comms.items[*comm < own->comms.count ? *comm : 0];
    if (!*comm)
        *peer = 0;
    else if (LIKELY((uint32_t)*peer < view->peer_count))
        *peer = view->peers[*peer];
    else if (*peer == PEER_SELF)
        *peer = (int32_t)process;
    else if (*peer != PEER_ANY && *peer != PEER_NONE)
        *peer = PEER_UNKNOWN;
    *comm = view->comm;
}

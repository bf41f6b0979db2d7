/* The part of an event block that sums it up, as stored: in units, with the stream's own sites. */
#pragma once

#include "common/memory.h"
#include "trace/block.h"

enum { OPEN_SITES_LIMIT = 4096 };

struct stored_slice {
    uint64_t end, busy;
    uint64_t longest; /* not stored */
    uint32_t longest_site;
};

struct stored_site {
    uint32_t site;
    uint64_t calls, units;
};

struct stored_overview {
    ARRAY(uint32_t) open_sites;
    ARRAY(struct stored_slice) slices;
    ARRAY(struct stored_site) sites;
    struct buffer unpacked;
};

void overview_encode(struct stored_overview *overview, uint64_t begin, struct buffer *out);

/* `content` is what follows the header; only its overview need be there. */
bool overview_decode(struct stored_overview *overview, const struct block_header *header,
                     const void *content);

/* Reads only as much of the block as it needs, into `scratch`. */
bool overview_read(struct stored_overview *overview, int fd, uint64_t offset,
                   struct buffer *scratch);

void overview_free(struct stored_overview *overview);

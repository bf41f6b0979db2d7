/* An excerpt's totals by stream and site. For a whole run they are the trace's own, so they cover
 * calls that were filtered or lost, and runs with no events. */
#pragma once

#include "summarizer/convert/excerpt.h"

/* Site 0 has the time of a process's first thread outside all calls and regions. */
struct profile_row {
    uint32_t stream, site;
    uint64_t calls, bytes;
    int64_t self_ns, total_ns;
};

struct profile {
    struct profile_row *items; /* by stream */
    size_t count, capacity;
};

struct profile profile_of(struct excerpt *excerpt);

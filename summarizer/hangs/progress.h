/* Whether the other end of an awaited message has done its part. A call that waits for several
 * messages does not say which of them have come. */
#pragma once

#include "common/map.h"
#include "trace/reader.h"

struct progress {
    const struct trace *trace;
    struct cursor *cursor;
    struct map counts; /* the highest number seen on each channel, at either end */
    struct map scanned;
};

bool progress_is_matched(struct progress *progress, int32_t process, const struct awaited *awaited);
void progress_free(struct progress *progress);

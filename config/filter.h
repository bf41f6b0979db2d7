/* What goes into the trace: which calls, ranks and times, and with how much of their stack. The
 * totals cover every call regardless. Needs only libc and never exits, so the collector and the
 * plugin can use it. A filter does not change once made, so threads may share it. */
#pragma once

#include "common/failure.h"
#include "trace/functions.h"

struct settings;
struct filter;

enum { FILTER_MAX_STACK = 15 }; /* of stack_skip, and of stack_depth */

struct filter_verdict {
    bool recorded;
    unsigned stack_skip;  /* callers to pass over... */
    unsigned stack_depth; /* ...and to keep, the call's own line included: at least 1 */
};

/* Counted from the end of MPI_Init. An open end is INT64_MAX. */
struct time_window {
    int64_t from_ns, to_ns;
};

/* Reads the filter, ranks, time windows and stack depth of `settings`, and the files that they
 * name. NULL, with the reason, if one of them is wrong. */
struct filter *filter_create(const struct settings *settings, struct failure *why);
void filter_destroy(struct filter *filter);

/* `region_name` is "Class:name" or "name" for FUNCTION_REGION and FUNCTION_COUNTER, and NULL for
 * MPI functions and regions with no name. MPI_Init and its like are always recorded. This matches
 * patterns, so ask once for each site. */
struct filter_verdict filter_decide(const struct filter *filter, enum function_id function,
                                    const char *region_name);

/* Whether any rule tells one region from another by name. If not, names need not be looked up. */
bool filter_names_regions(const struct filter *filter);

/* Ranks that are not kept still have totals. */
bool filter_keeps_rank(const struct filter *filter, int rank, int size);

/* Whether the rank is kept but starts paused, until VT_traceon or MPI_Pcontrol(1). */
bool filter_starts_paused(const struct filter *filter, int rank, int size);

/* Calls shorter than this are left out. 0 for no limit. */
int64_t filter_least_ns(const struct filter *filter);

/* Sorted and apart from each other. A count of 0 means the whole run. */
const struct time_window *filter_windows(const struct filter *filter, size_t *count);

/* What the user should hear once a run, as lines that each end in a newline, or "": patterns that
 * match nothing, and ITAC directives that have no effect. */
const char *filter_notices(const struct filter *filter);

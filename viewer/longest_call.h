/* A case to show for a finding that names a line but no moment. */
#pragma once

#include "summarizer/report/report.h"

struct moment {
    uint32_t stream;
    int64_t begin, end;
};

/* The longest MPI call that the finding's ranks made at its first place, from among the blocks that
 * spent most time there. False if there is none. */
bool find_longest_call(const struct report *report, const struct finding *finding,
                       struct moment *longest);

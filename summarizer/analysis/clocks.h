/* Puts all nodes on the first node's clock. */
#pragma once

#include "summarizer/analysis/analysis.h"

/* Loads the index and corrects the trace's times: from the stored analysis, unless there is none
 * or `recompute` is set, and else from a bounded sample of messages and collectives. Call it
 * before making cursors. A second call starts afresh. */
struct clock_summary clocks_align(struct trace *trace, bool recompute);

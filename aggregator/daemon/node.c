#include "aggregator/daemon/node.h"

#include "trace/ticks.h"

struct node node;
struct aggregator_part *aggregator_parts;

uint64_t node_ticks(void)
{
    return ticks_read(node.notes->ticks_per_second);
}

void node_raise_flag(uint32_t flag)
{
    __atomic_fetch_or(&node.notes->flags, flag, __ATOMIC_RELAXED);
}

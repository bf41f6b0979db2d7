/* Copies the node's totals out of the shared memory. */
#pragma once

#include "aggregator/daemon/node.h"

/* The caller frees it with totals_free and free. */
struct node_totals *snapshot_take(bool final);

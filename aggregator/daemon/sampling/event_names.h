/* The events that can be counted by name. */
#pragma once

#include "common/basics.h"

struct named_event {
    uint32_t type; /* as for perf_event_open */
    uint64_t config;
    bool in_kernel; /* it only ever happens there */
};

/* perf's generic names, PAPI's presets for the same events, or rHEX for a raw one; in any case. */
bool event_named(const char *name, struct named_event *event);

/* Making an arena, and the part of it that ranks never map. */
#pragma once

#include "common/failure.h"
#include "trace/arena.h"
#include "trace/totals.h"

#include <limits.h>

#define ARENA_NAME "itac-rings"

enum { TASK_SLOTS = 16384, WHOLE_COMMAND_SLOT = TASK_SLOTS, NOTES_OFFSET = CHUNK_SIZE / 2 };

struct task_ending {
    int32_t task, status;
    int64_t monotonic_ns; /* 0 for an empty slot */
};

/* What an aggregator leaves for one that must take over, and what its host tells it. */
struct arena_notes {
    uint64_t ticks_per_second;
    struct clock_anchor first_anchor;
    char run_id[RUN_ID_SIZE];
    pid_t process_group;
    uint32_t flags;
    bool elected; /* it has been through the election... */
    bool is_last; /* ...with this result */
    char folder[PATH_MAX], node_name[NAME_MAX];
    char warnings[8192];
    struct process_exit exits[CHUNK_LIMIT];
    struct task_ending tasks[TASK_SLOTS + 1];
};

_Static_assert(sizeof(struct arena_header) <= NOTES_OFFSET &&
                   sizeof(struct arena_notes) <= CHUNK_SIZE - NOTES_OFFSET,
               "both fit chunk 0");

/* A sealed memfd, close-on-exec; or -1. Nothing is read from it, so root may call this. */
int arena_create(struct failure *why);

/* Names the run, and says whether somebody other than the ranks waits for the report. */
bool arena_assign(int arena, const char *run_id, bool hosted);

struct clock_anchor clock_anchor_take(bool use_counter);

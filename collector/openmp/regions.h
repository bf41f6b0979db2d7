/* libVTomp.so: times OpenMP's outermost parallel regions and its critical sections, whichever
 * runtime tells of them. A thread works from its start in a region until it reaches a barrier. */
#pragma once

#include "collector/waits.h"

struct region {
    const void *code;
    uint64_t begin;
    _Atomic uint64_t work;
    _Atomic uint32_t threads;
    _Atomic bool has_tasks;
};

/* LLVM's runtime has GCC's entry points too. Only the first to be used may report. */
enum reporter { REPORTER_NONE, REPORTER_GOMP, REPORTER_OMPT };
bool reporter_claim(enum reporter reporter);

/* On the thread that meets the construct. False for one that is nested, or not being recorded. */
bool region_begin(struct region *region, const void *code);
void region_end(struct region *region);

/* On each thread of a team; `region` is NULL if region_begin refused it. A region may be gone as
 * soon as all its threads are at its last barrier, so neither work_resume nor team_leave uses it.
 */
void team_join(struct region *region);
void work_pause(void);
void work_resume(void);
void team_leave(void);
void note_task(void);

void critical_ask(const void *lock, const void *caller);
void critical_enter(const void *lock, const void *caller);
void critical_leave(const void *lock);

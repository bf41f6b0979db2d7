/* ITAC's API in C. A definition is what starts recording in a program without MPI. */
#include "collector/vt/api.h"

#include "collector/recorder.h"
#include "collector/vt/definitions.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COMMENT_SIZE = 256 };

static __thread int next_location __attribute__((tls_model("initial-exec")));
static __thread int thread_number = -1;

int VT_initialize(int *argc, char ***argv) // NOLINT(readability-non-const-parameter)
{
    (void)argc, (void)argv;
    VT_timestart();
    recorder_start();
    return VT_OK;
}

/* Programs call this in mid-run too, and what follows is worth having. */
int VT_finalize(void)
{
    return VT_OK;
}

static int define(enum definition_kind kind, const char *name, int class_handle, int detail,
                  int *handle)
{
    const struct definition *class = definition_find(DEFINED_CLASS, class_handle);
    if (!name || !handle)
        return VT_ERR_BADARG;
    VT_initialize(NULL, NULL);
    *handle = definition_add(kind, class ? class->name : NULL, name, detail);
    return *handle ? VT_OK : VT_ERR_NOMEMORY;
}

int VT_classdef(const char *name, int *class_handle)
{
    return define(DEFINED_CLASS, name, VT_NOCLASS, 0, class_handle);
}

int VT_funcdef(const char *name, int class_handle, int *region)
{
    return define(DEFINED_REGION, name, class_handle, 0, region);
}

int VT_symdef(int region, const char *name, const char *activity)
{
    if (!name)
        return VT_ERR_BADARG;
    VT_initialize(NULL, NULL);
    return definition_add_chosen(region, activity, name) ? VT_OK : VT_ERR_NOMEMORY;
}

int VT_scldef(const char *file, int line, int *location)
{
    return define(DEFINED_LOCATION, file, VT_NOCLASS, line, location);
}

int VT_countdef(const char *name, int class_handle, int genre, int target, const void *bounds,
                const char *unit, int *counter)
{
    (void)target, (void)bounds, (void)unit;
    return define(DEFINED_COUNTER, name, class_handle, genre & VT_COUNT_DATA, counter);
}

static uintptr_t key_of(uint64_t where, int handle)
{
    return hash_mix(where, (uint32_t)handle) | 1;
}

/* An undefined region is entered all the same, so that its VT_end does not end another. */
__attribute__((noinline)) static int enter_new(uintptr_t key, int region, int location,
                                               const void *caller)
{
    const struct definition *definition = definition_find(DEFINED_REGION, region);
    const struct definition *source = definition_find(DEFINED_LOCATION, location);
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "undefined region %d", region);
    recorder_enter(&(struct place){.key = key,
                                   .name = definition ? definition->name : unnamed,
                                   .file = source ? source->name : NULL,
                                   .line = source ? (uint32_t)source->detail : 0,
                                   .address = caller});
    return definition ? VT_OK : VT_ERR_BADSYMBOLID;
}

int vt_enter(int region, int location, const void *caller)
{
    if (UNLIKELY(next_location)) {
        location = location ?: next_location;
        next_location = VT_NOSCL;
    }
    uintptr_t key = key_of(location ? (uint32_t)location : (uintptr_t)caller, region);
    return LIKELY(recorder_enter_known(key)) ? VT_OK : enter_new(key, region, location, caller);
}

int VT_begin(int region)
{
    return vt_enter(region, VT_NOSCL, CALLER);
}

int VT_enter(int region, int location)
{
    return vt_enter(region, location, CALLER);
}

int VT_beginl(int region, int location)
{
    return vt_enter(region, location, CALLER);
}

int VT_leave(int location)
{
    (void)location;
    next_location = VT_NOSCL;
    recorder_leave(0);
    return VT_OK;
}

int VT_end(int region)
{
    (void)region;
    return VT_leave(VT_NOSCL);
}

int VT_endl(int region, int location)
{
    (void)region;
    return VT_leave(location);
}

int VT_thisloc(int location)
{
    next_location = location;
    return VT_OK;
}

static double counter_value(int genre, const void *bytes)
{
    union {
        double real;
        int64_t whole;
        uint32_t words[2];
    } value;
    memcpy(&value, bytes, sizeof value);
    if (genre == VT_COUNT_INTEGER)
        return (double)(int64_t)((uint64_t)value.words[0] << 32 | value.words[1]);
    return genre == VT_COUNT_FLOAT ? value.real : (double)value.whole;
}

int vt_count(int count, const int *counters, const void *values, const void *caller)
{
    int result = VT_OK;
    for (int i = 0; i < count; i++) {
        const struct definition *counter = definition_find(DEFINED_COUNTER, counters[i]);
        if (!counter) {
            result = VT_ERR_BADARG;
            continue;
        }
        struct place place = {key_of(0, counters[i]), counter->name, .address = caller};
        recorder_count(&place, counter_value(counter->detail, (const int64_t *)values + i));
    }
    return result;
}

int VT_countval(int count, int *counters, void *values)
{
    return vt_count(count, counters, values, CALLER);
}

int vt_comment(const char *text, const void *caller)
{
    if (!text)
        return VT_ERR_BADARG;
    char name[COMMENT_SIZE];
    snprintf(name, sizeof name, "Comment:%s", text);
    struct place place = {hash_text((uintptr_t)caller, name) | 1, name, .address = caller};
    recorder_start();
    recorder_enter(&place);
    recorder_leave(place.key);
    return VT_OK;
}

int VT_log_comment(const char *text)
{
    return vt_comment(text, CALLER);
}

void VT_traceoff(void)
{
    recorder_pause(true);
}

void VT_traceon(void)
{
    recorder_pause(false);
}

int VT_tracestate(int *state)
{
    *state = !recorder_start() ? 2 : recorder_is_paused();
    return VT_OK;
}

int VT_getrank(int *rank)
{
    int known = recorder_rank();
    *rank = MAX(known, 0);
    return VT_OK;
}

int VT_registerthread(int thread)
{
    if (thread >= 0)
        thread_number = thread;
    return VT_OK;
}

int VT_registernamed(const char *name, int thread)
{
    (void)name;
    return VT_registerthread(thread);
}

int VT_getthrank(int *thread)
{
    static _Atomic int others;
    if (thread_number < 0)
        thread_number = syscall(SYS_gettid) == getpid() ? 0 : ++others;
    *thread = thread_number;
    return VT_OK;
}

double VT_timestamp(void)
{
    return (double)clock_ns(CLOCK_MONOTONIC) / NS_PER_SECOND;
}

double VT_timestart(void)
{
    static _Atomic double start;
    if (start == 0)
        atomic_compare_exchange_strong(&start, &(double){0}, VT_timestamp());
    return start;
}

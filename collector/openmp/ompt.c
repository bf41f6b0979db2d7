/* LLVM's and Intel's runtimes, through OpenMP 5's tool interface. GCC ships no omp-tools.h, so the
 * few numbers that the standard fixes are spelled out here. */
#include "collector/openmp/regions.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { ON_PARALLEL_BEGIN = 3, ON_PARALLEL_END, ON_TASK_CREATE, ON_IMPLICIT_TASK = 7 };
enum { ON_SYNC_WAIT = 16, ON_MUTEX_RELEASED, ON_MUTEX_ACQUIRE = 26, ON_MUTEX_ACQUIRED };
enum { SCOPE_BEGIN = 1, TASK_INITIAL = 1, TASK_EXPLICIT = 4, MUTEX_CRITICAL = 5 };
enum { SYNC_TASKWAIT = 5, SYNC_TASKGROUP, SYNC_REDUCTION };

typedef void (*any_function)(void);

struct tool {
    int (*initialize)(any_function (*look_up)(const char *name), int device, void **data);
    void (*finalize)(void **data);
    void *data;
};

EXPORTED struct tool *ompt_start_tool(unsigned version, const char *runtime);

static __thread struct region outermost;

static void parallel_begin(void **task, const void *frame, void **parallel, unsigned threads,
                           int flags, const char *caller)
{
    (void)task, (void)frame, (void)threads, (void)flags;
    *parallel = caller && region_begin(&outermost, caller - 1) ? &outermost : NULL;
}

static void parallel_end(void **parallel, void **task, int flags, const void *caller)
{
    (void)task, (void)flags, (void)caller;
    if (*parallel == &outermost)
        region_end(&outermost);
}

static void implicit_task(int scope, void **parallel, void **task, unsigned threads, unsigned index,
                          int flags)
{
    (void)task, (void)index;
    static __thread bool is_alone; /* a team of one has no barrier */
    if (flags & TASK_INITIAL)
        return;
    if (scope == SCOPE_BEGIN) {
        if (*parallel)
            is_alone = threads == 1;
        team_join(*parallel);
        return;
    }
    if (is_alone)
        work_pause();
    team_leave();
}

static void sync_wait(int kind, int scope, void **parallel, void **task, const void *caller)
{
    (void)parallel, (void)task, (void)caller;
    if (kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP || kind == SYNC_REDUCTION)
        return;
    if (scope == SCOPE_BEGIN)
        work_pause();
    else
        work_resume();
}

static void task_create(void **parent, const void *frame, void **task, int flags, int dependent,
                        const void *caller)
{
    (void)parent, (void)frame, (void)task, (void)dependent, (void)caller;
    if (flags & TASK_EXPLICIT)
        note_task();
}

static void mutex_acquire(int kind, unsigned hint, unsigned method, const void *lock,
                          const void *caller)
{
    (void)hint, (void)method;
    if (kind == MUTEX_CRITICAL)
        critical_ask(lock, caller);
}

static void mutex_acquired(int kind, const void *lock, const void *caller)
{
    if (kind == MUTEX_CRITICAL)
        critical_enter(lock, caller);
}

static void mutex_released(int kind, const void *lock, const void *caller)
{
    (void)caller;
    if (kind == MUTEX_CRITICAL)
        critical_leave(lock);
}

static int initialize(any_function (*look_up)(const char *name), int device, void **data)
{
    (void)device, (void)data;
    int (*set)(int, any_function) = (int (*)(int, any_function))look_up("ompt_set_callback");
    if (!set)
        return 0;
    set(ON_PARALLEL_BEGIN, (any_function)parallel_begin);
    set(ON_PARALLEL_END, (any_function)parallel_end);
    set(ON_IMPLICIT_TASK, (any_function)implicit_task);
    set(ON_SYNC_WAIT, (any_function)sync_wait);
    set(ON_TASK_CREATE, (any_function)task_create);
    set(ON_MUTEX_ACQUIRE, (any_function)mutex_acquire);
    set(ON_MUTEX_ACQUIRED, (any_function)mutex_acquired);
    set(ON_MUTEX_RELEASED, (any_function)mutex_released);
    return 1;
}

static void finalize(void **data)
{
    (void)data;
}

/* A runtime takes one tool, and the user's own comes first. */
struct tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct tool ours = {initialize, finalize, NULL};
    __typeof__(ompt_start_tool) *next = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct tool *other = next ? next(version, runtime) : NULL;
    if (other || *(getenv("OMP_TOOL_LIBRARIES") ?: ""))
        return other;
    return reporter_claim(REPORTER_OMPT) ? &ours : NULL;
}

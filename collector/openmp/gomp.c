/* GCC's libgomp has no tool interface, so the calls that GCC makes into it are wrapped. */
#include "collector/openmp/regions.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

#define CALLER __builtin_return_address(0)

/* Their arguments after the function and its data are integers and pointers, which are passed on
 * unread. No form has more than are listed here. */
#define WORDS long a, long b, long c, long d, long e, long f, long g, long h, long i
#define PASSED a, b, c, d, e, f, g, h, i

// clang-format off
#define REGIONS(X) \
    X(GOMP_parallel) X(GOMP_parallel_sections) X(GOMP_parallel_loop_static) \
    X(GOMP_parallel_loop_dynamic) X(GOMP_parallel_loop_guided) X(GOMP_parallel_loop_runtime) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) X(GOMP_parallel_loop_nonmonotonic_guided) \
    X(GOMP_parallel_loop_nonmonotonic_runtime) X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
#define BARRIERS(X) X(GOMP_barrier) X(GOMP_loop_end) X(GOMP_sections_end)
#define TASKS(X) X(GOMP_task) X(GOMP_taskloop) X(GOMP_taskloop_ull)
#define ALL(X) \
    REGIONS(X) BARRIERS(X) TASKS(X) X(GOMP_critical_start) X(GOMP_critical_end) \
    X(GOMP_critical_name_start) X(GOMP_critical_name_end)
// clang-format on

#define NUMBER(name) CALL_##name,
enum call { ALL(NUMBER) CALL_COUNT };

struct runtime {
    void *calls[CALL_COUNT];
};

typedef void body_function(void *);
typedef void launch_function(body_function *, void *, WORDS);

static struct runtime global; /* the one that the dynamic linker would have bound */
static __thread struct runtime *current;

static void learn(struct runtime *runtime, void *library)
{
#define LEARN(name) runtime->calls[CALL_##name] = dlsym(library, #name);
    ALL(LEARN)
    dlerror();
}

__attribute__((constructor)) static void learn_global(void)
{
    if (dlsym(RTLD_NEXT, "GOMP_barrier"))
        learn(&global, RTLD_NEXT);
    dlerror();
}

/* Of the library that holds `code`. Python's modules, for one, each bring a runtime of their own.
 */
static bool learn_private(struct runtime *runtime, const void *code)
{
    Dl_info object;
    void *library =
        dladdr(code, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *barrier = library ? dlsym(library, "GOMP_barrier") : NULL;
    bool found = barrier && dladdr(barrier, &object) && !strstr(object.dli_fname, "libVTomp");
    if (found)
        learn(runtime, library); /* it stays open, so that the answer stays true */
    else if (library)
        dlclose(library);
    return found;
}

/* After a tail call, the return address says nothing about the runtime. */
static int learn_any(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    const char *name = basename(object->dlpi_name);
    if (!strstr(name, "libgomp") && !strstr(name, "libomp") && !strstr(name, "libiomp"))
        return 0;
    *(const void **)found = object->dlpi_phdr;
    return 1;
}

static struct runtime *runtime_for(const void *code)
{
    enum { PAGE_BITS = 12, REMEMBERED = 64 };
    static struct remembered {
        _Atomic uintptr_t page;
        _Atomic bool claimed;
        struct runtime runtime;
    } pages[REMEMBERED];
    static __thread struct runtime unremembered;
    if (LIKELY(global.calls[CALL_GOMP_barrier]))
        return &global;
    uintptr_t page = (uintptr_t)code >> PAGE_BITS;
    struct remembered *slot = &pages[page % REMEMBERED];
    if (slot->page == page)
        return &slot->runtime;
    int saved_errno = errno;
    const void *any = NULL;
    if (dlsym(RTLD_NEXT, "GOMP_barrier"))
        learn(&unremembered, RTLD_NEXT);
    else if (!learn_private(&unremembered, code) && dl_iterate_phdr(learn_any, (void *)&any))
        learn_private(&unremembered, any);
    errno = saved_errno;
    if (atomic_exchange(&slot->claimed, true))
        return &unremembered;
    slot->runtime = unremembered;
    slot->page = page;
    return &slot->runtime;
}

#define NEXT(name, type) ((type)(current ?: runtime_for(CALLER))->calls[CALL_##name])

struct team {
    body_function *body;
    void *data;
    struct runtime runtime;
    struct region *region;
};

static void run_body(void *argument)
{
    struct team *team = argument;
    struct runtime *outer = current;
    current = &team->runtime;
    team_join(team->region);
    team->body(team->data);
    work_pause();
    team_leave();
    current = outer;
}

static void run_region(enum call call, body_function *body, void *data, WORDS)
{
    struct region region;
    struct team team = {body, data, *runtime_for(body), NULL};
    launch_function *launch = team.runtime.calls[call];
    if (!reporter_claim(REPORTER_GOMP)) {
        launch(body, data, PASSED);
        return;
    }
    team.region = region_begin(&region, body) ? &region : NULL;
    launch(run_body, &team, PASSED);
    if (team.region)
        region_end(&region);
}

#define WRAP_REGION(name)                                                                          \
    EXPORTED launch_function name;                                                                 \
    void name(body_function *body, void *data, WORDS)                                              \
    {                                                                                              \
        run_region(CALL_##name, body, data, PASSED);                                               \
    }
REGIONS(WRAP_REGION)

#define WRAP_BARRIER(name)                                                                         \
    EXPORTED void name(void);                                                                      \
    void name(void)                                                                                \
    {                                                                                              \
        work_pause();                                                                              \
        NEXT(name, void (*)(void))();                                                              \
        work_resume();                                                                             \
    }
BARRIERS(WRAP_BARRIER)

#define WRAP_TASK(name)                                                                            \
    EXPORTED launch_function name;                                                                 \
    void name(body_function *body, void *data, WORDS)                                              \
    {                                                                                              \
        note_task();                                                                               \
        ((launch_function *)(current ?: runtime_for(body))->calls[CALL_##name])(body, data,        \
                                                                                PASSED);           \
    }
TASKS(WRAP_TASK)

/* The forms without a name ignore the argument. */
static void enter_critical(void (*enter)(void *), void *lock, const void *caller)
{
    bool reports = reporter_claim(REPORTER_GOMP);
    if (reports)
        critical_ask(lock, caller);
    enter(lock);
    if (reports)
        critical_enter(lock, caller);
}

static void leave_critical(void (*leave)(void *), void *lock)
{
    leave(lock);
    if (reporter_claim(REPORTER_GOMP))
        critical_leave(lock);
}

EXPORTED void GOMP_critical_start(void), GOMP_critical_end(void);
EXPORTED void GOMP_critical_name_start(void *name), GOMP_critical_name_end(void *name);

static char unnamed;
static __thread struct runtime *entered; /* a section's end is often a tail call */

void GOMP_critical_start(void)
{
    entered = current ?: runtime_for(CALLER);
    enter_critical(entered->calls[CALL_GOMP_critical_start], &unnamed, CALLER);
}

void GOMP_critical_end(void)
{
    leave_critical(entered->calls[CALL_GOMP_critical_end], &unnamed);
}

void GOMP_critical_name_start(void *name)
{
    entered = current ?: runtime_for(CALLER);
    enter_critical(entered->calls[CALL_GOMP_critical_name_start], name, CALLER);
}

void GOMP_critical_name_end(void *name)
{
    leave_critical(entered->calls[CALL_GOMP_critical_name_end], name);
}

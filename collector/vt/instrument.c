/* The hooks that -finstrument-functions calls in every function. */
#include "collector/process.h"
#include "collector/recorder.h"
#include "collector/vt/function_names.h"

#include <dlfcn.h>
#include <errno.h>

typedef void hook(void *function, void *call_site);

/* Weak, so that a statically linked program can bring its own. */
EXPORTED __attribute__((weak)) hook __cyg_profile_func_enter, __cyg_profile_func_exit;

/* Another tool's, which ours would otherwise hide. */
static hook *next_enter, *next_exit;
static _Atomic bool started;

static void start(void)
{
    started = true;
    int saved_errno = errno;
    hook *enter = (hook *)dlsym(RTLD_NEXT, "__cyg_profile_func_enter");
    hook *leave = (hook *)dlsym(RTLD_NEXT, "__cyg_profile_func_exit");
    if (enter != leave) { /* libc has one empty function for both */
        next_exit = leave;
        next_enter = enter;
    }
    recorder_start();
    errno = saved_errno;
}

__attribute__((noinline)) static void enter_new(void *function)
{
    /* Finding the name allocates, and the program's own malloc may be instrumented. */
    static __thread bool naming;
    if (naming)
        return;
    char name[1024];
    int saved_errno = errno;
    naming = true;
    bool named = process.filter && filter_names_regions(process.filter) &&
                 function_name_at(function, name, sizeof name);
    naming = false;
    errno = saved_errno;
    recorder_enter(&(struct place){
        .key = (uintptr_t)function, .filter_name = named ? name : NULL, .address = function});
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
    if (UNLIKELY(!started))
        start();
    if (UNLIKELY(next_enter))
        next_enter(function, call_site);
    if (UNLIKELY(!recorder_enter_known((uintptr_t)function)))
        enter_new(function);
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    recorder_leave((uintptr_t)function);
    if (UNLIKELY(next_exit))
        next_exit(function, call_site);
}

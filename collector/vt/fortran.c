/* ITAC's API in Fortran, where strings are padded with blanks and their lengths come last. */
#include "collector/vt/api.h"

#include "common/basics.h"

#include <stdio.h>
#include <string.h>

/* Older compilers pass an int, in the register's or the stack slot's lower half. */
typedef int length;

struct text {
    char chars[1024];
};

static struct text trimmed(const char *padded, length size)
{
    struct text text;
    while (size > 0 && padded[size - 1] == ' ')
        size--;
    snprintf(text.chars, sizeof text.chars, "%.*s", MAX(size, 0), padded);
    return text;
}

#define TEXT(name) trimmed(name, name##_size).chars

#define FUNCTION(result, name, ...)                                                                \
    EXPORTED result name##_(__VA_ARGS__);                                                          \
    result name##_(__VA_ARGS__)

/* `parameters` name an `error`, which gets the result of `call`. */
#define ROUTINE(name, parameters, call)                                                            \
    EXPORTED void name##_ parameters;                                                              \
    void name##_ parameters                                                                        \
    {                                                                                              \
        *error = call;                                                                             \
    }

// clang-format off
ROUTINE(vtinit, (int *error), VT_initialize(NULL, NULL))
ROUTINE(vtfini, (int *error), VT_finalize())
ROUTINE(vtclassdef, (const char *name, int *class, int *error, length name_size),
        VT_classdef(TEXT(name), class))
ROUTINE(vtfuncdef, (const char *name, const int *class, int *region, int *error, length name_size),
        VT_funcdef(TEXT(name), *class, region))
ROUTINE(vtsymdef, (const int *region, const char *name, const char *activity, int *error,
                   length name_size, length activity_size),
        VT_symdef(*region, TEXT(name), TEXT(activity)))
ROUTINE(vtbegin, (const int *region, int *error), vt_enter(*region, VT_NOSCL, CALLER))
ROUTINE(vtend, (const int *region, int *error), VT_end(*region))
ROUTINE(vtenter, (const int *region, const int *location, int *error),
        vt_enter(*region, *location, CALLER))
ROUTINE(vtleave, (const int *location, int *error), VT_leave(*location))
ROUTINE(vtbeginl, (const int *region, const int *location, int *error),
        vt_enter(*region, *location, CALLER))
ROUTINE(vtendl, (const int *region, const int *location, int *error), VT_endl(*region, *location))
ROUTINE(vtscldef, (const char *file, const int *line, int *location, int *error, length file_size),
        VT_scldef(TEXT(file), *line, location))
ROUTINE(vtthisl, (const int *location, int *error), VT_thisloc(*location))
ROUTINE(vtcountdef, (const char *name, const int *class, const int *genre, const int *target,
                     const void *bounds, const char *unit, int *counter, int *error,
                     length name_size, length unit_size),
        VT_countdef(TEXT(name), *class, *genre, *target, bounds, TEXT(unit), counter))
ROUTINE(vtcountval, (const int *count, const int *counters, const void *values, int *error),
        vt_count(*count, counters, values, CALLER))
ROUTINE(vttracestate, (int *state, int *error), VT_tracestate(state))
ROUTINE(vtlogcomment, (const char *text, int *error, length text_size),
        vt_comment(TEXT(text), CALLER))
ROUTINE(vtgetrank, (int *rank, int *error), VT_getrank(rank))
ROUTINE(vtgetthrank, (int *thread, int *error), VT_getthrank(thread))
ROUTINE(vtregisterthread, (const int *thread, int *error), VT_registerthread(*thread))
ROUTINE(vtregisternamed, (const char *name, const int *thread, int *error, length name_size),
        VT_registernamed(TEXT(name), *thread))
ROUTINE(vtflush, (int *error), VT_flush())
ROUTINE(vtwakeup, (int *error), VT_wakeup())
ROUTINE(vtgetprocid, (const int *process, const int *thread, int *id, int *error),
        VT_getprocid(*process, *thread, id))
ROUTINE(vtgroupdef, (const char *name, const int *count, int *ids, int *group, int *error,
                     length name_size),
        VT_groupdef(TEXT(name), *count, ids, group))
ROUTINE(vtscopedef, (const char *name, const int *class, const int *location1,
                     const int *location2, int *scope, int *error, length name_size),
        VT_scopedef(TEXT(name), *class, *location1, *location2, scope))
ROUTINE(vtscopebegin, (const int *scope, const int *location, int *sequence, int *error),
        VT_scopebegin(*scope, *location, sequence))
ROUTINE(vtscopeend, (const int *scope, const int *sequence, const int *location, int *error),
        VT_scopeend(*scope, *sequence, *location))
ROUTINE(vtlogsendmsg, (const int *peer, const int *bytes, const int *tag, const int *comm,
                       const int *location, int *error),
        VT_log_sendmsg(*peer, *bytes, *tag, *comm, *location))
ROUTINE(vtlogrecvmsg, (const int *peer, const int *bytes, const int *tag, const int *comm,
                       const int *location, int *error),
        VT_log_recvmsg(*peer, *bytes, *tag, *comm, *location))

FUNCTION(void, vttraceoff, void) { VT_traceoff(); }
FUNCTION(void, vttraceon, void) { VT_traceon(); }
FUNCTION(double, vttimestamp, void) { return VT_timestamp(); }
FUNCTION(double, vttimestart, void) { return VT_timestart(); }
// clang-format on

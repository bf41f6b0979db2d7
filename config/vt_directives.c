/* Every directive of ITAC's collector, and what becomes of it. */
#include "config/table.h"
#include "config/vt_syntax.h"
#include "config/wording.h"

#define IGNORED(name)                                                                              \
    {                                                                                              \
        name, VT_ROLE_NONE, NULL                                                                   \
    }

// clang-format off
const struct vt_directive vt_directives[] = {
    {"LOGFILE-PREFIX", VT_ROLE_SETTING, "output-parent"},
    {"PROGNAME", VT_ROLE_SETTING, "stf-name"},
    {"LOGFILE-NAME", VT_ROLE_SETTING, "stf-name"},
    {"LOGFILE-FORMAT", VT_ROLE_SETTING, "stf-format"},
    {"FLUSH-PREFIX", VT_ROLE_SETTING, "flush-prefix"},
    {"PCTRACE", VT_ROLE_SETTING, "stack-depth"},
    {"TIME-WINDOWS", VT_ROLE_SETTING, "time-windows"},
    {"DEADLOCK-TIMEOUT", VT_ROLE_TIME, "deadlock-timeout"},
    {"DEADLOCK-WARNING", VT_ROLE_TIME, "deadlock-warning"},
    {"CHECK", VT_ROLE_MORE, "check"},
    {"CHECK-MAX-ERRORS", VT_ROLE_SETTING, "check-max-errors"},
    {"CHECK-MAX-REPORTS", VT_ROLE_SETTING, "check-max-reports"},
    {"CHECK-MAX-REQUESTS", VT_ROLE_SETTING, "check-max-requests"},
    {"CHECK-MAX-DATATYPES", VT_ROLE_SETTING, "check-max-datatypes"},
    {"CHECK-MAX-PENDING", VT_ROLE_SETTING, "check-max-pending"},
    {"ACTIVITY", VT_ROLE_ACTIVITY, NULL},
    {"STATE", VT_ROLE_STATE, NULL},
    {"SYMBOL", VT_ROLE_SYMBOL, NULL},
    {"COUNTER", VT_ROLE_COUNTER, NULL},
    {"PROCESS", VT_ROLE_PROCESS, NULL},
    {"START-PAUSED", VT_ROLE_START_PAUSED, NULL},
    {"STATISTICS", VT_ROLE_STATISTICS, NULL},
    {"COMPRESS-RAW-DATA", VT_ROLE_ALWAYS, NULL},
    {"DEMANGLE", VT_ROLE_ALWAYS, NULL},
    {"CHECK-TRACING", VT_ROLE_ALWAYS, NULL},
    IGNORED("ALTSTACK"), IGNORED("AUTOFLUSH"), IGNORED("CHECK-LEAK-REPORT-SIZE"),
    IGNORED("CHECK-SUPPRESSION-LIMIT"), IGNORED("CHECK-TIMEOUT"), IGNORED("CLUSTER"),
    IGNORED("CURRENT-DIR"), IGNORED("DETAILED-STATES"), IGNORED("ENTER-USERCODE"),
    IGNORED("ENVIRONMENT"), IGNORED("EXTENDED-VTF"), IGNORED("FLUSH-PID"), IGNORED("GROUP"),
    IGNORED("HANDLE-SIGNALS"), IGNORED("INTERNAL-MPI"), IGNORED("KEEP-RAW-EVENTS"),
    IGNORED("LOGFILE-RANK"), IGNORED("MEM-BLOCKSIZE"), IGNORED("MEM-FLUSHBLOCKS"),
    IGNORED("MEM-INFO"), IGNORED("MEM-MAXBLOCKS"), IGNORED("MEM-MINBLOCKS"),
    IGNORED("MEM-OVERWRITE"), IGNORED("NMCMD"), IGNORED("OS-COUNTER-DELAY"),
    IGNORED("PCTRACE-CACHE"), IGNORED("PCTRACE-FAST"), IGNORED("PLUGIN"), IGNORED("PROTOFILE-NAME"),
    IGNORED("STF-PROCS-PER-FILE"), IGNORED("STF-USE-HW-STRUCTURE"), IGNORED("STOPFILE-NAME"),
    IGNORED("SYNC-MAX-DURATION"), IGNORED("SYNC-MAX-MESSAGES"), IGNORED("SYNC-PERIOD"),
    IGNORED("SYNCED-CLUSTER"), IGNORED("SYNCED-HOST"), IGNORED("TIMER"), IGNORED("TIMER-SKIP"),
    IGNORED("UNIFY-COUNTERS"), IGNORED("UNIFY-GROUPS"), IGNORED("UNIFY-SCLS"),
    IGNORED("UNIFY-SYMBOLS"), IGNORED("VERBOSE"),
    {NULL, VT_ROLE_NONE, NULL},
};
// clang-format on

const struct vt_directive *vt_directive_find(const char *name)
{
    for (const struct vt_directive *directive = vt_directives; directive->name; directive++)
        if (same_key(name, directive->name))
            return directive;
    return NULL;
}

const char *vt_directive_nearest(const char *name, size_t *distance)
{
    struct nearest nearest = {.wanted = name};
    for (const struct vt_directive *directive = vt_directives; directive->name; directive++)
        nearest_consider(&nearest, directive->name);
    *distance = nearest.distance;
    return nearest.best;
}

bool vt_directive_sets(const struct vt_directive *directive)
{
    return directive->setting && setting_find(directive->setting);
}

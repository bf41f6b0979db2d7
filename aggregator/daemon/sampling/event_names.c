#include "aggregator/daemon/sampling/event_names.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#define HARDWARE(name)                                                                             \
    {                                                                                              \
        PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name, false                                            \
    }
#define SOFTWARE(name, in_kernel)                                                                  \
    {                                                                                              \
        PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name, in_kernel                                        \
    }
#define CACHE(cache, operation, result)                                                            \
    {                                                                                              \
        PERF_TYPE_HW_CACHE,                                                                        \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                \
                PERF_COUNT_HW_CACHE_RESULT_##result << 16,                                         \
            false                                                                                  \
    }

static const struct {
    const char *name, *other_name;
    struct named_event event;
} events[] = {
    {"cycles", "PAPI_TOT_CYC", HARDWARE(CPU_CYCLES)},
    {"ref-cycles", "PAPI_REF_CYC", HARDWARE(REF_CPU_CYCLES)},
    {"instructions", "PAPI_TOT_INS", HARDWARE(INSTRUCTIONS)},
    {"branches", "PAPI_BR_INS", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", "PAPI_BR_MSP", HARDWARE(BRANCH_MISSES)},
    {"cache-references", "PAPI_L3_TCA", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", "PAPI_L3_TCM", HARDWARE(CACHE_MISSES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", "PAPI_L1_DCR", CACHE(L1D, READ, ACCESS)},
    {"L1-dcache-stores", "PAPI_L1_DCW", CACHE(L1D, WRITE, ACCESS)},
    {"L1-dcache-load-misses", "PAPI_L1_LDM", CACHE(L1D, READ, MISS)},
    {"L1-icache-load-misses", "PAPI_L1_ICM", CACHE(L1I, READ, MISS)},
    {"LLC-loads", "PAPI_L3_DCR", CACHE(LL, READ, ACCESS)},
    {"LLC-load-misses", "PAPI_L3_LDM", CACHE(LL, READ, MISS)},
    {"dTLB-load-misses", "PAPI_TLB_DM", CACHE(DTLB, READ, MISS)},
    {"iTLB-load-misses", "PAPI_TLB_IM", CACHE(ITLB, READ, MISS)},
    {"task-clock", "cpu-clock", SOFTWARE(TASK_CLOCK, false)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS, false)},
    {"minor-faults", "page-faults-min", SOFTWARE(PAGE_FAULTS_MIN, false)},
    {"major-faults", "page-faults-maj", SOFTWARE(PAGE_FAULTS_MAJ, false)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES, true)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS, true)},
};

bool event_named(const char *name, struct named_event *event)
{
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (strcasecmp(name, events[i].name) == 0 || strcasecmp(name, events[i].other_name) == 0) {
            *event = events[i].event;
            return true;
        }
    }
    if ((name[0] != 'r' && name[0] != 'R') || !name[1])
        return false;
    char *rest;
    *event = (struct named_event){PERF_TYPE_RAW, strtoull(name + 1, &rest, 16), false};
    return !*rest;
}

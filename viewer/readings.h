/* The counters that were read from outside the program, such as CPU use, memory, disk and network,
 * in memory and as levels or rates. In a long or large run, neighbouring readings are averaged so
 * that all of them fit. */
#pragma once

#include "trace/reader.h"

struct reading {
    int64_t begin, end;
    float value;
    uint32_t name;
};
typedef ARRAY(struct reading) reading_list;

struct readings {
    ARRAY(char *) names;    /* with their units */
    reading_list *by_owner; /* the processes, then the nodes */
    size_t owners;
};

/* `run_ns` is how long the job ran. */
struct readings *readings_load(const struct trace *trace, int64_t run_ns);
void readings_free(struct readings *readings);

/* Threads, locks, OpenMP and counters in the report. Times are seconds, summed over threads; but a
 * finding's cost is divided by a rank's threads, to be comparable with MPI's. */
#pragma once

#include "summarizer/hotspots/code.h"

enum {
    SECTION_LOCKS = SECTION_HOTSPOTS + 10,
    SECTION_OPENMP = SECTION_LOCKS + 10,
    SECTION_THREADS = SECTION_OPENMP + 10,
    SECTION_COUNTERS = SECTION_THREADS + 10
};

struct thread_total {
    int32_t process;
    uint32_t id;
    char name[16];
    cpu_set_t cores;
    double life, cpu, queued;
};

static inline uint64_t thread_key(int32_t process, uint32_t id)
{
    return (uint64_t)process << 32 | id;
}

struct process_usage {
    double covered; /* of its elapsed time, by readings */
    double cpu, queued;
    double crowding; /* the time that its threads wanted beyond what its cores had */
    uint32_t threads, busy_threads;
    cpu_set_t cores;                    /* of its busy threads */
    uint32_t slurm_cores, usable_cores; /* of its node */
};

struct histogram {
    double *items; /* seconds, by number of threads */
    size_t count, capacity;
};

struct thread_usage {
    struct report *report;
    bool measured;
    struct process_usage *processes;
    ARRAY(struct thread_total) threads; /* by process */
    struct histogram wanting, running;
    double life, cpu, queued;
    char *refusal;
    uint32_t refused; /* processes */
};

void usage_load(struct thread_usage *usage, struct report *report);
void usage_free(struct thread_usage *usage);
void usage_add_section(const struct thread_usage *usage, double spin_seconds);

/* Adds findings for threads that lack cores, and says whether there were any. */
bool usage_find_crowding(const struct thread_usage *usage);

/* `explained_seconds` of idleness have findings of their own. */
void usage_find_idle_cores(const struct thread_usage *usage, double explained_seconds);

struct lock_totals {
    double contended_seconds; /* in findings */
    double spin_seconds;      /* outside the runtimes, whose spinning the samples show */
};
struct lock_totals report_add_locks(const struct thread_usage *usage);

/* Returns the seconds that its findings explain. Threads that lack cores wait for each other
 * whatever the code does, so then there are none. */
double report_add_openmp(struct report *report, bool lacks_cores);

void report_add_counters(struct report *report);

/* The lock readings of one kind and place, added up. */
struct lock_total {
    enum lock_kind kind;
    struct location waiter, holder;
    double sums[LOCK_SUMS]; /* times in seconds */
    struct process_list processes;
    int32_t worst_process;
    struct period worst;
    double worst_seconds;
};

struct lock_list {
    struct lock_total *items; /* longest first */
    size_t count, capacity;
};

/* Either the regions, or all else. */
struct lock_list lock_list_load(struct report *report, bool regions);
void lock_list_free(struct lock_list *list);

/* A finding with the total's ranks and its worst case. */
struct finding *lock_finding(struct report *report, const char *kind,
                             const struct lock_total *total);

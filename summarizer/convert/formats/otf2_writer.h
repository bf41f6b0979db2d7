/* What the writers of OTF2 share. Regions, metrics and source code locations have
 * the excerpt's numbers; locations are its streams, and location groups its processes. */
#pragma once

#include "summarizer/convert/convert.h"
#include "summarizer/import/otf2.h"

struct written_comm {
    uint32_t comm;   /* the trace's */
    uint32_t handle; /* its reference as a window or file, if it is one */
};

/* These are numbered after the streams. */
struct extra_location {
    OTF2_StringRef name;
    OTF2_LocationType type;
    uint32_t process;
    uint64_t events;
};

struct otf2_writer {
    struct excerpt *excerpt;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    struct map strings, groups; /* by hash: the reference, plus one */
    OTF2_StringRef program, *callers;
    uint64_t *event_counts;           /* by location */
    TABLE(struct written_comm) comms; /* those in use; the index is the reference */
    ARRAY(struct extra_location) extras;
    uint32_t window_count, file_count;
    struct map ranks; /* by the trace's communicator and process: the rank, plus one */
};

/* Defines it if it is new. */
OTF2_StringRef otf2_string(struct otf2_writer *writer, const char *text);

void otf2_define_metric(struct otf2_writer *writer, OTF2_MetricRef self, const char *name,
                        const char *unit, OTF2_MetricMode mode);

/* Widens the excerpt's `begin` and `end` to cover them. */
void otf2_write_sampled(struct otf2_writer *writer);

/* The definitions that events refer to. */
void otf2_define_names(struct otf2_writer *writer);

/* Those that follow from the events. */
void otf2_define_processes(struct otf2_writer *writer);

OTF2_CommRef otf2_use_comm(struct otf2_writer *writer, uint32_t comm);

/* Among the selected members of the process's group. OTF2_UNDEFINED_UINT32 if it is not one. */
uint32_t otf2_rank(const struct otf2_writer *writer, uint32_t comm, int32_t process);

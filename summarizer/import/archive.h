/* An open OTF2 archive, with its definitions in our terms. Its events are read twice, a process at
 * a time: survey.c finds out what OTF2 tells only later, and then events.c builds the trace. */
#pragma once

#include "summarizer/import/otf2.h"
#include "summarizer/import/table.h"
#include "trace/builder.h"

struct region {
    OTF2_StringRef name, file;
    uint32_t line;
    enum function_id function; /* FUNCTION_UNKNOWN for the tracer's own, which are left out */
    bool is_user_code;         /* and not a library's, such as write or pthread_mutex_lock */
};

struct source_place {
    OTF2_StringRef file;
    uint32_t line;
};

struct calling_context {
    OTF2_RegionRef region;
    OTF2_SourceCodeLocationRef place;
    OTF2_CallingContextRef parent;
};

struct reference_list {
    uint32_t count;
    uint64_t *items;
    uint32_t flags;
};

struct metric_member {
    OTF2_StringRef name;
    double scale;
};

struct named {
    OTF2_StringRef name;
    uint32_t reference, parent;
};

/* A communicator, window or file. */
struct context {
    enum comm_kind kind;
    OTF2_StringRef name;
    uint32_t source;         /* the communicator of a window or file */
    OTF2_GroupRef groups[2]; /* the second for an intercommunicator */
    bool world_ranks;        /* its events name peers by their rank in the world */
    uint32_t sizes[2];
    int32_t *members;                              /* processes, by side and rank */
    uint64_t fewest_collectives, most_collectives; /* among them */
};

struct membership {
    uint32_t context, rank;
    uint8_t side;
    uint64_t collectives;
    uint32_t own_comm; /* in the builder */
};

struct archive_location {
    OTF2_LocationRef reference;
    OTF2_LocationGroupRef group;
    bool only_metrics, has_events;
    bool is_defined; /* its own definitions were read */
};

struct location_group {
    OTF2_StringRef name;
    OTF2_SystemTreeNodeRef parent;
    OTF2_LocationGroupRef creator; /* of an accelerator's */
    int32_t process;
};

struct archive_process {
    const char *host;
    uint64_t world;
    int32_t rank;
    uint32_t world_size;
    bool uses_mpi;
    uint64_t sound_events;     /* before the damage; 0 if there is none */
    ARRAY(uint32_t) locations; /* the one that started MPI comes first */
    TABLE(struct membership) memberships;
    ARRAY(uint32_t) outcomes; /* of its requests to receive or collect, in order; 0 if unknown */
};

struct group_property {
    OTF2_LocationGroupRef group;
    OTF2_StringRef name;
    uint64_t value;
};

struct channel {
    uint64_t sends, receives;
    uint32_t sends_numbered, receives_numbered;
};

/* What a request turned out to be. */
struct outcome {
    uint32_t context, peer, tag;
    uint64_t bytes; /* of a collective */
};

/* What the archive leaves out. */
struct shortfalls {
    uint64_t receives;        /* that it does hold */
    uint64_t blind_receives;  /* posted, with no record of what they received */
    uint64_t blind_exchanges; /* calls of MPI_Sendrecv with no record of their messages */
    uint64_t doubtful_ends;   /* of messages, left unpaired lest they be mispaired */
    uint64_t unnamed_calls;   /* past the limit on a thread's sites */
    uint32_t unreadable_processes, unfinished_processes;
    bool paused, from_eztrace;
};

struct archive {
    OTF2_Reader *reader;
    uint64_t ticks_per_second, first_tick, length_ticks;
    uint64_t realtime_ns; /* at first_tick, or OTF2_UNDEFINED_TIMESTAMP */
    uint64_t earliest_tick;
    bool has_local_definitions, saw_events;
    OTF2_AttributeRef known_attributes[ATTRIBUTE_COUNT];
    OTF2_StringRef program;

    TABLE(char *) strings;
    TABLE(struct region) regions;
    TABLE(struct source_place) places;
    TABLE(struct calling_context) calling_contexts;
    TABLE(struct metric_member) metric_members;
    TABLE(struct reference_list) metrics;
    TABLE(struct reference_list) groups; /* by type and reference: EZTrace reuses references */
    TABLE(struct named) tree_nodes;
    TABLE(struct named) files;
    ARRAY(struct named) attributes;
    ARRAY(struct group_property) properties;
    struct map hosts; /* the tree nodes that share memory */
    TABLE(struct location_group) location_groups;
    TABLE(struct archive_location) locations;
    TABLE(struct context) contexts; /* by kind, with COMM_GROUPED for all communicators */
    ARRAY(struct archive_process) processes;
    ARRAY(int32_t) world; /* the processes in OTF2's list of MPI locations */

    TABLE(struct channel) channels;
    TABLE(struct outcome) outcomes;
    struct shortfalls shortfalls;
};

/* For the callbacks of events: their first parameters, and adding one to `callbacks`. */
#define EVENT OTF2_LocationRef location, OTF2_TimeStamp time, void *data, OTF2_AttributeList *list
#define ON(record, function)                                                                       \
    OTF2_GlobalEvtReaderCallbacks_Set##record##Callback(callbacks, function)

/* definitions.c */
bool archive_open(struct archive *archive, const char *anchor, struct failure *why);
void archive_close(struct archive *archive);
const char *archive_text(const struct archive *archive, OTF2_StringRef string); /* or "" */

/* Reads the events of a process's locations, in order of time. False if some were unreadable.
 * Where a callback interrupts it, later readings stop too. */
bool archive_read(struct archive *archive, struct archive_process *process,
                  const OTF2_GlobalEvtReaderCallbacks *callbacks, void *context);

/* members.c */
void archive_find_members(struct archive *archive);
struct membership *archive_membership(struct archive *archive, uint32_t process,
                                      enum comm_kind kind, uint32_t reference);

/* A rank as an event gives it, as a rank of the peers' group; PEER_NONE if there is no such. */
int32_t archive_peer(const struct archive *archive, const struct membership *membership,
                     uint32_t rank);

/* `peer` comes from archive_peer, and is not PEER_NONE. */
struct channel *archive_channel(struct archive *archive, uint32_t process,
                                const struct membership *membership, int32_t peer, uint32_t tag,
                                bool sending);

/* survey.c */
void archive_survey(struct archive *archive);

/* events.c */
void archive_build_process(struct archive *archive, uint32_t index, struct builder *builder);

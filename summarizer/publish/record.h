/* A job's summary as the site sees it: the few values of summary.json that are listed and sent. */
#pragma once

#include "common/basics.h"
#include "common/failure.h"

#include <jansson.h>

/* Ends the name of each summary in the spool and in the publisher's archive. */
#define RECORD_SUFFIX ".itac.json"

enum { RECORD_MAX_BYTES = 256 * 1024 };

enum field_type {
    FIELD_GROUP, /* text with few different values, by which jobs are grouped */
    FIELD_WORDS, /* any other text */
    FIELD_WHOLE,
    FIELD_REAL,
};

/* identifier, name for sites, object in summary.json, key in that, type */
#define RECORD_FIELDS(X)                                                                           \
    X(CLUSTER, "cluster", "job", "cluster", GROUP)                                                 \
    X(PARTITION, "partition", "job", "partition", GROUP)                                           \
    X(ACCOUNT, "account", "job", "account", GROUP)                                                 \
    X(USER, "user", "job", "user", GROUP)                                                          \
    X(JOB, "job_id", "job", "id", WORDS)                                                           \
    X(STEP, "step", "job", "step", WORDS)                                                          \
    X(RUN, "run", "job", "run_id", WORDS)                                                          \
    X(NAME, "job_name", "job", "name", WORDS)                                                      \
    X(PROGRAM, "program", "accounting", "program", WORDS)                                          \
    X(COMMAND, "command", "job", "command", WORDS)                                                 \
    X(ENDING, "ending", "job", "ending", WORDS)                                                    \
    X(FINDING, "finding", "findings", "kind", WORDS)                                               \
    X(START, "start_time", "job", "start", WHOLE)                                                  \
    X(NODES, "nodes", "job", "nodes", WHOLE)                                                       \
    X(RANKS, "ranks", "job", "ranks", WHOLE)                                                       \
    X(CORES, "cores", "accounting", "cores", WHOLE)                                                \
    X(MESSAGES, "messages", "messages", "count", WHOLE)                                            \
    X(MESSAGE_BYTES, "message_bytes", "messages", "bytes", WHOLE)                                  \
    X(LOST_EVENTS, "lost_events", "completeness", "lost_events", WHOLE)                            \
    X(SECONDS, "seconds", "job", "seconds", REAL)                                                  \
    X(CORE_HOURS, "core_hours", "accounting", "core_hours", REAL)                                  \
    X(WASTED, "wasted_core_hours", "accounting", "wasted_core_hours", REAL)                        \
    X(PARALLEL, "parallel_efficiency", "efficiency", "parallel", REAL)                             \
    X(BALANCE, "load_balance", "efficiency", "load_balance", REAL)                                 \
    X(COMMUNICATION, "communication_efficiency", "efficiency", "communication", REAL)              \
    X(SERIALISATION, "serialisation_efficiency", "efficiency", "serialisation", REAL)              \
    X(TRANSFER, "transfer_efficiency", "efficiency", "transfer", REAL)

enum record_field {
#define X(identifier, name, object, key, type) RECORD_##identifier,
    RECORD_FIELDS(X)
#undef X
        RECORD_FIELD_COUNT
};

struct field {
    const char *name, *object, *key;
    enum field_type type;
};

extern const struct field record_fields[RECORD_FIELD_COUNT];

/* Users write summaries, so a value of the wrong type counts as missing: "" or NAN. A number
 * that stands for a text, such as a job id, is written into `digits`. */
const char *record_text(const json_t *summary, enum record_field field, char digits[24]);
#define RECORD_TEXT(summary, field) record_text(summary, field, (char[24]){0})
double record_number(const json_t *summary, enum record_field field);

/* Reads a summary that has a run, a user and a plausible time. NULL, with the reason, if not. */
json_t *record_read(int fd, struct failure *why);

/* The same for one user's run wherever it is found, and different for any other. */
uint64_t record_identity(const json_t *summary);

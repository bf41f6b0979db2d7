/* What a checked process writes down, as extras of subject EXTRA_CHECKS: the errors that it found
 * by itself, and enough about its operations to compare them with other ranks' afterwards. An
 * operation is logged before MPI is called, so the log explains a call that never returned. */
#pragma once

#include "common/basics.h"

/* Stored in traces, as is all that follows: append only. */
enum log_kind {
    LOG_START,      /* hash: the checks that are on; count: check-max-reports */
    LOG_FINISH,     /* MPI_Finalize has returned, so the log is whole */
    LOG_FINDING,    /* tag: enum check; peer: enum severity; count; ref: a LOG_CALL or 0.
                       Followed by two strings: the text, and the call with its arguments */
    LOG_CALL,       /* the earlier call that a finding speaks of. Followed by its text */
    LOG_REPEAT,     /* ref: the finding */
    LOG_TYPE,       /* count: its size; tag: how many struct type_run follow, before its name */
    LOG_SEND,       /* comm, peer, tag, type, count, hash */
    LOG_RECEIVE,    /* the same, as asked for; ref: the MPI_Mprobe that took the message, or 0 */
    LOG_DONE,       /* ref: the operation; for a receive, true peer, tag, count in bytes, hash */
    LOG_COLLECTIVE, /* comm; peer: the root; tag: enum reduction; count: what else must agree */
    LOG_GIVES,      /* ref: the collective; peer, or PEER_ANY for each alike; type, count, hash */
    LOG_TAKES,      /* the same; the hash of all that it took comes with its LOG_DONE */
    LOG_WINDOW,     /* comm; count: its size; tag: its displacement unit */
    LOG_ACCESS,     /* comm, peer; count: the displacement; hash: how far past that it reaches */
    LOG_KINDS
};

enum log_flag {
    LOG_BLOCKS = 1 << 0,    /* the process goes no further until the operation is complete */
    LOG_HASHED = 1 << 1,    /* `hash` is that of the payload */
    LOG_BUFFERED = 1 << 2,  /* a send that never waits */
    LOG_CHOSEN = 1 << 3,    /* a receive whose sender may depend on timing */
    LOG_WITHDRAWN = 1 << 4, /* LOG_DONE: it was refused or cancelled, and moved nothing */
    LOG_UNSURE = 1 << 5,    /* LOG_DONE: nobody will learn whether it moved anything */
    LOG_STOPS = 1 << 6,     /* LOG_FINDING: the process ends because of it */
    LOG_PAIRED = 1 << 7,    /* a send that waits only once the next record, a receive, is posted */
    LOG_ONE_OF_MANY = LOG_PAIRED, /* LOG_GIVES, LOG_TAKES: each rank has one, in order */
};

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR, SEVERITY_FATAL };

// clang-format off
#define EACH_REDUCTION(X) \
    X(MAX, max, 0x23) X(MIN, min, 0x22) X(SUM, sum, 0x21) X(PROD, prod, 0x24) X(LAND, land, 0x30) \
    X(BAND, band, 0x28) X(LOR, lor, 0x31) X(BOR, bor, 0x29) X(LXOR, lxor, 0x32) \
    X(BXOR, bxor, 0x2a) X(MINLOC, minloc, 0x38) X(MAXLOC, maxloc, 0x39) \
    X(REPLACE, replace, 0x3c) X(NO_OP, no_op, 0x3d)
// clang-format on

/* In MPICH's order. The table also has Open MPI's name and the standard ABI's value. */
#define REDUCTION_ID(name, lower, standard) REDUCTION_##name,
enum reduction { REDUCTION_NONE, EACH_REDUCTION(REDUCTION_ID) REDUCTION_USER };
#undef REDUCTION_ID

static inline const char *reduction_name(unsigned reduction)
{
#define REDUCTION_NAME(name, lower, standard) "MPI_" #name,
    static const char *const names[] = {"MPI_OP_NULL", EACH_REDUCTION(REDUCTION_NAME)};
#undef REDUCTION_NAME
    return reduction < REDUCTION_USER ? names[reduction] : "a user's operator";
}

/* Sites, communicators and peers are numbered as in a `struct record`. */
struct log_record {
    uint8_t kind, flags;
    uint16_t extra; /* bytes that follow */
    uint16_t site, thread;
    uint32_t
        serial; /* 0, 1, 2... in the process, so that a loss shows; `ref` and `type` are such */
    uint32_t ref;
    uint32_t comm;
    int32_t peer, tag;
    uint32_t type;
    int64_t count;
    uint64_t hash;
    uint64_t time; /* ticks */
};

/* Basic types of one family and width match, as MPI_INT does MPI_INT32_T and MPI_INTEGER. */
enum type_family {
    FAMILY_SIGNED,
    FAMILY_UNSIGNED,
    FAMILY_REAL,
    FAMILY_COMPLEX,
    FAMILY_CHARACTER,
    FAMILY_LOGICAL,
    FAMILY_BYTE,
    FAMILY_COUNT
};

/* A type's signature is its runs, repeated to fill its size. One with no runs matches anything. */
struct type_run {
    uint32_t family, width;
    uint64_t bytes;
};

enum { TYPE_RUN_LIMIT = 256 };

/* The first place, within `bytes`, at which two signatures differ; false if there is none. */
static inline bool signatures_differ(const struct type_run *const runs[2], const size_t counts[2],
                                     uint64_t bytes, uint64_t *offset, struct type_run found[2])
{
    if (!counts[0] || !counts[1])
        return false;
    /* Two periodic sequences that agree for the sum of their periods agree for ever. */
    uint64_t periods = 0, left[2] = {0, 0};
    size_t next[2] = {0, 0};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < counts[side]; i++)
            periods += runs[side][i].bytes;
    for (*offset = 0; *offset < MIN(bytes, periods);) {
        for (int side = 0; side < 2; side++) {
            if (left[side])
                continue;
            found[side] = runs[side][next[side]++ % counts[side]];
            left[side] = counts[side] == 1 ? periods : MAX(found[side].bytes, 1);
        }
        if (found[0].family != found[1].family || found[0].width != found[1].width)
            return true;
        uint64_t step = MIN(left[0], left[1]);
        left[0] -= step;
        left[1] -= step;
        *offset += step;
    }
    return false;
}

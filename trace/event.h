/* The event model, shared by the ring, the file and every reader.
 *
 * A stream is what one thread did, in order; its calls never overlap. A call is one event, and
 * one more with EVENT_CONTINUES for each further thing that it did, as when MPI_Waitall completes
 * four requests. Those repeat the call's times.
 *
 * Nesting is flattened. A user region is an EVENT_ENTER, whatever happened inside, and an event
 * with EVENT_CLOSES. So is an MPI call whose callback made calls of its own. */
#pragma once

#include "common/basics.h"

/* Stored in traces: append only. Fields that a kind does not name are 0. */
enum event_kind {
    EVENT_CALL,        /* nothing but the call */
    EVENT_SEND,        /* comm, peer, tag, bytes, number; request if non-blocking */
    EVENT_RECV_POST,   /* comm, peer and tag as asked for, request */
    EVENT_RECV,        /* comm, true peer, tag and bytes, number; request if posted earlier */
    EVENT_RECV_EARLY,  /* as EVENT_RECV, with a request, but the number is not yet known... */
    EVENT_RECV_NUMBER, /* ...until this, on any stream of the process: the same, plus number */
    EVENT_PROBE,       /* a message was found: comm, peer, tag, bytes */
    EVENT_COLLECTIVE,  /* comm, peer (the root), bytes, number; request if non-blocking */
    EVENT_DONE,        /* request: any but a receive is complete, or a request was freed */
    EVENT_CANCELLED,   /* request: it moved no message */
    EVENT_PUT,         /* comm (the window), peer, bytes; request if it has one */
    EVENT_GET,         /* the same */
    EVENT_READ,        /* comm (the file), bytes; request if non-blocking */
    EVENT_WRITE,       /* the same */
    EVENT_POLLS,       /* failed polls from one site, spread over begin to end: number is how
                          many, and bytes the time inside them. Other sites of the run continue */
    EVENT_ENTER,       /* begin equals end */
    EVENT_COUNTER,     /* the site names it; bytes holds the bits of a double */
    EVENT_GAP,         /* calls before this are missing: tag is an enum gap_cause */
    EVENT_KINDS
};

enum event_flag {
    EVENT_CONTINUES = 1 << 0, /* part of the same call as the event before */
    EVENT_CLOSES = 1 << 1,    /* ends the innermost open EVENT_ENTER, which has the same site */
};

enum gap_cause { GAP_DROPPED, GAP_PAUSED };

enum {
    PEER_ANY = -1,
    PEER_NONE = -2,    /* MPI_PROC_NULL, or a collective with no root */
    PEER_UNKNOWN = -3, /* a process of which the trace knows nothing */
    PEER_SELF = -4,    /* in a record only: MPI_ROOT */
    TAG_ANY = -1,
};

/* Messages are numbered from 1 on each channel (communicator, sender, receiver, tag): sends in
 * the order sent, receives in the order posted. So a send and a receive are one message exactly
 * when channel and number agree, whatever else the trace lacks. Collectives are numbered on
 * their communicator in the same way. A process that has used too many channels leaves messages
 * on further ones UNNUMBERED; they can be paired only by order, where nothing is missing. */
enum { UNNUMBERED = 0 };

/* An event as recorded: times in ticks of the node's counter, the site numbered within the
 * stream, the communicator within the process, and the peer as a rank of the communicator. */
struct record {
    uint64_t begin, end;
    uint16_t site;
    uint8_t kind, flags;
    uint32_t comm; /* 0 for none */
    int32_t peer, tag;
    uint32_t number;
    uint32_t request; /* unique among the process's open requests; 0 for none */
    uint64_t bytes;
};

/* An event as read: times in nanoseconds from the start of the job, and site, comm and peer as
 * indices into the trace's sites, comms and processes. */
struct event {
    int64_t begin, end;
    uint32_t site;
    uint32_t comm;
    int32_t peer, tag;
    uint32_t number, request;
    uint64_t bytes;
    uint8_t kind, flags;
};

/* How many calls an event stands for, so that a sum over a stream counts each call once. */
static inline uint64_t event_calls(unsigned kind, unsigned flags, uint32_t number)
{
    if (kind == EVENT_POLLS)
        return number;
    return !(flags & EVENT_CONTINUES) && kind != EVENT_ENTER && kind != EVENT_COUNTER &&
           kind != EVENT_GAP;
}

/* Stored in traces: append only. Windows, files and persistent collectives count as
 * communicators, since each has members and its own order of collectives. */
enum comm_kind {
    COMM_NONE,
    COMM_WORLD,
    COMM_SELF,
    COMM_DERIVED, /* known by its parent, order and salt */
    COMM_GROUPED, /* has no common parent: known by its order and a salt of its members */
    COMM_BRIDGE,  /* from spawn, connect or accept: the two sides are paired by time */
    COMM_WINDOW,
    COMM_FILE,
    COMM_PERSISTENT, /* one persistent collective, or all partitioned messages of the parent */
    COMM_KINDS
};

/* Every process has this one, with no definition. */
enum { WORLD_COMM_ID = 1 };

/* Neither side of MPI_Comm_join is the first. */
enum { SIDE_EITHER = 2 };

/* What one process knows of a communicator. The reader joins these up into members. */
struct comm_definition {
    uint64_t salt;
    uint64_t created; /* ticks */
    uint32_t id;      /* within the process: 2, 3, 4... */
    uint32_t parent;
    uint32_t order;
    uint32_t rank, size;
    uint32_t remote_size; /* 0 unless it is an intercommunicator */
    uint8_t kind;
    uint8_t side;         /* 0 or 1: which group of an intercommunicator the process is in */
    uint16_t name_length; /* of the text that follows, such as a file's path */
    uint32_t unused;
};

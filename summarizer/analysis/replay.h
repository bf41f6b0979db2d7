/* The replay's inner state. Each member of the team replays a range of processes.
 *
 * A call is replayed in two steps. At its begin it publishes a stamp for whoever may wait for it;
 * at its end it needs the stamps of those that it may have waited for, and its process stands still
 * until they are there. What a step does depends on the trace alone, never on the order in which
 * processes get their turn. When all stand still, the members compare how far each process has come
 * and either give up on stamps that cannot come, or move on to the next horizon. */
#pragma once

#include "summarizer/analysis/ledger.h"
#include "summarizer/analysis/lookahead.h"
#include "summarizer/analysis/matcher.h"

#define NO_STREAM UINT32_MAX

enum transit_flag {
    TRANSIT_SENT = 1 << 0,        /* `send` is there */
    TRANSIT_CLAIMED = 1 << 1,     /* the receive is known... */
    TRANSIT_POSTED = 1 << 2,      /* ...and `post` is there */
    TRANSIT_RECEIVED = 1 << 3,    /* `received` is there */
    TRANSIT_NEVER_WAITS = 1 << 4, /* the sender will not ask for `post` */
};

/* A message under way. If its ends belong to two members, each has a copy. */
struct transit {
    struct message_key key;
    uint16_t flags;
    uint32_t holders;
    struct transit *next;
    int64_t received;
    struct stamp send, post;
};

struct transit_table {
    struct transit **buckets;
    unsigned shift;
    size_t count;
    struct transit *spare;
};

struct arrival {
    struct stamp stamp;
    uint32_t rank;   /* in the communicator; for scans only */
    uint32_t latest; /* once ordered: the index of the latest arrival up to this one... */
    int64_t ideal;   /* ...and their latest ideal time */
};

/* One collective operation. */
struct meeting {
    uint32_t comm, number;
    uint8_t pattern;
    bool keeps_all;  /* in `arrivals`; else `last` stands for them */
    bool is_ordered; /* `arrivals` is */
    bool is_listed, is_stalled, is_unsent;
    uint32_t holders;
    uint32_t arrived, arrived_here;
    uint32_t unsent_count; /* of arrivals here that other members have not been told of */
    int64_t latest_end;    /* of its calls; TIME_END if it is non-blocking */
    int64_t ideal;
    struct stamp last; /* of a broadcast: the root's. Its time is -TIME_END until there is one */
    ARRAY(struct arrival) arrivals;
    ARRAY(struct stamp) unsent;
    struct actor *waiting;
    struct meeting *next_spare;
};

struct comm_state {
    bool is_known, is_everyone;
    uint32_t members, members_here; /* that have events */
    ARRAY(uint32_t) elsewhere;      /* the other members of the team that have some of them */
    struct map ranks;               /* process to rank + 1; made at the first scan */
    struct meeting *latest;
};

/* Something that a call may have waited for. */
struct need {
    struct transit *transit;
    struct meeting *meeting;
    int64_t heard; /* the time of the stamp that met the need, or TIME_NEVER */
};

/* The latest of those that a call waited for. */
struct partner {
    const struct stamp *stamp; /* NULL for none */
    enum wait_kind kind;
    uint32_t comm; /* 0 for a message */
};

/* A run of failed polls, which becomes part of the call that at last succeeds. */
struct polling {
    uint64_t count;
    int64_t end, inside_ns;
    uint32_t site; /* 0 while there is no such run */
};

/* When a thread last had word from a process or a communicator. */
struct word {
    uint32_t from;
    int64_t time;
};

enum { WORD_SLOTS = 16, TAB_SLOTS = 4 };

struct strand {
    struct stamp now; /* `site` is that of the open call */
    /* Most calls are plain: they count, and end before the next sample and within this bin. */
    int64_t plain_until;
    struct activity_bin *bin;
    bool is_plain;
    bool calls_mpi; /* a stream of counters or regions alone holds no rank up */
    int64_t next_sample_time;
    struct time_span span; /* its part of what counts */
    bool is_counted, is_in_call, is_done;
    struct site_facts facts;
    int64_t call_end;
    int64_t ideal_floor;
    double waiting_share; /* of the call's time: below 1 if it polled between other work */
    size_t met, sends_met;
    ARRAY(struct need) needs;
    ARRAY(struct transit *) sends;
    struct partner partner;
    struct polling polling;
    int64_t last_heard, in_step_since, on_path_since;
    struct lookahead ahead;
    struct word words[WORD_SLOTS];
    struct tab tabs[TAB_SLOTS];
    struct stamp kept; /* of a partner whose meeting may yet change */
    ARRAY(struct path_sample) samples;
};

enum actor_state { ACTOR_READY, ACTOR_BLOCKED, ACTOR_AT_HORIZON, ACTOR_DONE };

/* One process. Its threads take their steps in order of time. */
struct actor {
    uint32_t process;
    enum actor_state state;
    struct strand *strands;
    uint32_t strand_count;
    bool is_counted, is_lossy;
    bool gives_up; /* on the message that it is blocked by */
    struct transit *awaited_transit;
    struct meeting *awaited_meeting;
    struct strand *strand_in_meeting;
    uint32_t awaited_process;
    int64_t patience; /* how far past the call's end the stamp might still lie */
    struct actor *next_ready, *next_waiting;
    struct map requests;       /* whose completion was out of the lookahead's reach */
    struct map early_receives; /* request to the time of completion */
    struct map channels;       /* how many unnumbered messages or collectives each has had */
};

enum note_type { NOTE_SEND, NOTE_POST, NOTE_CLAIM, NOTE_ARRIVALS };

/* What one member tells another. The stamp's trail follows it, if it has one. */
struct note {
    enum note_type type;
    struct message_key key; /* of a meeting: comm and number */
    struct stamp stamp;
    uint8_t pattern;
    bool keeps_all;
    uint32_t count;
    int64_t latest_end, ideal;
};

struct replay {
    const struct plan *plan;
    struct team *team;
    uint32_t first_process, process_count;
    uint32_t first_stream, stream_count;
    struct actor *actors;
    struct strand *strands;
    struct actor *ready;
    struct cursor *cursor;
    int64_t horizon;
    int64_t *frontier; /* by process: it has published all that it began before this time */
    bool *is_lossy;    /* by process, as of the last time that all stood still */
    struct transit_table transits;
    struct comm_state *comms;
    struct map meetings;
    struct meeting *spare_meetings;
    ARRAY(struct meeting *) unsent_meetings;
    struct trail_pool trails;
    mail *out, *in;
    bool has_mail;
    bool is_cut_short; /* by the deadline, in the middle of a horizon */
    uint64_t turns;
    struct ledger ledger;
};

ALWAYS_INLINE struct actor *replay_actor(struct replay *replay, uint32_t process)
{
    uint32_t index = process - replay->first_process;
    return index < replay->process_count ? &replay->actors[index] : NULL;
}

static inline unsigned replay_owner(const struct replay *replay, uint32_t process)
{
    return (unsigned)((uint64_t)process * replay->team->size /
                      replay->plan->trace->processes.count);
}

ALWAYS_INLINE void replay_wake(struct replay *replay, struct actor *actor)
{
    actor->state = ACTOR_READY;
    actor->awaited_transit = NULL;
    actor->awaited_meeting = NULL;
    actor->next_ready = replay->ready;
    replay->ready = actor;
}

/* replay.c. The whole replay; in member 0, `ledger` gets everyone's sums. Returns the time up to
 * which it got. */
int64_t replay_trace(const struct plan *plan, struct team *team, struct ledger *ledger);

/* rounds.c */
int64_t replay_rounds(struct replay *replay);
void replay_post_note(struct replay *replay, unsigned member, const struct note *note);
void replay_exchange(struct replay *replay);

/* actors.c. Runs the process until it is blocked, at the horizon or done. */
void replay_actor_run(struct replay *replay, struct actor *actor);

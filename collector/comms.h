/* The process's communicators, windows and files. Each is defined by what this process alone knows
 * of it; the reader joins the definitions up (trace/reader_comms.c). */
#pragma once

#include "collector/call.h"
#include "collector/channels.h"
#include "collector/lock.h"

enum handle_space { SPACE_COMM, SPACE_WINDOW, SPACE_FILE };

/* The salts of bridges: only those of one kind can be two sides of the same. */
enum { SPAWN_SALT = 1, PORT_SALT, JOIN_SALT, GROUPS_SALT };

struct comm {
    uint32_t id;
    uint32_t rank, size, remote_size;
    uint32_t collectives; /* how many have begun on it */
    uint32_t users;       /* its handle, and requests that will need it */
    spinlock lock;        /* for the channels */
    struct channels channels;
    struct comm *partitioned; /* partitioned messages match only each other */
    bool is_partitioned;
    word key;
    struct comm *next;
};

/* Stands for any that was made out of our sight. Nothing on it is numbered. */
extern struct comm unknown_comm;

/* After MPI_Init, or else MPI_Session_init. Sets the process's rank. */
void comms_start(bool world_model);

struct comm *comm_find_slowly(struct thread *thread, word key);

ALWAYS_INLINE word comm_key(enum handle_space space, word handle)
{
    return handle ^ (word)space << 62;
}

ALWAYS_INLINE struct comm *comm_find(const struct call *call, enum handle_space space, word handle)
{
    word key = comm_key(space, handle);
    const struct cached_handle *cached = cache_slot(call->thread->comms, key);
    if (LIKELY(cached->handle == key && cached->epoch == process.comm_epoch && key))
        return (struct comm *)cached->value; // NOLINT(performance-no-int-to-ptr)
    return comm_find_slowly(call->thread, key);
}

ALWAYS_INLINE struct comm *comm_argument(const struct call *call, unsigned index)
{
    return comm_find(call, SPACE_COMM, handle_argument(call->frame, index));
}

/* The number of the collective that begins now. MPI forbids two at once on a communicator. */
ALWAYS_INLINE uint32_t comm_next_collective(struct comm *comm)
{
    return comm == &unknown_comm ? UNNUMBERED : ++comm->collectives;
}

/* Completes the definition, sends it, and returns the new communicator, with one user. */
struct comm *comm_define(struct comm_definition definition, const char *name);

/* A definition with the parent's members. */
struct comm_definition comm_like(const struct comm *parent, enum comm_kind kind, uint32_t order);

/* Asks MPI for the rank and sizes. */
void comm_measure(struct comm_definition *definition, word handle);

/* Gives a handle its meaning, and takes it away; the second releases the handle's use. */
void comm_bind(struct comm *comm, enum handle_space space, word handle);
void comm_unbind(struct comm *comm);

void comm_destroy(struct comm *comm);

/* The world is never freed, so threads need not contend for its count of users. */
ALWAYS_INLINE void comm_hold(struct comm *comm)
{
    if (comm->id != WORLD_COMM_ID)
        shared_add(&comm->users, 1);
}

ALWAYS_INLINE void comm_release(struct comm *comm)
{
    if (comm->id != WORLD_COMM_ID && UNLIKELY(shared_add(&comm->users, -1) == 0))
        comm_destroy(comm);
}

/* A hash of a group's members as ranks of the process's world; 0 if some are of another world. */
uint64_t group_hash(word group);

/* How many communicators with this salt the process has made before. */
uint32_t comm_count_salt(uint64_t salt);

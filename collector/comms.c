#include "collector/comms.h"

#include "collector/messages.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>

enum { BUCKETS = 4096 };

struct comm unknown_comm = {.id = UINT32_MAX, .users = 1, .channels.closed = true};

/* All under process.lock. */
static struct comm *buckets[BUCKETS];
static uint32_t last_id = WORLD_COMM_ID;
static bool has_world;

static struct comm **bucket_of(word key)
{
    return &buckets[hash_mix(0, key) % BUCKETS];
}

static struct comm *create(const struct comm_definition *definition)
{
    struct comm *comm = calloc(1, sizeof *comm);
    if (!comm)
        return &unknown_comm;
    comm->id = definition->id;
    comm->rank = definition->rank;
    comm->size = definition->size;
    comm->remote_size = definition->remote_size;
    comm->users = 1;
    return comm;
}

struct comm *comm_define(struct comm_definition definition, const char *name)
{
    if (definition.parent == unknown_comm.id)
        return &unknown_comm;
    static struct {
        struct comm_definition definition;
        char name[PATH_MAX];
    } message;
    pthread_mutex_lock(&process.lock);
    definition.id = ++last_id;
    definition.created = ticks();
    definition.name_length = name ? (uint16_t)strnlen(name, sizeof message.name) : 0;
    message.definition = definition;
    if (name)
        memcpy(message.name, name, definition.name_length);
    message_send(SUBJECT_COMMS, &message, sizeof definition + definition.name_length);
    pthread_mutex_unlock(&process.lock);
    return create(&definition);
}

struct comm_definition comm_like(const struct comm *parent, enum comm_kind kind, uint32_t order)
{
    return (struct comm_definition){.kind = (uint8_t)kind,
                                    .parent = parent->id,
                                    .order = order,
                                    .rank = parent->rank,
                                    .size = parent->size,
                                    .remote_size = parent->remote_size};
}

void comm_measure(struct comm_definition *definition, word handle)
{
    int rank = 0;
    int size = 0;
    int remote_size = 0;
    int inter = 0;
    mpi.Comm_rank(handle, &rank);
    mpi.Comm_size(handle, &size);
    mpi.Comm_test_inter(handle, &inter);
    if (inter)
        mpi.Comm_remote_size(handle, &remote_size);
    definition->rank = (uint32_t)rank;
    definition->size = (uint32_t)size;
    definition->remote_size = (uint32_t)remote_size;
}

/* The newest comes first: another thread may get a handle that is still being freed here. */
void comm_bind(struct comm *comm, enum handle_space space, word handle)
{
    if (comm == &unknown_comm)
        return;
    pthread_mutex_lock(&process.lock);
    comm->key = comm_key(space, handle);
    comm->next = *bucket_of(comm->key);
    *bucket_of(comm->key) = comm;
    process.comm_epoch++;
    pthread_mutex_unlock(&process.lock);
}

void comm_unbind(struct comm *comm)
{
    if (comm == &unknown_comm)
        return;
    pthread_mutex_lock(&process.lock);
    struct comm **link = bucket_of(comm->key);
    while (*link && *link != comm)
        link = &(*link)->next;
    bool bound = *link;
    if (bound)
        *link = comm->next;
    process.comm_epoch++;
    pthread_mutex_unlock(&process.lock);
    if (bound)
        comm_release(comm);
}

void comm_destroy(struct comm *comm)
{
    if (comm == &unknown_comm)
        return;
    if (comm->partitioned)
        comm_release(comm->partitioned);
    channels_free(&comm->channels);
    free(comm);
}

struct comm *comm_find_slowly(struct thread *thread, word key)
{
    pthread_mutex_lock(&process.lock);
    struct comm *comm = *bucket_of(key);
    while (comm && comm->key != key)
        comm = comm->next;
    if (!comm && key == comm_key(SPACE_COMM, mpi.abi.comm_self)) {
        comm = comm_define((struct comm_definition){.kind = COMM_SELF, .size = 1}, "MPI_COMM_SELF");
        comm_bind(comm, SPACE_COMM, mpi.abi.comm_self);
    }
    comm = comm ?: &unknown_comm;
    *cache_slot(thread->comms, key) = (struct cached_handle){key, (word)comm, process.comm_epoch};
    pthread_mutex_unlock(&process.lock);
    return comm;
}

static bool world_group(word *group)
{
    *group = 0;
    return has_world ? mpi.Comm_group(mpi.abi.comm_world, group) == 0
                     : process.session &&
                           mpi.Group_from_session_pset(process.session, "mpi://WORLD", group) == 0;
}

uint64_t group_hash(word group)
{
    enum { BATCH = 256 };
    word world;
    int size = 0;
    if (!world_group(&world))
        return 0;
    mpi.Group_size(group, &size);
    uint64_t hash = 1;
    for (int first = 0; first < size && hash; first += BATCH) {
        int ranks[BATCH];
        int in_world[BATCH];
        int count = MIN(BATCH, size - first);
        for (int i = 0; i < count; i++)
            ranks[i] = first + i;
        mpi.Group_translate_ranks(group, count, ranks, world, in_world);
        for (int i = 0; i < count && hash; i++)
            hash = in_world[i] < 0 ? 0 : hash_mix(hash, (uint64_t)in_world[i]) | 1;
    }
    mpi.Group_free(&world);
    return hash;
}

struct salt_count {
    uint64_t salt;
    uint32_t count;
};

static int by_salt(const void *a, const void *b)
{
    return COMPARE(((const struct salt_count *)a)->salt, ((const struct salt_count *)b)->salt);
}

uint32_t comm_count_salt(uint64_t salt)
{
    static void *tree;
    struct salt_count *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return 0;
    fresh->salt = salt;
    pthread_mutex_lock(&process.lock);
    struct salt_count **found = (struct salt_count **)tsearch(fresh, &tree, by_salt);
    uint32_t count = found ? (*found)->count++ : 0;
    if (!found || *found != fresh)
        free(fresh);
    pthread_mutex_unlock(&process.lock);
    return count; // NOLINT(clang-analyzer-unix.Malloc): the tree keeps it
}

static void start_world_model(void)
{
    has_world = true;
    struct comm_definition world = {.id = WORLD_COMM_ID};
    comm_measure(&world, mpi.abi.comm_world);
    process.state.rank = (int32_t)world.rank;
    process.state.world_size = world.size;
    comm_bind(create(&world), SPACE_COMM, mpi.abi.comm_world);

    word parent = 0;
    if (mpi.Comm_get_parent(&parent) != 0 || parent == mpi.abi.comm_null)
        return;
    process.state.flags |= PROCESS_SPAWNED;
    struct comm_definition bridge = {
        .kind = COMM_BRIDGE, .parent = WORLD_COMM_ID, .salt = SPAWN_SALT, .side = 1};
    comm_measure(&bridge, parent);
    comm_bind(comm_define(bridge, NULL), SPACE_COMM, parent);
}

void comms_start(bool world_model)
{
    word world;
    if (world_model) {
        start_world_model();
    } else if (!has_world && world_group(&world)) {
        int size = 0;
        mpi.Group_rank(world, &process.state.rank);
        mpi.Group_size(world, &size);
        process.state.world_size = (uint32_t)size;
        mpi.Group_free(&world);
    }
}

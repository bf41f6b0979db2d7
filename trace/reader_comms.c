/* Joins what each process knows of its communicators into job-wide ones with members. No process
 * ever asked another: those that made a communicator together derive the same key for it. */
#include "trace/internals.h"

struct declaration {
    struct comm_definition definition;
    uint32_t process;
    int64_t time;
    const char *name;
};

/* A bridge of which only one side has been seen. */
struct half_bridge {
    uint32_t comm;
    uint64_t salt;
    uint8_t side;
};

struct joining {
    struct trace *trace;
    ARRAY(struct declaration) declarations;
    struct map comms_by_key; /* the communicator, times two, plus the side of a bridge */
    ARRAY(struct half_bridge) halves;
    uint64_t rank_count; /* in all worlds: no communicator is larger */
};

static uint32_t add_comm(struct trace *trace, struct trace_comm comm)
{
    comm.members = allocate((size_t)comm.size + comm.remote_size, sizeof *comm.members);
    for (size_t i = 0; i < (size_t)comm.size + comm.remote_size; i++)
        comm.members[i] = PEER_UNKNOWN;
    *ARRAY_ADD(trace->comms) = comm;
    return (uint32_t)trace->comms.count - 1;
}

static void enrol(struct trace *trace, uint32_t process, uint32_t id, uint32_t index, uint8_t side,
                  uint32_t rank)
{
    struct trace_comm *comm = &trace->comms.items[index];
    comm->members[(side ? comm->size : 0) + rank] = (int32_t)process;
    bool addresses_second = comm->remote_size && !side;
    *ARRAY_AT(trace->internals->processes[process].comms, id) = (struct comm_view){
        .comm = index,
        .peer_count = addresses_second ? comm->remote_size : comm->size,
        .peers = comm->members + (addresses_second ? comm->size : 0),
        .side = side,
    };
}

static void add_worlds(struct joining *joining)
{
    struct trace *trace = joining->trace;
    uint32_t world = 0;
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = &trace->processes.items[i];
        if (i == 0 || process->world != process[-1].world) {
            world = add_comm(trace, (struct trace_comm){.kind = COMM_WORLD,
                                                        .name = "MPI_COMM_WORLD",
                                                        .size = process->world_size});
            joining->rank_count += process->world_size;
        }
        enrol(trace, i, WORLD_COMM_ID, world, 0, (uint32_t)process->rank);
    }
}

static void read_declarations(const struct trace_extra *block, void *context)
{
    struct joining *joining = context;
    struct span bytes = span_of(block->data, block->size);
    while (block->process >= 0 && span_left(&bytes) >= sizeof(struct comm_definition)) {
        struct declaration declaration = {.process = (uint32_t)block->process};
        struct comm_definition *definition = &declaration.definition;
        memcpy(definition, span_bytes(&bytes, sizeof *definition), sizeof *definition);
        const char *name = span_bytes(&bytes, definition->name_length);
        if (bytes.failed)
            return;
        char *copy = format_text("%.*s", definition->name_length, name);
        declaration.name = trace_keep_text(joining->trace, copy);
        free(copy);
        declaration.time = trace_time_of_ticks(joining->trace, block->node, definition->created);
        *ARRAY_ADD(joining->declarations) = declaration;
    }
}

static int by_time(const void *a, const void *b)
{
    const struct declaration *first = a;
    const struct declaration *second = b;
    return COMPARE(first->time, second->time)
               ?: COMPARE(first->definition.id, second->definition.id);
}

static bool fits(const struct trace_comm *comm, const struct comm_definition *definition,
                 uint8_t side)
{
    return comm->size == (side ? definition->remote_size : definition->size) &&
           comm->remote_size == (side ? definition->size : definition->remote_size);
}

/* The oldest bridge that waits for a side of this shape, as a value of comms_by_key; or 0. */
static uint64_t complete_bridge(struct joining *joining, const struct comm_definition *definition)
{
    ARRAY_EACH (half, joining->halves) {
        uint8_t side = !half->side;
        if (half->salt != definition->salt ||
            (definition->side != SIDE_EITHER && definition->side != side) ||
            !fits(&joining->trace->comms.items[half->comm], definition, side))
            continue;
        uint64_t found = (uint64_t)half->comm << 1 | side;
        size_t later = joining->halves.count-- - (size_t)(half - joining->halves.items) - 1;
        memmove(half, half + 1, later * sizeof *half);
        return found;
    }
    return 0;
}

static uint64_t create(struct joining *joining, const struct declaration *declaration,
                       uint32_t parent, uint8_t side)
{
    const struct comm_definition *definition = &declaration->definition;
    bool bridge = definition->kind == COMM_BRIDGE;
    uint64_t found = bridge ? complete_bridge(joining, definition) : 0;
    if (found)
        return found;
    uint32_t comm = add_comm(joining->trace,
                             (struct trace_comm){
                                 .kind = definition->kind,
                                 .parent = parent,
                                 .name = declaration->name,
                                 .size = side ? definition->remote_size : definition->size,
                                 .remote_size = side ? definition->size : definition->remote_size,
                             });
    if (bridge)
        *ARRAY_ADD(joining->halves) = (struct half_bridge){comm, definition->salt, side};
    return (uint64_t)comm << 1 | side;
}

static bool is_plausible(const struct joining *joining, const struct declaration *declaration)
{
    enum { UNTRACED_RANKS_ALLOWED = 4096, LOST_DEFINITIONS_ALLOWED = 65536 };
    const struct comm_definition *definition = &declaration->definition;
    size_t known = joining->trace->internals->processes[declaration->process].comms.count;
    return definition->kind > COMM_WORLD && definition->kind < COMM_KINDS &&
           definition->id > WORLD_COMM_ID && definition->id < known + LOST_DEFINITIONS_ALLOWED &&
           definition->parent < known && definition->rank < definition->size &&
           (uint64_t)definition->size + definition->remote_size <=
               joining->rank_count + UNTRACED_RANKS_ALLOWED;
}

static void join(struct joining *joining, const struct declaration *declaration)
{
    struct trace *trace = joining->trace;
    const struct comm_definition *definition = &declaration->definition;
    if (!is_plausible(joining, declaration))
        return;
    struct comm_view parent =
        trace->internals->processes[declaration->process].comms.items[definition->parent];
    if (definition->parent && !parent.comm)
        return; /* without its parent it could be mistaken for another */
    bool own_side = definition->kind == COMM_BRIDGE || definition->kind == COMM_GROUPED;
    uint8_t side = definition->remote_size && (own_side ? definition->side == 1 : parent.side);
    uint64_t key = hash_mix(hash_mix(parent.comm, definition->kind), definition->order);
    key = hash_mix(key, definition->kind == COMM_SELF ? declaration->process : definition->salt);
    uint64_t found = map_get(&joining->comms_by_key, key);
    if (!found) {
        found = create(joining, declaration, parent.comm, side);
        map_put(&joining->comms_by_key, key, found);
    }
    uint32_t comm = (uint32_t)(found >> 1);
    if (definition->kind == COMM_BRIDGE)
        side = found & 1;
    if (fits(&trace->comms.items[comm], definition, side))
        enrol(trace, declaration->process, definition->id, comm, side, definition->rank);
}

void trace_join_comms(struct trace *trace)
{
    struct joining joining = {.trace = trace};
    add_worlds(&joining);
    for (uint32_t node = 0; node < trace->nodes.count; node++)
        trace_visit_blocks(trace, node, BLOCK_COMMS, 0, read_declarations, &joining);
    ARRAY_SORT(joining.declarations, by_time);
    ARRAY_EACH (declaration, joining.declarations)
        join(&joining, declaration);
    ARRAY_FREE(joining.declarations);
    ARRAY_FREE(joining.halves);
    map_free(&joining.comms_by_key);
}

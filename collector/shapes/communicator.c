/* Calls that make and free communicators. */
#include "collector/shapes/collective.h"

/* Tells apart the communicators that one call makes; may also set the kind and side. */
typedef void identify_function(const struct frame *frame, word made,
                               struct comm_definition *definition);

/* For calls that are collective over their parent, which numbers them. */
static word make_from_parent(const struct frame *frame, unsigned parent_index, unsigned made_index,
                             identify_function *identify)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    struct collective collective = {comm_argument(&call, parent_index), PEER_NONE, UNNUMBERED};
    word result = collective_through(&call, &collective);
    if (succeeded(result)) {
        collective_record(&call, collective, 0);
        word made = handle_at(pointer_argument(frame, made_index), 0);
        struct comm_definition definition =
            comm_like(collective.comm, COMM_DERIVED, collective.number);
        if (made != mpi.abi.comm_null) {
            if (!(frame->entry->form & FORM_REQUEST)) /* which may not be used until it is done */
                comm_measure(&definition, made);
            if (identify)
                identify(frame, made, &definition);
            comm_bind(comm_define(definition, NULL), SPACE_COMM, made);
        }
    }
    call_close(&call);
    return result;
}

word shape_comm_derive(const struct frame *frame)
{
    return make_from_parent(frame, 0, last_index(frame, 0), NULL);
}

word shape_comm_idup(const struct frame *frame)
{
    return make_from_parent(frame, 0, last_index(frame, 1), NULL);
}

static void by_colour(const struct frame *frame, word made, struct comm_definition *definition)
{
    (void)made;
    definition->salt = (uint32_t)int_argument(frame, 1);
}

word shape_comm_split(const struct frame *frame)
{
    return make_from_parent(frame, 0, last_index(frame, 0), by_colour);
}

/* The parts are disjoint, so each is known by its first member. An intercommunicator has one. */
static void by_leader(const struct frame *frame, word made, struct comm_definition *definition)
{
    word whole = 0;
    word part = 0;
    int leader = 0;
    if (definition->remote_size)
        return;
    mpi.Comm_group(handle_argument(frame, 0), &whole);
    mpi.Comm_group(made, &part);
    mpi.Group_translate_ranks(part, 1, &(int){0}, whole, &leader);
    mpi.Group_free(&whole);
    mpi.Group_free(&part);
    definition->salt = (uint32_t)leader;
}

word shape_comm_subset(const struct frame *frame)
{
    return make_from_parent(frame, 0, last_index(frame, 0), by_leader);
}

static void as_bridge(const struct frame *frame, word made, struct comm_definition *definition)
{
    (void)made;
    enum function_id function = frame->entry->function;
    definition->kind = COMM_BRIDGE;
    definition->side = function == FUNCTION_Comm_connect;
    definition->salt = function == FUNCTION_Comm_connect || function == FUNCTION_Comm_accept
                           ? PORT_SALT
                           : SPAWN_SALT;
}

word shape_comm_spawn(const struct frame *frame)
{
    return make_from_parent(frame, last_index(frame, 2), last_index(frame, 1), as_bridge);
}

static uint64_t members_hash(word comm, int (*group_of)(word, word *))
{
    word group = 0;
    group_of(comm, &group);
    uint64_t hash = group_hash(group);
    mpi.Group_free(&group);
    return hash;
}

/* With no common parent: by its members, `label`, and how many like it came before. */
static void define_grouped(word made, uint64_t label)
{
    struct comm_definition definition = {.kind = COMM_GROUPED, .parent = WORLD_COMM_ID};
    comm_measure(&definition, made);
    uint64_t own = members_hash(made, mpi.Comm_group);
    uint64_t other = definition.remote_size ? members_hash(made, mpi.Comm_remote_group) : 1;
    if (own && other) {
        definition.side = own > other;
        definition.salt = hash_mix(hash_mix(label, MIN(own, other)), MAX(own, other));
    } else if (definition.remote_size && own) {
        /* Each side has a world of its own, in which it can be known, as for MPI_Comm_connect. */
        definition.kind = COMM_BRIDGE;
        definition.side = SIDE_EITHER;
        definition.salt = GROUPS_SALT;
        definition.order = (uint32_t)hash_mix(own, comm_count_salt(own));
        comm_bind(comm_define(definition, NULL), SPACE_COMM, made);
        return;
    } else {
        return; /* its members come from several worlds: messages on it stay unmatched */
    }
    definition.order = comm_count_salt(definition.salt);
    comm_bind(comm_define(definition, NULL), SPACE_COMM, made);
}

/* `label_index` is that of a tag, which is a string if `label_is_text`; or 0 for none. */
static word make_from_groups(const struct frame *frame, unsigned label_index, bool label_is_text)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    word result = call_through(&call);
    if (succeeded(result) && new_handle(&call) != mpi.abi.comm_null)
        define_grouped(new_handle(&call), label_is_text
                                              ? hash_text(0, pointer_argument(frame, label_index))
                                          : label_index ? (uint32_t)int_argument(frame, label_index)
                                                        : 0);
    call_close(&call);
    return result;
}

word shape_comm_create_group(const struct frame *frame)
{
    return make_from_groups(frame, 2, false);
}

/* Only the leaders need agree on the tag. */
word shape_intercomm_create(const struct frame *frame)
{
    return make_from_groups(frame, 0, false);
}

word shape_comm_create_from_group(const struct frame *frame)
{
    return make_from_groups(frame, 1, true);
}

word shape_intercomm_create_from_groups(const struct frame *frame)
{
    return make_from_groups(frame, 4, true);
}

word shape_comm_bridge(const struct frame *frame)
{
    struct call call;
    if (frame->entry->function != FUNCTION_Comm_join)
        return make_from_parent(frame, 3, 4, as_bridge);
    if (!call_open(&call, frame))
        return forward(frame);
    word result = call_through(&call);
    if (succeeded(result) && new_handle(&call) != mpi.abi.comm_null) {
        struct comm *self = comm_find(&call, SPACE_COMM, mpi.abi.comm_self);
        struct comm_definition definition =
            comm_like(self, COMM_BRIDGE, comm_next_collective(self));
        definition.remote_size = 1;
        definition.side = SIDE_EITHER;
        definition.salt = JOIN_SALT;
        comm_bind(comm_define(definition, NULL), SPACE_COMM, new_handle(&call));
    }
    call_close(&call);
    return result;
}

word shape_comm_free(const struct frame *frame)
{
    struct call call;
    if (!argument(frame, 0) || !call_open(&call, frame))
        return forward(frame);
    struct comm *comm = comm_find(&call, SPACE_COMM, handle_at(pointer_argument(frame, 0), 0));
    word result = call_through(&call);
    if (succeeded(result))
        comm_unbind(comm);
    call_close(&call);
    return result;
}

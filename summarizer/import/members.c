/* From OTF2's locations and groups to processes, and who is in which communicator. */
#include "summarizer/import/archive.h"

static const char *host_of(const struct archive *archive, const struct location_group *group)
{
    /* EZTrace names no hosts, and each of its processes has a clock of its own. */
    if (archive->shortfalls.from_eztrace)
        return archive_text(archive, group->name);
    const struct named *parent = TABLE_FIND(archive->tree_nodes, group->parent);
    const struct named *node = parent;
    for (size_t steps = archive->tree_nodes.count; node && steps; steps--) {
        if (map_get(&archive->hosts, node->reference))
            return archive_text(archive, node->name);
        node = TABLE_FIND(archive->tree_nodes, node->parent);
    }
    return parent ? archive_text(archive, parent->name) : "";
}

/* Returns the location's process, or -1. */
static int32_t place_location(struct archive *archive, struct archive_location *location)
{
    struct location_group *group = TABLE_FIND(archive->location_groups, location->group);
    if (!group)
        return -1;
    group = TABLE_FIND(archive->location_groups, group->creator) ?: group;
    if (group->process < 0) {
        group->process = (int32_t)archive->processes.count;
        ARRAY_ADD(archive->processes)->host = host_of(archive, group);
    }
    *ARRAY_ADD(archive->processes.items[group->process].locations) =
        (uint32_t)(location - archive->locations.items);
    location->group = OTF2_UNDEFINED_LOCATION_GROUP; /* so that it is placed once */
    return group->process;
}

static void apply_property(struct archive *archive, const struct group_property *property)
{
    const struct location_group *group = TABLE_FIND(archive->location_groups, property->group);
    if (!group || group->process < 0 || property->value > INT32_MAX)
        return;
    struct archive_process *process = &archive->processes.items[group->process];
    const char *name = archive_text(archive, property->name);
    if (strcmp(name, PROPERTY_WORLD) == 0)
        process->world = property->value;
    else if (strcmp(name, PROPERTY_RANK) == 0)
        process->rank = (int32_t)property->value;
    else if (strcmp(name, PROPERTY_WORLD_SIZE) == 0)
        process->world_size = (uint32_t)property->value;
}

static void find_processes(struct archive *archive)
{
    const struct reference_list *ranks =
        TABLE_FIND(archive->groups, key_of(OTF2_GROUP_TYPE_COMM_LOCATIONS, 0));
    for (uint32_t rank = 0; ranks && rank < ranks->count; rank++) {
        struct archive_location *location = TABLE_FIND(archive->locations, ranks->items[rank]);
        int32_t index = location ? place_location(archive, location) : -1;
        *ARRAY_ADD(archive->world) = index < 0 ? PEER_UNKNOWN : index;
        if (index >= 0) {
            struct archive_process *process = &archive->processes.items[index];
            process->rank = (int32_t)rank;
            process->world_size = ranks->count;
            process->uses_mpi = true;
        }
    }
    size_t first_other = archive->processes.count;
    for (int metrics = 0; metrics <= 1; metrics++)
        ARRAY_EACH (location, archive->locations)
            if (location->only_metrics == metrics)
                place_location(archive, location);
    for (size_t index = first_other; index < archive->processes.count; index++) {
        struct archive_process *process = &archive->processes.items[index];
        process->world = UINT32_MAX;
        process->rank = (int32_t)(index - first_other);
        process->world_size = (uint32_t)(archive->processes.count - first_other);
    }
    ARRAY_EACH (property, archive->properties)
        apply_property(archive, property);
}

static struct membership *enrol(struct archive *archive, uint32_t process, uint32_t context,
                                uint32_t rank, uint8_t side)
{
    struct membership *membership =
        TABLE_ADD(archive->processes.items[process].memberships, context);
    *membership = (struct membership){.context = context, .rank = rank, .side = side};
    return membership;
}

static bool is_a_world(const struct archive *archive, const struct context *context)
{
    for (uint32_t rank = 0; rank < context->sizes[0]; rank++) {
        if (context->members[rank] < 0)
            return false;
        const struct archive_process *process = &archive->processes.items[context->members[rank]];
        if (process->rank != (int32_t)rank || process->world_size != context->sizes[0])
            return false;
    }
    return context->sizes[0] && !context->sizes[1] &&
           strcmp(archive_text(archive, context->name), "MPI_COMM_WORLD") == 0;
}

static void fill_context(struct archive *archive, uint32_t index)
{
    struct context *context = &archive->contexts.items[index];
    const struct context *comm = context;
    if (context->kind != COMM_GROUPED)
        comm = TABLE_FIND(archive->contexts, key_of(COMM_GROUPED, context->source));
    if (!comm)
        return;
    if (TABLE_FIND(archive->groups, key_of(OTF2_GROUP_TYPE_COMM_SELF, comm->groups[0]))) {
        context->sizes[0] = 1; /* with no members: each process has one of its own */
        return;
    }
    const struct reference_list *groups[2];
    for (int side = 0; side < 2; side++) {
        groups[side] =
            TABLE_FIND(archive->groups, key_of(OTF2_GROUP_TYPE_COMM_GROUP, comm->groups[side]));
        context->sizes[side] = groups[side] ? groups[side]->count : 0;
    }
    context->world_ranks = groups[0] && (groups[0]->flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS);
    int32_t *member = context->members =
        allocate((size_t)context->sizes[0] + context->sizes[1], sizeof *member);
    for (uint8_t side = 0; side < 2; side++)
        for (uint32_t rank = 0; groups[side] && rank < groups[side]->count; rank++, member++) {
            uint64_t listed = groups[side]->items[rank];
            *member = listed < archive->world.count ? archive->world.items[listed] : PEER_UNKNOWN;
            if (*member >= 0)
                enrol(archive, (uint32_t)*member, index, rank, side);
        }
}

void archive_find_members(struct archive *archive)
{
    find_processes(archive);
    for (uint32_t index = 0; index < archive->contexts.count; index++)
        fill_context(archive, index);
    struct map worlds = {0};
    ARRAY_EACH (context, archive->contexts)
        if (context->kind == COMM_GROUPED && context->members && is_a_world(archive, context) &&
            !map_get(&worlds, (uint64_t)context->members[0])) {
            map_put(&worlds, (uint64_t)context->members[0], true);
            context->kind = COMM_WORLD;
        }
    map_free(&worlds);
}

struct membership *archive_membership(struct archive *archive, uint32_t process,
                                      enum comm_kind kind, uint32_t reference)
{
    const struct context *context = TABLE_FIND(archive->contexts, key_of(kind, reference));
    if (!context)
        return NULL;
    uint32_t index = (uint32_t)(context - archive->contexts.items);
    struct membership *membership =
        TABLE_FIND(archive->processes.items[process].memberships, index);
    if (!membership && context->sizes[0] && !context->members)
        return enrol(archive, process, index, 0, 0);
    return membership;
}

static uint8_t peers_side(const struct context *context, const struct membership *membership)
{
    return context->sizes[1] && !membership->side;
}

int32_t archive_peer(const struct archive *archive, const struct membership *membership,
                     uint32_t rank)
{
    const struct context *context = &archive->contexts.items[membership->context];
    if (context->world_ranks) {
        if (rank >= archive->world.count || archive->world.items[rank] < 0)
            return PEER_NONE;
        const struct membership *peer = TABLE_FIND(
            archive->processes.items[archive->world.items[rank]].memberships, membership->context);
        rank = peer ? peer->rank : UINT32_MAX;
    }
    return rank < context->sizes[peers_side(context, membership)] ? (int32_t)rank : PEER_NONE;
}

struct channel *archive_channel(struct archive *archive, uint32_t process,
                                const struct membership *membership, int32_t peer, uint32_t tag,
                                bool sending)
{
    const struct context *context = &archive->contexts.items[membership->context];
    uint32_t first = peers_side(context, membership) ? context->sizes[0] : 0;
    uint32_t other = context->members ? (uint32_t)context->members[first + peer] : process;
    uint64_t key = hash_mix(hash_mix(0, key_of(membership->context, tag)),
                            sending ? key_of(process, other) : key_of(other, process));
    return TABLE_FIND(archive->channels, key) ?: TABLE_ADD(archive->channels, key);
}

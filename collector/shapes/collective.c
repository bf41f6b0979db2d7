/* Collectives that move data. A call's bytes are this rank's share: what it puts in, or for a
 * broadcast or scatter what it gets. Arguments that MPI ignores at this rank are never looked at.
 */
#include "collector/shapes/collective.h"

typedef uint64_t share_function(const struct call *call, struct collective collective);

static void keep_persistent(const struct call *call, struct collective collective, uint64_t bytes)
{
    /* Ranks may start persistent collectives in different orders, so each has its own. */
    struct comm *own = comm_define(comm_like(collective.comm, COMM_PERSISTENT, collective.number),
                                   function_table[call->frame->entry->function].name);
    request_keep(call, EVENT_COLLECTIVE, own, collective.root, 0, bytes);
    if (own != &unknown_comm)
        comm_release(own);
}

/* The root, if there is one, comes just before the communicator. */
ALWAYS_INLINE word run(const struct frame *frame, unsigned comm_index, bool rooted,
                       share_function *share)
{
    struct call call;
    if (!call_open(&call, frame))
        return forward(frame);
    struct collective collective = {.comm = comm_argument(&call, comm_index),
                                    .root = rooted ? peer_of(int_argument(frame, comm_index - 1))
                                                   : PEER_NONE};
    word result = collective_through(&call, &collective);
    if (succeeded(result)) {
        struct call copy = call;
        bool takes_part = !rooted || collective.root != PEER_NONE;
        uint64_t bytes = takes_part ? share(&copy, collective) : 0;
        if (UNLIKELY(frame->entry->form & FORM_PERSISTENT))
            keep_persistent(&copy, collective, bytes);
        else
            collective_record(&call, collective, bytes);
    }
    call_close(&call);
    return result;
}

static bool in_place(const struct call *call, unsigned index)
{
    return argument(call->frame, index) == mpi.abi.in_place;
}

static int64_t count_at(const struct call *call, unsigned index, size_t item)
{
    const void *counts = pointer_argument(call->frame, index);
    return call->frame->entry->form & FORM_LARGE ? ((const int64_t *)counts)[item]
                                                 : ((const int *)counts)[item];
}

/* Its rank and sizes, also if it was made out of our sight. */
static struct comm_definition sizes_of(const struct call *call, struct collective collective)
{
    struct comm_definition sizes = comm_like(collective.comm, COMM_NONE, 0);
    unsigned form = call->frame->entry->form;
    unsigned after = form & FORM_PERSISTENT ? 2 : form & FORM_REQUEST ? 1 : 0;
    if (collective.comm == &unknown_comm)
        comm_measure(&sizes, handle_argument(call->frame, last_index(call->frame, after)));
    return sizes;
}

static size_t peer_count(const struct call *call, struct collective collective)
{
    struct comm_definition sizes = sizes_of(call, collective);
    return sizes.remote_size ?: sizes.size;
}

static uint64_t own_item_bytes(const struct call *call, struct collective collective,
                               unsigned counts, unsigned type)
{
    return call_bytes(call, count_at(call, counts, sizes_of(call, collective).rank),
                      handle_argument(call->frame, type));
}

static uint64_t summed_bytes(const struct call *call, unsigned counts, unsigned type, size_t items)
{
    int64_t count = 0;
    for (size_t i = 0; i < items; i++)
        count += count_at(call, counts, i);
    return call_bytes(call, count, handle_argument(call->frame, type));
}

static uint64_t typed_bytes(const struct call *call, unsigned counts, unsigned types, size_t items)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < items; i++)
        if (count_at(call, counts, i) > 0)
            bytes += call_bytes(call, count_at(call, counts, i),
                                handle_at(pointer_argument(call->frame, types), i));
    return bytes;
}

static size_t out_degree(const struct call *call, struct collective collective, unsigned comm_index)
{
    word comm = handle_argument(call->frame, comm_index);
    int topology = 0;
    int degree = 0;
    int unused;
    mpi.Topo_test(comm, &topology);
    if (topology == mpi.abi.cart && mpi.Cartdim_get(comm, &degree) == 0)
        degree *= 2;
    else if (topology == mpi.abi.graph)
        mpi.Graph_neighbors_count(comm, (int)sizes_of(call, collective).rank, &degree);
    else if (topology == mpi.abi.dist_graph)
        mpi.Dist_graph_neighbors_count(comm, &unused, &degree, &unused);
    return (size_t)degree;
}

/* Defines shape_NAME, given the communicator's index and then the body of a share_function. */
#define COLLECTIVE(name, comm_index, rooted)                                                       \
    ALWAYS_INLINE share_function share_of_##name;                                                  \
    word shape_##name(const struct frame *frame)                                                   \
    {                                                                                              \
        return run(frame, comm_index, rooted, share_of_##name);                                    \
    }                                                                                              \
    ALWAYS_INLINE uint64_t share_of_##name(__attribute__((unused)) const struct call *call,        \
                                           __attribute__((unused)) struct collective collective)

COLLECTIVE(barrier, 0, false)
{
    return 0;
}

COLLECTIVE(bcast, 4, true)
{
    return call_buffer_bytes(call, 1, 2);
}

/* On an intercommunicator, the root puts nothing in and keeps nothing. */
COLLECTIVE(gather, 7, true)
{
    if (collective.root == PEER_SELF)
        return 0;
    return in_place(call, 0) ? call_buffer_bytes(call, 4, 5) : call_buffer_bytes(call, 1, 2);
}

COLLECTIVE(gatherv, 8, true)
{
    if (collective.root == PEER_SELF)
        return 0;
    return in_place(call, 0) ? own_item_bytes(call, collective, 4, 6)
                             : call_buffer_bytes(call, 1, 2);
}

COLLECTIVE(scatter, 7, true)
{
    if (collective.root == PEER_SELF)
        return 0;
    return in_place(call, 3) ? call_buffer_bytes(call, 1, 2) : call_buffer_bytes(call, 4, 5);
}

COLLECTIVE(scatterv, 8, true)
{
    if (collective.root == PEER_SELF)
        return 0;
    return in_place(call, 4) ? own_item_bytes(call, collective, 1, 3)
                             : call_buffer_bytes(call, 5, 6);
}

COLLECTIVE(allgather, 6, false)
{
    return in_place(call, 0) ? call_buffer_bytes(call, 4, 5) : call_buffer_bytes(call, 1, 2);
}

COLLECTIVE(allgatherv, 7, false)
{
    return in_place(call, 0) ? own_item_bytes(call, collective, 4, 6)
                             : call_buffer_bytes(call, 1, 2);
}

COLLECTIVE(alltoall, 6, false)
{
    return peer_count(call, collective) *
           (in_place(call, 0) ? call_buffer_bytes(call, 4, 5) : call_buffer_bytes(call, 1, 2));
}

COLLECTIVE(alltoallv, 8, false)
{
    unsigned side = in_place(call, 0) ? 4 : 0;
    return summed_bytes(call, side + 1, side + 3, peer_count(call, collective));
}

COLLECTIVE(alltoallw, 8, false)
{
    unsigned side = in_place(call, 0) ? 4 : 0;
    return typed_bytes(call, side + 1, side + 3, peer_count(call, collective));
}

COLLECTIVE(reduce, 6, true)
{
    return collective.root == PEER_SELF ? 0 : call_buffer_bytes(call, 2, 3);
}

COLLECTIVE(allreduce, 5, false)
{
    return call_buffer_bytes(call, 2, 3);
}

COLLECTIVE(reduce_scatter, 5, false)
{
    return summed_bytes(call, 2, 3, sizes_of(call, collective).size);
}

COLLECTIVE(reduce_scatter_block, 5, false)
{
    return sizes_of(call, collective).size * call_buffer_bytes(call, 2, 3);
}

COLLECTIVE(neighbor_allgather, 6, false)
{
    return out_degree(call, collective, 6) ? call_buffer_bytes(call, 1, 2) : 0;
}

COLLECTIVE(neighbor_allgatherv, 7, false)
{
    return out_degree(call, collective, 7) ? call_buffer_bytes(call, 1, 2) : 0;
}

COLLECTIVE(neighbor_alltoall, 6, false)
{
    size_t degree = out_degree(call, collective, 6);
    return degree ? degree * call_buffer_bytes(call, 1, 2) : 0;
}

COLLECTIVE(neighbor_alltoallv, 8, false)
{
    return summed_bytes(call, 1, 3, out_degree(call, collective, 8));
}

COLLECTIVE(neighbor_alltoallw, 8, false)
{
    return typed_bytes(call, 1, 3, out_degree(call, collective, 8));
}

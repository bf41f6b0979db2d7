/* Collectives on 3 ranks. Rank 1 is the root. */
#include "scenario.h"

enum { ROOT = 1 };

static int out[64], in[64];
static const int counts[3] = {1, 2, 3}, offsets[3] = {0, 1, 3};

SCENARIO(collectives)
{
    const int own[3] = {rank + 1, rank + 1, rank + 1}, spaced[3] = {0, 4, 8};
    out[0] = rank;
    MPI_Barrier(WORLD);
    MPI_Bcast(in, 5, MPI_INT, ROOT, WORLD);
    MPI_Reduce(out, in, 6, MPI_INT, MPI_SUM, ROOT, WORLD);
    MPI_Allreduce(out, in, 7, MPI_INT, MPI_SUM, WORLD);
    REQUIRE(in[0] == 3);
    MPI_Scan(out, in, 8, MPI_INT, MPI_SUM, WORLD);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, ROOT, WORLD);
    MPI_Gatherv(out, rank + 1, MPI_INT, in, counts, offsets, MPI_INT, ROOT, WORLD);
    MPI_Scatter(out, 3, MPI_INT, in, 3, MPI_INT, ROOT, WORLD);
    MPI_Scatterv(out, counts, offsets, MPI_INT, in, rank + 1, MPI_INT, ROOT, WORLD);
    MPI_Allgather(out, 4, MPI_INT, in, 4, MPI_INT, WORLD);
    MPI_Allgatherv(out, rank + 1, MPI_INT, in, counts, offsets, MPI_INT, WORLD);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(out, counts, offsets, MPI_INT, in, own, spaced, MPI_INT, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, 3, MPI_INT, MPI_SUM, WORLD);
}

/* The amounts of `collectives`, with rubbish in every argument that the standard lets MPI ignore.
 */
SCENARIO(ignored_arguments)
{
    MPI_Datatype none = MPI_DATATYPE_NULL;
    in[4 * (size_t)rank] = rank;
    MPI_Allgather(MPI_IN_PLACE, 0, none, in, 4, MPI_INT, WORLD);
    REQUIRE(in[0] == 0 && in[4] == 1 && in[8] == 2);
    MPI_Allgatherv(MPI_IN_PLACE, 99, none, in, counts, offsets, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 99, none, in, 2, MPI_INT, WORLD);
    if (rank == ROOT) {
        MPI_Gather(MPI_IN_PLACE, 99, none, in, 2, MPI_INT, ROOT, WORLD);
        MPI_Gatherv(MPI_IN_PLACE, 99, none, in, counts, offsets, MPI_INT, ROOT, WORLD);
        MPI_Scatter(out, 3, MPI_INT, MPI_IN_PLACE, 99, none, ROOT, WORLD);
        MPI_Scatterv(out, counts, offsets, MPI_INT, MPI_IN_PLACE, 99, none, ROOT, WORLD);
    } else {
        MPI_Gather(out, 2, MPI_INT, NULL, 99, none, ROOT, WORLD);
        MPI_Gatherv(out, rank + 1, MPI_INT, NULL, NULL, NULL, none, ROOT, WORLD);
        MPI_Scatter(NULL, 99, none, in, 3, MPI_INT, ROOT, WORLD);
        MPI_Scatterv(NULL, NULL, NULL, none, in, rank + 1, MPI_INT, ROOT, WORLD);
    }
}

SCENARIO(nonblocking_collectives)
{
    MPI_Request requests[3];
    out[0] = rank;
    MPI_Ibarrier(WORLD, &requests[0]);
    MPI_Ibcast(&in[32], 5, MPI_INT, ROOT, WORLD, &requests[1]);
    MPI_Iallreduce(out, in, 7, MPI_INT, MPI_SUM, WORLD, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    REQUIRE(in[0] == 3);
}

/* On a ring each rank has two neighbours; in the graph, rank 0 sends to the others. */
SCENARIO(neighbourhood)
{
    MPI_Comm ring, star;
    MPI_Request request;
    MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
    MPI_Neighbor_alltoall(out, 3, MPI_INT, in, 3, MPI_INT, ring);
    MPI_Ineighbor_alltoallv(out, (int[]){2, 2}, (int[]){0, 2}, MPI_INT, in, (int[]){2, 2},
                            (int[]){0, 2}, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    const int weights[2] = {1, 1};
    MPI_Dist_graph_create_adjacent(WORLD, rank != 0, (int[]){0}, weights, rank == 0 ? 2 : 0,
                                   (int[]){1, 2}, weights, MPI_INFO_NULL, 0, &star);
    MPI_Neighbor_alltoallv(out, (int[]){1, 2}, (int[]){0, 1}, MPI_INT, in, &rank, (int[]){0},
                           MPI_INT, star);
    MPI_Comm_free(&star);
    MPI_Comm_free(&ring);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
SCENARIO(persistent_collective)
{
    MPI_Request request;
    out[0] = rank;
    MPI_Allreduce_init(out, in, 7, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 4; round++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    REQUIRE(in[0] == 3);
    MPI_Request_free(&request);
}
#endif

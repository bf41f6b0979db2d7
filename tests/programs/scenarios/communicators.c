/* Peers must come out as ranks of the world, whatever communicator carried the message. */
#include "scenario.h"

/* Rank 0 of `comm` sends one int to its last rank. Frees `comm`. */
static void first_to_last(MPI_Comm comm, int tag)
{
    if (comm == MPI_COMM_NULL)
        return;
    int own, count, data = 0;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &count);
    if (own == 0)
        MPI_Send(&data, 1, MPI_INT, count - 1, tag, comm);
    if (own == count - 1)
        MPI_Recv(&data, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
}

/* 4 ranks. */
SCENARIO(communicators)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Group world, some;
    MPI_Comm_dup(WORLD, &comm);
    first_to_last(comm, 1);
    MPI_Comm_split(WORLD, rank % 2, -rank, &comm);
    first_to_last(comm, 2);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 3, (int[]){2, 0, 1}, &some);
    MPI_Comm_create(WORLD, some, &comm);
    first_to_last(comm, 3);
    if (rank != 3) {
        MPI_Comm_create_group(WORLD, some, 77, &comm);
        first_to_last(comm, 4);
    }
    MPI_Comm_idup(WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    first_to_last(comm, 5);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
    first_to_last(comm, 6);

    MPI_Comm grid;
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &grid);
    MPI_Cart_sub(grid, (int[]){0, 1}, &comm);
    first_to_last(comm, 7);
}

/* Joins the lower and upper half of the world. The upper half's last rank sends to rank 0, which
 * frees the communicator before its receive is complete; then rank 0 broadcasts upwards. */
static void bridge_halves(int rounds)
{
    const int lower_size = size / 2, upper = rank >= lower_size;
    for (int round = 0; round < rounds; round++) {
        MPI_Comm half, bridge;
        MPI_Request request = MPI_REQUEST_NULL;
        int data = round, received = -1, announced = rank == 0 ? round : -1;
        MPI_Comm_split(WORLD, upper, rank, &half);
        MPI_Intercomm_create(half, 0, WORLD, upper ? 0 : lower_size, 99, &bridge);
        if (rank == 0)
            MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 1, bridge, &request);
        if (rank == size - 1)
            MPI_Send(&data, 1, MPI_INT, 0, 1, bridge);
        int lower_root = rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
        MPI_Bcast(&announced, 1, MPI_INT, upper ? 0 : lower_root, bridge);
        REQUIRE(!upper || announced == round);
        if (round == 0) {
            MPI_Comm merged;
            MPI_Intercomm_merge(bridge, !upper, &merged);
            first_to_last(merged, 2);
        }
        MPI_Comm_free(&bridge);
        MPI_Comm_free(&half);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE(rank != 0 || received == round);
    }
}

SCENARIO(intercommunicators)
{
    bridge_halves(5);
}

SCENARIO(recycled_communicators)
{
    bridge_halves(5000);
}

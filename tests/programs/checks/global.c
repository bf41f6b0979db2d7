/* Mistakes that take two ranks to see. */
#include "cases.h"

#include <pthread.h>

CASE(message_type)
{
    if (rank == 0)
        MPI_Send(data, 2, MPI_INT, 1, 0, WORLD); /* at: message_type */
    else
        MPI_Recv(other, 9, wrong ? MPI_FLOAT : MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 IGNORE); /* at: message_type */
}

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second)
{
    MPI_Datatype pair, pairs;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){8, 0}, (MPI_Datatype[]){first, second},
                           &pair);
    MPI_Type_vector(3, 1, 2, pair, &pairs);
    MPI_Type_free(&pair);
    MPI_Type_commit(&pairs);
    return pairs;
}

CASE(struct_type)
{
    MPI_Datatype type = pair_of(MPI_DOUBLE, wrong ? MPI_FLOAT : MPI_INT);
    for (int i = 0; i < 64; i++)
        data[i] = i;
    if (rank == 0)
        MPI_Send(data, 1, type, 1, 0, WORLD); /* at: struct_type */
    else
        MPI_Recv(other, 5, MPI_DOUBLE_INT, 0, 0, WORLD, IGNORE); /* at: struct_type */
    MPI_Type_free(&type);
}

CASE(truncated)
{
    if (rank == 0)
        MPI_Send(data, 2 + wrong, MPI_INT, 1, 0, WORLD); /* at: truncated */
    else
        MPI_Recv(other, 2, MPI_INT, 0, 0, WORLD, IGNORE); /* at: truncated */
}

CASE(corrupted)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(data, 4, MPI_INT, 1, 0, WORLD); /* at: corrupted */
        MPI_Send(data, 0, MPI_INT, 1, 0, WORLD);
        return;
    }
    MPI_Irecv(other, 4, MPI_INT, 0, 0, WORLD, &request); /* at: corrupted */
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
    other[wrong ? 3 : 4]++;
    MPI_Wait(&request, IGNORE);
}

CASE(never_received)
{
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, 1, 77, WORLD); /* at: never_received */
    else if (!wrong)
        MPI_Recv(other, 1, MPI_INT, 0, 77, WORLD, IGNORE);
    MPI_Barrier(WORLD);
}

CASE(race)
{
    MPI_Request request;
    MPI_Isend(data, 1, MPI_INT, 0, 3, WORLD, &request);
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i < 2; i++)
        MPI_Recv(other, 1, MPI_INT, wrong ? MPI_ANY_SOURCE : i, 3, WORLD, IGNORE); /* at: race */
    MPI_Wait(&request, IGNORE);
}

CASE(deadlock)
{
    if (rank == 0 && !wrong)
        MPI_Send(data, 1, MPI_INT, 1, 0, WORLD);
    if (rank == 1 || wrong)
        MPI_Recv(other, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE); /* at: deadlock */
}

CASE(both_send_first)
{
    if (!wrong) {
        MPI_Sendrecv(data, 1, MPI_INT, 1 - rank, 0, other, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
        return;
    }
    MPI_Send(data, 1, MPI_INT, 1 - rank, 0, WORLD); /* at: both_send_first */
    MPI_Recv(other, 1, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
}

CASE(send_across_barrier)
{
    if (rank == 0)
        MPI_Send(data, 1, MPI_INT, 1, 0, WORLD); /* at: send_across_barrier */
    if (wrong)
        MPI_Barrier(WORLD); /* at: send_across_barrier */
    if (rank == 1)
        MPI_Recv(other, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

CASE(collective_type)
{
    MPI_Bcast(data, 2, wrong && rank ? MPI_FLOAT : MPI_INT, 0, WORLD); /* at: collective_type */
}

CASE(collective_size)
{
    MPI_Gatherv(data, 2, MPI_INT, other, (int[]){2, 2 + wrong}, (int[]){0, 2}, MPI_INT, 0,
                WORLD); /* at: collective_size */
}

/* The second block lands on the first. */
CASE(collective_corrupted)
{
    data[0] = data[1] = rank + 1;
    MPI_Gatherv(data, 2, MPI_INT, other, (int[]){2, 2}, (int[]){0, 2 - wrong}, MPI_INT, 0,
                WORLD); /* at: collective_corrupted */
}

CASE(collective_root)
{
    MPI_Bcast(data, 0, MPI_INT, wrong ? rank : 0, WORLD); /* at: collective_root */
}

CASE(collective_reduction)
{
    MPI_Allreduce(data, other, 1, MPI_INT, wrong && rank ? MPI_MAX : MPI_SUM,
                  WORLD); /* at: collective_reduction */
}

CASE(collective_operation)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (wrong && rank)
        MPI_Reduce(data, other, 0, MPI_INT, MPI_SUM, 0, comm); /* at: collective_operation */
    else
        MPI_Bcast(data, 0, MPI_INT, 0, comm); /* at: collective_operation */
    MPI_Comm_free(&comm);
}

CASE(collective_parameter)
{
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){wrong && rank}, 0,
                    &grid); /* at: collective_parameter */
    MPI_Comm_free(&grid);
}

CASE(comm_free)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (!wrong || rank == 0)
        MPI_Comm_free(&comm); /* at: comm_free */
}

static void *exchange_many(void *unused)
{
    for (int round = 0; round < 200; round++) {
        int sent = (int)(size_t)&round + round, received;
        MPI_Request requests[2];
        MPI_Irecv(&received, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[0]);
        MPI_Isend(&sent, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[1]);
        MPI_Wait(&requests[1], IGNORE);
        sent = 0;
        MPI_Wait(&requests[0], IGNORE);
    }
    return unused;
}

/* Correct, as are the rest: threads share a channel. It must be the first case of its run. */
CASE(threads)
{
    pthread_t thread;
    pthread_create(&thread, NULL, exchange_many, NULL);
    exchange_many(NULL);
    pthread_join(thread, NULL);
}

/* Small sends may all get one handle. */
CASE(shared_handles)
{
    MPI_Request requests[8];
    for (int i = 0; i < 4; i++) {
        MPI_Irecv(other + i, 1, MPI_INT, 1 - rank, i, WORLD, &requests[4 + i]);
        MPI_Isend(data + i, 1, MPI_INT, 1 - rank, i, WORLD, &requests[i]);
    }
    for (int i = 0; i < 8; i++) {
        MPI_Wait(&requests[i], IGNORE);
        data[i % 4]++;
    }
}

CASE(cancelled_and_probed)
{
    MPI_Request request;
    MPI_Message message;
    MPI_Irecv(other, 1, MPI_FLOAT, MPI_ANY_SOURCE, 9, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, IGNORE);
    MPI_Barrier(WORLD);
    MPI_Isend(data, 3, MPI_INT, 1 - rank, 9, WORLD, &request);
    MPI_Mprobe(MPI_ANY_SOURCE, 9, WORLD, &message, IGNORE);
    MPI_Mrecv(other, 3, MPI_INT, &message, IGNORE);
    MPI_Wait(&request, IGNORE);
}

CASE(in_place)
{
    for (int i = 0; i < 8; i++)
        data[i] = 8 * rank + i;
    MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, data, 2, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, data, 3, MPI_INT, WORLD);
    MPI_Gather(rank ? data : MPI_IN_PLACE, 2, MPI_INT, rank ? NULL : data, 2, MPI_INT, 0, WORLD);
    MPI_Scatter(rank ? NULL : data, 2, MPI_INT, rank ? data : MPI_IN_PLACE, 2, MPI_INT, 0, WORLD);
    MPI_Reduce_scatter(MPI_IN_PLACE, data, (int[]){1, 3}, MPI_INT, MPI_SUM, WORLD);
    MPI_Sendrecv_replace(data, 4, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, IGNORE);
}

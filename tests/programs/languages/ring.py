"""See ring.c."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD


def send_values(rank):
    values = array("d", [0] * 4)
    for _ in range(100):
        if rank == 0:
            world.Send(values, 1, 1)
        if rank == 1:
            world.Recv(values, 0, 1)


def main():
    rank, size = world.Get_rank(), world.Get_size()
    send_values(rank)
    outgoing, incoming = array("i", [0] * 3), array("i", [0] * 3)
    receiving = world.Irecv(incoming, MPI.ANY_SOURCE, 2)
    sending = world.Isend(outgoing, (rank + 1) % size, 2)
    MPI.Request.Waitall([receiving, sending])
    total = array("i", [rank + 1])
    world.Allreduce(MPI.IN_PLACE, total)
    world.Barrier()
    if rank == 0:
        print("sum", total[0])


main()

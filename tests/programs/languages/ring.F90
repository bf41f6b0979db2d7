! See ring.c. Built with -DMPIF_H for mpif.h, and without for the mpi module.
program ring
#ifdef MPIF_H
  implicit none
  include 'mpif.h'
#else
  use mpi
  implicit none
#endif
  integer :: rank, size, total, i, error, requests(2)
  integer :: outgoing(3) = 0, incoming(3)
  double precision :: values(4) = 0

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  do i = 1, 100
    if (rank == 0) call MPI_Send(values, 4, MPI_DOUBLE_PRECISION, 1, 1, MPI_COMM_WORLD, error)
    if (rank == 1) call MPI_Recv(values, 4, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end do
  call MPI_Irecv(incoming, 3, MPI_INTEGER, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, requests(1), error)
  call MPI_Isend(outgoing, 3, MPI_INTEGER, mod(rank + 1, size), 2, MPI_COMM_WORLD, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  total = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 0) print '(a, i0)', 'sum ', total
  call MPI_Finalize(error)
end program

! See ring.c. This one omits ierror, and sends and receives strided array sections.
program ring
  use mpi_f08
  implicit none
  integer :: rank, size, total, i
  integer :: outgoing(3) = 0, incoming(3)
  double precision :: values(8) = 0
  type(MPI_Request) :: requests(2)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, size)
  if (rank == 0) values = [1, 2, 3, 4, 5, 6, 7, 8]
  do i = 1, 100
    if (rank == 0) call MPI_Send(values(1:8:2), 4, MPI_DOUBLE_PRECISION, 1, 1, MPI_COMM_WORLD)
    if (rank == 1) call MPI_Recv(values(2:8:2), 4, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end do
  if (rank == 1 .and. any(nint(values) /= [0, 1, 0, 3, 0, 5, 0, 7])) error stop 'wrong data'
  call MPI_Irecv(incoming, 3, MPI_INTEGER, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(outgoing, 3, MPI_INTEGER, mod(rank + 1, size), 2, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  total = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Barrier(MPI_COMM_WORLD)
  if (rank == 0) print '(a, i0)', 'sum ', total
  call MPI_Finalize()
end program

! The loops "null" and "self" of mpi_load.c, through the mpi module or, with -DF08, mpi_f08.
program mpi_load
#ifdef F08
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#else
  use mpi
  implicit none
  integer :: request
#endif
  character(32) :: mode, text
  integer :: steps, calls, rank, ranks, i, error
  integer(8) :: start, finish, rate
  double precision :: outgoing = 0, incoming, seconds, slowest

  call get_command_argument(1, mode)
  call get_command_argument(2, text)
  read (text, *) steps
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)

  call MPI_Barrier(MPI_COMM_WORLD, error)
  call system_clock(start, rate)
  if (mode == 'null') then
    do i = 1, steps
      call MPI_Send(outgoing, 1, MPI_DOUBLE_PRECISION, MPI_PROC_NULL, 1, MPI_COMM_WORLD, error)
    end do
    calls = steps
  else
    do i = 1, steps
      call MPI_Irecv(incoming, 1, MPI_DOUBLE_PRECISION, rank, 1, MPI_COMM_WORLD, request, error)
      call MPI_Send(outgoing, 1, MPI_DOUBLE_PRECISION, rank, 1, MPI_COMM_WORLD, error)
      call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    end do
    calls = 3 * steps
  end if
  call system_clock(finish)
  seconds = dble(finish - start) / dble(rate)

  call MPI_Reduce(seconds, slowest, 1, MPI_DOUBLE_PRECISION, MPI_MAX, 0, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
  if (rank == 0) print '(a, i0, a, f0.1)', 'calls=', calls * ranks, ' ns_per_call=', 1d9 * slowest / calls
end program

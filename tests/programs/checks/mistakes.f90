! Usage: mistakes right|wrong
program mistakes
  use mpi
  implicit none
  integer :: rank, request, ierror, wrong_type, operator
  integer, volatile :: numbers(4) = 0
  integer :: total(4)
  character(len=8) :: mode

  call get_command_argument(1, mode)
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  wrong_type = merge(MPI_REAL, MPI_INTEGER, mode == 'wrong')
  operator = merge(MPI_MAX, MPI_SUM, mode == 'wrong' .and. rank == 1)

  if (rank == 0) then
    call MPI_Isend(numbers, 4, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, request, ierror) ! at: type modified
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    if (mode == 'wrong') numbers(2) = 1
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  else
    call MPI_Recv(numbers, 4, wrong_type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror) ! at: type
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
  end if
  call MPI_Allreduce(numbers, total, 4, MPI_INTEGER, operator, MPI_COMM_WORLD, ierror) ! at: operator
  call MPI_Finalize(ierror)
end program

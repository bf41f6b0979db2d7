! Fortran's special arguments, on 3 ranks: each is an address that only MPI's own binding knows.
program markers
  use mpi
  implicit none
  integer :: rank, total, error, i, key, requests(2), absolute
  integer, volatile :: numbers(100, 2) = 0
  integer(MPI_ADDRESS_KIND) :: address(1), attribute
  logical :: found
  character(MPI_MAX_OBJECT_NAME) :: name

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  total = rank
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (total /= 3) error stop 'MPI_IN_PLACE'

  if (rank == 0) then
    do i = 1, 2
      call MPI_Irecv(numbers(1, i), 100, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, &
                     MPI_COMM_WORLD, requests(i), error)
    end do
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    if (numbers(1, 1) + numbers(1, 2) /= 3) error stop 'MPI_BOTTOM'
  else
    numbers(1, 1) = rank
    call MPI_Get_address(numbers(1, 1), address(1), error)
    call MPI_Type_create_hindexed(1, [10 * rank], address, MPI_INTEGER, absolute, error)
    call MPI_Type_commit(absolute, error)
    call MPI_Send(MPI_BOTTOM, 1, absolute, 0, 100 + rank, MPI_COMM_WORLD, error)
  end if
  call MPI_Sendrecv(rank, 1, MPI_INTEGER, 0, 7, total, 1, MPI_INTEGER, MPI_ANY_SOURCE, &
                    MPI_ANY_TAG, MPI_COMM_SELF, MPI_STATUS_IGNORE, error)
  if (any(MPI_STATUS_IGNORE /= 0) .or. any(MPI_STATUSES_IGNORE /= 0)) error stop 'marker written'

  ! Attributes never reach MPI's C functions, and a string's length is a hidden argument.
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, &
                              0_MPI_ADDRESS_KIND, error)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 42_MPI_ADDRESS_KIND, error)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, key, attribute, found, error)
  if (.not. found .or. attribute /= 42) error stop 'attribute'
  call MPI_Comm_set_name(MPI_COMM_WORLD, 'everyone', error)
  call MPI_Comm_get_name(MPI_COMM_WORLD, name, i, error)
  if (name /= 'everyone') error stop 'name'

  call barrier_in_c()
  call MPI_Finalize(error)
end program

! The same calls through each of the three Fortran bindings, for two ranks.
subroutine through_header(other)
    implicit none
    include 'mpif.h'
    integer :: other, request, ierror, numbers(1)

    numbers = 0
    call MPI_Isend(numbers, 1, MPI_INTEGER, other, 0, MPI_COMM_WORLD, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call MPI_Recv(numbers, 1, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
end subroutine

subroutine through_module(other)
    use mpi
    implicit none
    integer :: other, request, ierror, numbers(10)

    numbers = 0
    call MPI_Isend(numbers, 10, MPI_INTEGER, other, 0, MPI_COMM_WORLD, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call MPI_Recv(numbers, 10, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    call MPI_Pcontrol(0)
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
    call MPI_Pcontrol(1)
end subroutine

program bindings
    use mpi_f08
    implicit none
    type(MPI_Request) :: request
    integer :: rank, numbers(100), received(100)

    numbers = 1
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call through_header(1 - rank)
    call through_module(1 - rank)
    call MPI_Isend(numbers, 100, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request)
    call MPI_Recv(received, 100, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Allreduce(MPI_IN_PLACE, numbers, 100, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call MPI_Finalize()
    if (any(numbers /= 2) .or. any(received /= 1)) error stop 'wrong data'
end program

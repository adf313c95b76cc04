! Marks the two phases of a heat equation as regions, and counts the whole with a set.
!
!     gfortran -O2 stencil.f90 $(pkg-config --cflags --libs quipu-fortran) -o stencil
!     quipu stat -- ./stencil
program stencil
    use quipu
    implicit none
    integer, parameter :: n = 1000, steps = 20
    real, allocatable :: grid(:, :), next(:, :)
    type(quipu_context) :: context
    type(quipu_set) :: set
    type(quipu_value) :: values(3)
    character(200) :: message
    integer :: stat, i

    call quipu_open(context)
    call quipu_set_create(context, 'task-clock,page-faults,instructions', set, stat, message)
    if (stat /= QUIPU_OK) then
        print '(a)', trim(message)
        stop 1
    end if
    call quipu_set_start(set)

    call quipu_region_begin('set-up')
    allocate (grid(n, n), next(n, n), source=0.0)
    grid(:, 1) = 100
    call quipu_region_end('set-up')

    do i = 1, steps
        call quipu_region_begin('sweep')
        next(2:n - 1, 2:n - 1) = (grid(:n - 2, 2:n - 1) + grid(3:, 2:n - 1) + &
                                  grid(2:n - 1, :n - 2) + grid(2:n - 1, 3:))/4
        grid(2:n - 1, 2:n - 1) = next(2:n - 1, 2:n - 1)
        call quipu_region_end('sweep')
    end do

    call quipu_set_stop(set, values)
    print '(a, f0.2)', 'temperature beside the hot edge: ', grid(n/2, 2)
    do i = 1, quipu_set_size(set)
        if (quipu_value_available(values(i))) then
            print '(a, t15, i12, 1x, a, t32, a)', quipu_event_name(set, i), values(i)%count, &
                quipu_event_unit(set, i), quipu_quality_text(values(i)%quality)
        else
            print '(a, t15, a)', quipu_event_name(set, i), quipu_value_reason(set, i, values(i))
        end if
    end do
    call quipu_close(context)
    deallocate (grid, next)
end program

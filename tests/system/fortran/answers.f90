! Known answers and mistakes, through the Fortran module. Stops with a message at the first fault.
program answers
    use, intrinsic :: iso_c_binding
    use quipu
    implicit none
    integer, parameter :: pages = 500, stride = 65536

    call count_with_a_set()
    call make_mistakes()
    call mark_regions()

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what

        if (holds) return
        print '(2a)', 'wrong: ', what
        stop 1
    end subroutine

    ! Each step takes at most one fault, and at least one in 32 does, even on huge pages.
    subroutine touch(memory)
        integer(c_int8_t), volatile, intent(inout) :: memory(:)

        memory(stride::stride) = 1
    end subroutine

    subroutine count_with_a_set()
        integer(c_int8_t), allocatable :: memory(:)
        type(quipu_context) :: context
        type(quipu_set) :: set
        type(quipu_value) :: lap(3), rest(3)
        character(80) :: events = 'page-faults, task-clock, cpu_none/x/'
        integer :: stat

        allocate (memory(pages*stride))
        call quipu_open(context, stat)
        call quipu_set_create(context, events, set, stat, target=quipu_target(QUIPU_TARGET_SELF))
        call check(stat == QUIPU_OK .and. quipu_set_size(set) == 3, 'create')
        call quipu_set_start(set)
        call touch(memory)
        call quipu_set_lap(set, lap)
        call quipu_set_stop(set, rest, stat)
        call check(lap(1)%count >= pages/32 - 1 .and. lap(1)%count <= 2*pages + 50, 'faults')
        call check(stat == QUIPU_OK .and. rest(1)%count < 10, 'faults after the lap')
        call check(quipu_event_name(set, 2) == 'task-clock', 'name')
        call check(quipu_event_unit(set, 2) == 'ns' .and. quipu_event_unit(set, 1) == '', 'unit')
        call check(nint(quipu_event_amount(set, 2, lap(2)), c_int64_t) == lap(2)%count, 'amount')
        call check(quipu_quality_text(lap(2)%quality) == 'exact', 'quality')
        call check(lap(2)%coverage == QUIPU_FULL_COVERAGE, 'coverage')
        call check(.not. quipu_value_available(lap(3)), 'an event that is not there')
        call check(index(quipu_value_reason(set, 3, lap(3)), 'no cpu_none PMU') > 0, 'reason')
        call quipu_set_destroy(set)
        call quipu_close(context)
    end subroutine

    subroutine make_mistakes()
        type(quipu_context) :: context
        type(quipu_set) :: set
        type(quipu_value) :: values(1)
        character(200) :: message
        integer :: stat

        call quipu_set_create(context, 'faults', set, stat)
        call check(stat == QUIPU_EINVAL, 'a context that is not open')
        call quipu_open(context)
        call quipu_set_create(context, 'page-faultz', set, stat, message)
        call check(stat == QUIPU_ENOEVENT .and. index(message, 'page-faults') > 0, 'a typo')
        call quipu_set_read(set, values)
        call check(.not. quipu_value_available(values(1)), 'a set that was not made')
        call quipu_set_create(context, 'cpu_none/x/', set, stat, flags=QUIPU_SET_STRICT)
        call check(stat == QUIPU_EUNAVAILABLE, 'a strict set')
        call quipu_set_create(context, 'faults,cs', set)
        call quipu_set_stop(set, stat=stat)
        call check(stat == QUIPU_ESTATE, 'stopping a stopped set')
        call quipu_set_read(set, values, stat)
        call check(stat == QUIPU_EINVAL, 'too few values')
        call check(quipu_event_name(set, 0)//quipu_event_name(set, 3) == '', 'a bad index')
        call quipu_close(context)
        call quipu_region_begin(repeat('x', 100000), stat)
        call check(stat < 0, 'a name that is too long')
        call quipu_region_end(repeat('x', 100000))
    end subroutine

    subroutine mark_regions()
        character(40) :: padded = 'solve'
        type(quipu_region) :: halo
        integer :: i, stat

        halo = quipu_region_handle('halo  ')
        !$omp parallel do num_threads(2) schedule(static)
        do i = 1, 10
            call quipu_region_begin(padded)
            call quipu_region_enter(halo)
            call quipu_region_add_bytes(8_c_int64_t)
            call quipu_region_leave(halo)
            call quipu_region_end('solve')
        end do
        call quipu_regions_pause()
        call quipu_region_begin('unseen')
        call quipu_region_end('unseen')
        call quipu_regions_resume()
        call quipu_regions_flush(stat)
        call check(stat == QUIPU_OK, 'flush')
    end subroutine
end program

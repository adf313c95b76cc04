! Regions and sets for Fortran. See doc/fortran.md.
!
! Trailing blanks in names do not count. Nothing here stops the program: as with ALLOCATE, `stat`
! receives 0 or a negative QUIPU_E* code, and `errmsg` the cause and the remedy.
module quipu
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: quipu_region_begin, quipu_region_end
    public :: quipu_region_handle, quipu_region_enter, quipu_region_leave, quipu_region_add_bytes
    public :: quipu_regions_pause, quipu_regions_resume, quipu_regions_flush
    public :: quipu_open, quipu_close
    public :: quipu_set_create, quipu_set_destroy, quipu_set_size
    public :: quipu_set_start, quipu_set_read, quipu_set_lap, quipu_set_reset, quipu_set_stop
    public :: quipu_event_name, quipu_event_unit, quipu_event_amount
    public :: quipu_value_available, quipu_value_reason, quipu_quality_text

    integer, parameter, public :: QUIPU_OK = 0, QUIPU_EINVAL = -1, QUIPU_ENOMEM = -2, &
        QUIPU_ENOEVENT = -3, QUIPU_EUNAVAILABLE = -4, QUIPU_EPERM = -5, QUIPU_EFULL = -6, &
        QUIPU_EBUSY = -7, QUIPU_ESTATE = -8, QUIPU_ESYSTEM = -9, QUIPU_ELIMIT = -10, &
        QUIPU_EFORMAT = -11, QUIPU_EAGAIN = -12
    integer, parameter, public :: QUIPU_EXACT = 0, QUIPU_SCALED = 1, QUIPU_USER_ONLY = 2, &
        QUIPU_SHARED = 4, QUIPU_ESTIMATE = 8, QUIPU_PARTIAL = 16, QUIPU_UNCERTAIN = 32, &
        QUIPU_UNAVAILABLE = 65536, QUIPU_NEVER_RAN = 131072, QUIPU_READ_FAILED = 262144
    integer, parameter, public :: QUIPU_SET_STRICT = 1, QUIPU_SET_NO_ROTATION = 2, &
        QUIPU_SET_BY_INSTANCE = 4
    integer, parameter, public :: QUIPU_DOMAIN_PERMITTED = 0, QUIPU_DOMAIN_USER = 1, &
        QUIPU_DOMAIN_KERNEL = 2, QUIPU_DOMAIN_BOTH = 3
    integer, parameter, public :: QUIPU_TARGET_SELF = 0, QUIPU_TARGET_THREAD = 1, &
        QUIPU_TARGET_PROCESS = 2, QUIPU_TARGET_CPU = 3, QUIPU_TARGET_CHILDREN = 1, &
        QUIPU_TARGET_ON_CPU = 4, QUIPU_ALL = -1
    integer, parameter, public :: QUIPU_FULL_COVERAGE = 1000000

    type, public :: quipu_context
        private
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: quipu_set
        private
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: quipu_region
        private
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public, bind(c) :: quipu_value
        integer(c_int64_t) :: count ! -1 when unavailable
        integer(c_int32_t) :: quality
        integer(c_int32_t) :: coverage ! in millionths
    end type

    type, public, bind(c) :: quipu_target
        integer(c_int32_t) :: kind = QUIPU_TARGET_SELF, flags = 0, id = 0, reserved = 0
    end type

    integer, parameter :: error_text_max = 256, message_max = 3*error_text_max + 8
    integer, parameter :: region_name_max = 4096
    type(quipu_value), parameter :: no_value = quipu_value(-1, QUIPU_UNAVAILABLE, 0)

    type, bind(c) :: c_error
        integer(c_int32_t) :: code, os_error
        character(kind=c_char) :: texts(3*error_text_max)
    end type

    type, bind(c) :: c_set_options
        integer(c_int32_t) :: size = 0, flags = 0
        type(quipu_target) :: target
        integer(c_int32_t) :: domain = 0, reserved = 0
    end type

    ! The first members of struct quipu_event_info.
    type, bind(c) :: c_event_info
        type(c_ptr) :: name, component, summary, unit
    end type

    abstract interface
        integer(c_int) function takes_name(name) bind(c)
            import
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function takes_handle(handle) bind(c)
            import
            type(c_ptr), value :: handle
        end function

        subroutine ends_handle(handle) bind(c)
            import
            type(c_ptr), value :: handle
        end subroutine

        integer(c_int) function gives_values(set, values) bind(c)
            import
            type(c_ptr), value :: set
            type(quipu_value), intent(inout) :: values(*)
        end function
    end interface

    procedure(takes_name), bind(c, name='quipu_region_begin') :: c_region_begin
    procedure(takes_name), bind(c, name='quipu_region_end') :: c_region_end
    procedure(takes_handle), bind(c, name='quipu_region_enter') :: c_region_enter
    procedure(takes_handle), bind(c, name='quipu_region_leave') :: c_region_leave
    procedure(takes_handle), bind(c, name='quipu_set_reset') :: c_set_reset
    procedure(ends_handle), bind(c, name='quipu_close') :: c_close
    procedure(ends_handle), bind(c, name='quipu_set_destroy') :: c_set_destroy
    procedure(gives_values), bind(c, name='quipu_set_read') :: c_set_read
    procedure(gives_values), bind(c, name='quipu_set_lap') :: c_set_lap

    interface
        subroutine quipu_regions_pause() bind(c)
        end subroutine

        subroutine quipu_regions_resume() bind(c)
        end subroutine

        type(c_ptr) function c_region_handle(name) bind(c, name='quipu_region_handle')
            import
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_region_add_bytes(bytes) bind(c, name='quipu_region_add_bytes')
            import
            integer(c_int64_t), value :: bytes
        end function

        integer(c_int) function c_regions_flush(err) bind(c, name='quipu_regions_flush')
            import
            type(c_error), intent(out) :: err
        end function

        integer(c_int) function c_open(config, context, err) bind(c, name='quipu_open')
            import
            type(c_ptr), value :: config
            type(c_ptr), intent(out) :: context
            type(c_error), intent(out) :: err
        end function

        integer(c_int) function c_set_create(context, events, options, set, err) &
            bind(c, name='quipu_set_create')
            import
            type(c_ptr), value :: context
            character(kind=c_char), intent(in) :: events(*)
            type(c_set_options), intent(in) :: options
            type(c_ptr), intent(out) :: set
            type(c_error), intent(out) :: err
        end function

        pure integer(c_size_t) function c_set_size(set) bind(c, name='quipu_set_size')
            import
            type(c_ptr), value :: set
        end function

        integer(c_int) function c_set_start(set, err) bind(c, name='quipu_set_start')
            import
            type(c_ptr), value :: set
            type(c_error), intent(out) :: err
        end function

        integer(c_int) function c_set_stop(set, values, err) bind(c, name='quipu_set_stop')
            import
            type(c_ptr), value :: set, values
            type(c_error), intent(out) :: err
        end function

        type(c_ptr) function c_set_describe(set, index) bind(c, name='quipu_set_describe')
            import
            type(c_ptr), value :: set
            integer(c_size_t), value :: index
        end function

        real(c_double) function c_event_amount(event, count) bind(c, name='quipu_event_amount')
            import
            type(c_ptr), value :: event
            integer(c_int64_t), value :: count
        end function

        type(c_ptr) function c_error_text(err, buffer, size) bind(c, name='quipu_error_text')
            import
            type(c_error), intent(in) :: err
            type(c_ptr), value :: buffer
            integer(c_size_t), value :: size
        end function

        type(c_ptr) function c_quality_text(quality, buffer, size) &
            bind(c, name='quipu_quality_text')
            import
            integer(c_int32_t), value :: quality
            type(c_ptr), value :: buffer
            integer(c_size_t), value :: size
        end function

        type(c_ptr) function c_value_reason(event, quality, buffer, size) &
            bind(c, name='quipu_value_reason')
            import
            type(c_ptr), value :: event, buffer
            integer(c_int32_t), value :: quality
            integer(c_size_t), value :: size
        end function

        pure integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    ! Procedures are recursive so that their locals are on the stack, and safe in threads.

    recursive subroutine from_c(pointer, text)
        type(c_ptr), intent(in) :: pointer
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)

        text = ''
        if (.not. c_associated(pointer)) return
        call c_f_pointer(pointer, letters, [c_strlen(pointer)])
        if (size(letters) > 0) text = transfer(letters, repeat(' ', size(letters)))
    end subroutine

    recursive subroutine report(code, err, stat, errmsg)
        integer(c_int), intent(in) :: code
        type(c_error), intent(in) :: err
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(kind=c_char), target :: buffer(message_max)
        character(:), allocatable :: text

        if (present(stat)) stat = code
        if (code == QUIPU_OK .or. .not. present(errmsg)) return
        call from_c(c_error_text(err, c_loc(buffer), c_sizeof(buffer)), text)
        errmsg = text
    end subroutine

    ! The copy is on the stack, for the heap could fault inside a region. A name that is too long
    ! stays so, and is refused.
    recursive subroutine mark(marker, name, stat)
        procedure(takes_name) :: marker
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        character(min(len_trim(name), region_name_max + 1) + 1, c_char) :: copy
        integer :: code

        copy = name
        copy(len(copy):) = c_null_char
        code = marker(copy)
        if (present(stat)) stat = code
    end subroutine

    recursive subroutine quipu_region_begin(name, stat)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat

        call mark(c_region_begin, name, stat)
    end subroutine

    recursive subroutine quipu_region_end(name, stat)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat

        call mark(c_region_end, name, stat)
    end subroutine

    recursive type(quipu_region) function quipu_region_handle(name) result(region)
        character(*), intent(in) :: name

        region%handle = c_region_handle(trim(name)//c_null_char)
    end function

    recursive subroutine act_on(handle, action, stat)
        type(c_ptr), intent(in) :: handle
        procedure(takes_handle) :: action
        integer, intent(out), optional :: stat
        integer :: code

        code = action(handle)
        if (present(stat)) stat = code
    end subroutine

    recursive subroutine quipu_region_enter(region, stat)
        type(quipu_region), intent(in) :: region
        integer, intent(out), optional :: stat

        call act_on(region%handle, c_region_enter, stat)
    end subroutine

    recursive subroutine quipu_region_leave(region, stat)
        type(quipu_region), intent(in) :: region
        integer, intent(out), optional :: stat

        call act_on(region%handle, c_region_leave, stat)
    end subroutine

    recursive subroutine quipu_region_add_bytes(bytes, stat)
        integer(c_int64_t), intent(in) :: bytes
        integer, intent(out), optional :: stat
        integer :: code

        code = QUIPU_EINVAL
        if (bytes >= 0) code = c_region_add_bytes(bytes)
        if (present(stat)) stat = code
    end subroutine

    recursive subroutine quipu_regions_flush(stat, errmsg)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_error) :: err
        integer(c_int) :: code

        code = c_regions_flush(err)
        call report(code, err, stat, errmsg)
    end subroutine

    recursive subroutine quipu_open(context, stat, errmsg)
        type(quipu_context), intent(out) :: context
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_error) :: err
        integer(c_int) :: code

        code = c_open(c_null_ptr, context%handle, err)
        call report(code, err, stat, errmsg)
    end subroutine

    recursive subroutine quipu_close(context)
        type(quipu_context), intent(inout) :: context

        call c_close(context%handle)
        context%handle = c_null_ptr
    end subroutine

    recursive subroutine quipu_set_create(context, events, set, stat, errmsg, flags, target, domain)
        type(quipu_context), intent(in) :: context
        character(*), intent(in) :: events
        type(quipu_set), intent(out) :: set
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer, intent(in), optional :: flags, domain
        type(quipu_target), intent(in), optional :: target
        type(c_set_options) :: options
        type(c_error) :: err
        integer(c_int) :: code

        options%size = int(c_sizeof(options), c_int32_t)
        if (present(flags)) options%flags = flags
        if (present(target)) options%target = target
        if (present(domain)) options%domain = domain
        code = c_set_create(context%handle, trim(events)//c_null_char, options, set%handle, err)
        call report(code, err, stat, errmsg)
    end subroutine

    recursive subroutine quipu_set_destroy(set)
        type(quipu_set), intent(inout) :: set

        call c_set_destroy(set%handle)
        set%handle = c_null_ptr
    end subroutine

    pure recursive integer function quipu_set_size(set) result(count)
        type(quipu_set), intent(in) :: set

        count = int(c_set_size(set%handle))
    end function

    recursive subroutine quipu_set_start(set, stat, errmsg)
        type(quipu_set), intent(in) :: set
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_error) :: err
        integer(c_int) :: code

        code = c_set_start(set%handle, err)
        call report(code, err, stat, errmsg)
    end subroutine

    ! Whatever the read does not fill is unavailable, for callers that pass no `stat`.
    recursive subroutine take_values(reader, set, values, stat)
        procedure(gives_values) :: reader
        type(quipu_set), intent(in) :: set
        type(quipu_value), intent(out), contiguous :: values(:)
        integer, intent(out), optional :: stat
        integer :: code

        values = no_value
        code = QUIPU_EINVAL
        if (size(values) >= quipu_set_size(set)) code = reader(set%handle, values)
        if (present(stat)) stat = code
    end subroutine

    recursive subroutine quipu_set_read(set, values, stat)
        type(quipu_set), intent(in) :: set
        type(quipu_value), intent(out), contiguous :: values(:)
        integer, intent(out), optional :: stat

        call take_values(c_set_read, set, values, stat)
    end subroutine

    recursive subroutine quipu_set_lap(set, values, stat)
        type(quipu_set), intent(in) :: set
        type(quipu_value), intent(out), contiguous :: values(:)
        integer, intent(out), optional :: stat

        call take_values(c_set_lap, set, values, stat)
    end subroutine

    recursive subroutine quipu_set_reset(set, stat)
        type(quipu_set), intent(in) :: set
        integer, intent(out), optional :: stat

        call act_on(set%handle, c_set_reset, stat)
    end subroutine

    recursive subroutine quipu_set_stop(set, values, stat, errmsg)
        type(quipu_set), intent(in) :: set
        type(quipu_value), intent(out), contiguous, optional :: values(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_error) :: err
        integer(c_int) :: code

        code = c_set_stop(set%handle, c_null_ptr, err)
        call report(code, err, stat, errmsg)
        if (.not. present(values)) return
        values = no_value
        if (code == QUIPU_OK) call quipu_set_read(set, values, stat)
    end subroutine

    ! Null when there is no such value. Indices start at 1.
    recursive type(c_ptr) function event_at(set, index) result(event)
        type(quipu_set), intent(in) :: set
        integer, intent(in) :: index

        event = c_set_describe(set%handle, int(index, c_size_t) - 1)
    end function

    recursive type(c_event_info) function info_at(set, index) result(info)
        type(quipu_set), intent(in) :: set
        integer, intent(in) :: index
        type(c_event_info), pointer :: found

        info = c_event_info(c_null_ptr, c_null_ptr, c_null_ptr, c_null_ptr)
        if (.not. c_associated(event_at(set, index))) return
        call c_f_pointer(event_at(set, index), found)
        info = found
    end function

    recursive function quipu_event_name(set, index) result(text)
        type(quipu_set), intent(in) :: set
        integer, intent(in) :: index
        character(:), allocatable :: text
        type(c_event_info) :: info

        info = info_at(set, index)
        call from_c(info%name, text)
    end function

    recursive function quipu_event_unit(set, index) result(text)
        type(quipu_set), intent(in) :: set
        integer, intent(in) :: index
        character(:), allocatable :: text
        type(c_event_info) :: info

        info = info_at(set, index)
        call from_c(info%unit, text)
    end function

    ! The count in the event's unit; NaN when there is none.
    recursive real(c_double) function quipu_event_amount(set, index, value) result(amount)
        type(quipu_set), intent(in) :: set
        integer, intent(in) :: index
        type(quipu_value), intent(in) :: value

        amount = transfer(-1_c_int64_t, amount)
        if (quipu_value_available(value) .and. index >= 1 .and. index <= quipu_set_size(set)) &
            amount = c_event_amount(event_at(set, index), value%count)
    end function

    elemental logical function quipu_value_available(value) result(available)
        type(quipu_value), intent(in) :: value

        available = iand(int(value%quality), QUIPU_UNAVAILABLE) == 0
    end function

    recursive function quipu_value_reason(set, index, value) result(text)
        type(quipu_set), intent(in) :: set
        integer, intent(in) :: index
        type(quipu_value), intent(in) :: value
        character(:), allocatable :: text
        character(kind=c_char), target :: buffer(message_max)

        text = 'the set has no such event'
        if (index < 1 .or. index > quipu_set_size(set)) return
        call from_c(c_value_reason(event_at(set, index), value%quality, c_loc(buffer), &
                                   c_sizeof(buffer)), text)
    end function

    recursive function quipu_quality_text(quality) result(text)
        integer(c_int32_t), intent(in) :: quality
        character(:), allocatable :: text
        character(kind=c_char), target :: buffer(message_max)

        call from_c(c_quality_text(quality, c_loc(buffer), c_sizeof(buffer)), text)
    end function
end module

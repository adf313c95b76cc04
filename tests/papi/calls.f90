! The Fortran routines that PAPI's own test programs never call. It stops at the first wrong answer.
program calls
  implicit none
  include 'f90papi.h'
  integer :: rc, set, code, codes(2), number, device
  integer(8) :: values(2), cycles, addresses(6)
  integer, allocatable :: block(:)
  character(len=200) :: text, name

  rc = PAPI_VER_CURRENT
  call PAPIF_library_init(rc)
  if (rc /= PAPI_VER_CURRENT) stop 1
  call PAPIF_event_name_to_code('perf::PAGE-FAULTS    ', code, rc)
  call PAPIF_event_code_to_name(code, text, rc)
  if (rc /= PAPI_OK .or. text /= 'perf::PAGE-FAULTS') stop 2

  set = PAPI_NULL
  call PAPIF_create_eventset(set, rc)
  call PAPIF_add_events(set, [code], 1, rc)
  call PAPIF_set_inherit(1, rc)
  if (rc /= PAPI_OK) stop 3
  call PAPIF_get_domain(set, number, PAPI_DOMAIN, rc)
  if (rc /= PAPI_OK .or. number /= PAPI_DOM_USER) stop 4
  number = 2
  call PAPIF_list_events(set, codes, number, rc)
  if (number /= 1 .or. codes(1) /= code) stop 5
  call PAPIF_start(set, rc)
  values(1) = 5000
  call PAPIF_write(set, values, rc)
  call PAPIF_read_ts(set, values, cycles, rc)
  if (rc /= PAPI_OK .or. values(1) < 5000 .or. values(1) > 5100 .or. cycles <= 0) stop 6
  call PAPIF_state(set, number, rc)
  if (number /= PAPI_RUNNING) stop 7
  call PAPIF_stop(set, values, rc)

  call PAPIF_start_counters(codes, 1, rc)
  allocate (block(10000000), source=1)
  call PAPIF_stop_counters(values, 1, rc)
  if (rc /= PAPI_OK .or. values(1) < 10 .or. block(77) /= 1) stop 8
  deallocate (block)

  call PAPIF_lock(PAPI_USR1_LOCK, rc)
  call PAPIF_unlock(PAPI_USR1_LOCK, rc)
  if (rc /= PAPI_OK) stop 9
  call PAPIF_get_preload(text, rc)
  if (text /= 'LD_PRELOAD') stop 10
  call PAPIF_get_exe_info(text, name, addresses(1), addresses(2), addresses(3), addresses(4), &
                          addresses(5), addresses(6), rc)
  if (name /= 'calls' .or. addresses(1) >= addresses(2)) stop 11

  call PAPIF_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, device, rc)
  call PAPIF_get_dev_type_attr(device, PAPI_DEV_TYPE_ATTR__CHAR_STATUS, number, text, rc)
  if (rc /= PAPI_OK .or. text /= 'Device Initialized') stop 12
  call PAPIF_get_dev_attr(device, 0, PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT, number, text, rc)
  if (rc /= PAPI_OK .or. number < 1) stop 13
  print '(a)', 'all right'
end program

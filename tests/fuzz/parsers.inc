# Names, places, and what components read from files.

FUZZ_TARGETS += bin/fuzz/pal
bin_fuzz_pal_SOURCES = tests/fuzz/pal.c
bin_fuzz_pal_LDADD = lib/libqp_ia64.la $(FUZZ_LIBS)

if HAVE_HWLOC
FUZZ_TARGETS += bin/fuzz/places
bin_fuzz_places_SOURCES = tests/fuzz/places.c
bin_fuzz_places_LDADD = lib/libqp_runs.la lib/libqp_hwloc.la lib/libqp_util.la $(FUZZ_LIBS)
endif

if HAVE_JANSSON
FUZZ_TARGETS += bin/fuzz/tables
bin_fuzz_tables_SOURCES = tests/fuzz/tables.c
bin_fuzz_tables_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS)
bin_fuzz_tables_LDADD = lib/libqp_event_tables.la lib/libqp_util.la $(FUZZ_LIBS)
endif

FUZZ_PLANNER = tests/fuzz/machine.c tests/fuzz/machine.h tests/fuzz/plans.c tests/fuzz/plans.h
FUZZ_TARGETS += bin/fuzz/names bin/fuzz/sysfs
bin_fuzz_names_SOURCES = tests/fuzz/names.c $(FUZZ_PLANNER)
bin_fuzz_names_LDADD = lib/libquipu.la $(FUZZ_LIBS)
bin_fuzz_sysfs_SOURCES = tests/fuzz/sysfs.c $(FUZZ_PLANNER)
bin_fuzz_sysfs_LDADD = lib/libos.la lib/libqp_hwloc.la lib/libqp_util.la lib/libquipu.la \
	$(FUZZ_LIBS)

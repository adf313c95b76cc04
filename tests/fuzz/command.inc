# What the command reads: its options, and a program's libraries.

FUZZ_TARGETS += bin/fuzz/options bin/fuzz/libraries
VERB_OBJECTS = $(filter-out %/main.$(OBJEXT),$(bin_quipu_OBJECTS))
bin_fuzz_options_SOURCES = tests/fuzz/options.c
bin_fuzz_options_LDADD = $(VERB_OBJECTS) $(bin_quipu_LDADD) $(FUZZ_LIBS)
EXTRA_bin_fuzz_options_DEPENDENCIES = $(VERB_OBJECTS)
bin_fuzz_options_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=exit,--wrap=qp_measurement_open \
	-Wl,--wrap=qp_open_context,--wrap=qp_analysis_open \
	-Wl,--wrap=qp_find_results,--wrap=qp_open_output
bin_fuzz_libraries_SOURCES = tests/fuzz/libraries.c framework/cli/libraries.c
bin_fuzz_libraries_LDADD = $(FUZZ_LIBS)
bin_fuzz_libraries_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=posix_spawn
TESTS += tests/system/libraries.sh

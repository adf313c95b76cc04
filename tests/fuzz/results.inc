# Formulas, groups and result files.

FUZZ_TARGETS += bin/fuzz/groups bin/fuzz/results
bin_fuzz_groups_SOURCES = tests/fuzz/groups.c
bin_fuzz_groups_LDADD = $(RESULTS_LIBS) lib/libquipu.la $(FUZZ_LIBS)
bin_fuzz_results_SOURCES = tests/fuzz/results.c tests/fuzz/scribble.c tests/fuzz/scribble.h
bin_fuzz_results_LDADD = lib/libquipu.la $(REPORT_LIBS) lib/libqp_runs.la lib/libqp_hwloc.la $(RESULTS_LIBS) \
	$(JANSSON_LIBS) $(FUZZ_LIBS)

noinst_LTLIBRARIES += lib/libqp_uncore_pcie.la
LIBQUIPU_PARTS += lib/libqp_uncore_pcie.la
BUILTIN_COMPONENTS += uncore_pcie
lib_libqp_uncore_pcie_la_CPPFLAGS = $(BUILTIN_CPPFLAGS)
lib_libqp_uncore_pcie_la_SOURCES = %D%/component.c %D%/identify.c %D%/platforms.c %D%/platforms.h \
	%D%/port_events.c %D%/ports.c %D%/socket_events.c %D%/sysfs.c %D%/uncore.h

GROUP_FILES += %D%/PCIE.group
dist_doc_DATA += doc/pcie.md

# Off the default path, so that it never hides Intel's own tool. Relative, so that it can be moved.
INSTALL_HOOKS += install-pcm-pcie
UNINSTALL_HOOKS += uninstall-pcm-pcie
.PHONY: install-pcm-pcie uninstall-pcm-pcie

install-pcm-pcie:
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)/compat'
	ln -sfr '$(DESTDIR)$(bindir)/quipu' '$(DESTDIR)$(pkglibdir)/compat/pcm-pcie'

uninstall-pcm-pcie:
	rm -f '$(DESTDIR)$(pkglibdir)/compat/pcm-pcie'

# The real perf_event, down to its port, on a model of the kernel's uncore driver.
if SHARED
check_LTLIBRARIES += lib/uncore_model/perf_event.la
lib_uncore_model_perf_event_la_SOURCES = $(PERF_EVENT_SOURCES) components/perf_event/port_linux.c \
	tests/models/uncore/boxes.c tests/models/uncore/calls.c tests/models/uncore/model.h
lib_uncore_model_perf_event_la_CPPFLAGS = $(AM_CPPFLAGS)
lib_uncore_model_perf_event_la_LDFLAGS = $(TEST_MODULE_FLAGS) -pthread -Wl,--wrap=syscall,--wrap=qp_perf_port_time

if NATIVE
TESTS += tests/system/pcie.sh
endif
BENCHMARKS += tests/bench/pcie.sh
endif

EXTRA_PROGRAMS += bin/bench/pcie
bin_bench_pcie_SOURCES = tests/bench/pcie.c
bin_bench_pcie_LDADD = lib/libquipu.la $(BENCH_LIBS)

# Everything but the system calls, for tests that bring a model of the kernel.
PERF_EVENT_SOURCES = %D%/perf_event.c %D%/port.h \
	%D%/state.h %D%/sysfs.c %D%/kinds.c \
	%D%/names.h %D%/generic.c %D%/pmus.c %D%/terms.c %D%/tracepoints.c %D%/breakpoints.c \
	%D%/bank.h %D%/bank.c %D%/layout.c %D%/group.c %D%/threads.c %D%/refusal.c \
	%D%/read_kernel.c %D%/read_software.c %D%/read_hardware.c %D%/registers.h

noinst_LTLIBRARIES += lib/libperf_event.la
lib_libperf_event_la_SOURCES = $(PERF_EVENT_SOURCES) %D%/port_linux.c
lib_libperf_event_la_CPPFLAGS = $(BUILTIN_CPPFLAGS)
LIBQUIPU_PARTS += lib/libperf_event.la
BUILTIN_COMPONENTS += perf_event

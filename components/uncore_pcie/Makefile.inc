noinst_LTLIBRARIES += lib/libqp_uncore_pcie.la
LIBQUIPU_PARTS += lib/libqp_uncore_pcie.la
BUILTIN_COMPONENTS += uncore_pcie
lib_libqp_uncore_pcie_la_CPPFLAGS = $(BUILTIN_CPPFLAGS)
lib_libqp_uncore_pcie_la_SOURCES = %D%/component.c %D%/identify.c %D%/platforms.c %D%/platforms.h \
	%D%/port_events.c %D%/ports.c %D%/socket_events.c %D%/sysfs.c %D%/uncore.h

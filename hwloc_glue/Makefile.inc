pkginclude_HEADERS += framework/include/quipu/topology.h

noinst_LTLIBRARIES += lib/libqp_hwloc.la
LIBQUIPU_PARTS += lib/libqp_hwloc.la
CLI_PARTS += lib/libqp_hwloc.la
lib_libqp_hwloc_la_CFLAGS = $(AM_CFLAGS) $(HWLOC_CFLAGS)
lib_libqp_hwloc_la_LIBADD = $(HWLOC_LIBS)
lib_libqp_hwloc_la_SOURCES = %D%/binding.c %D%/binding.h %D%/cpuset.c %D%/cpuset.h \
	%D%/places.h %D%/table.h %D%/topology.c %D%/topology.h
if HAVE_HWLOC
lib_libqp_hwloc_la_SOURCES += %D%/hwloc.c
else
lib_libqp_hwloc_la_SOURCES += %D%/no_hwloc.c
endif

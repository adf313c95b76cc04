if !HOSTED
# So that the firmware's linker can drop what it does not call.
AM_CFLAGS += -ffunction-sections -fdata-sections

noinst_LTLIBRARIES += lib/libqp_bare.la
LIBQUIPU_PARTS += lib/libqp_bare.la
lib_libqp_bare_la_SOURCES = %D%/arena.c %D%/arena.h %D%/context.c %D%/default.c
lib_libqp_bare_la_CPPFLAGS = $(AM_CPPFLAGS)

# quipu.h includes these, although their functions are for Linux.
pkginclude_HEADERS += framework/include/quipu/bench.h framework/include/quipu/topology.h
endif

pkginclude_HEADERS += framework/include/quipu/bare.h
EXTRA_DIST += framework/core/setting.h

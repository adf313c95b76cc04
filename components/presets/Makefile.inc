noinst_LTLIBRARIES += lib/libqp_presets.la
lib_libqp_presets_la_SOURCES = %D%/presets.c %D%/table.c %D%/table.h
lib_libqp_presets_la_CPPFLAGS = $(BUILTIN_CPPFLAGS)
LIBQUIPU_PARTS += lib/libqp_presets.la
BUILTIN_COMPONENTS += presets

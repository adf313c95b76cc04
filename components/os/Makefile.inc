noinst_LTLIBRARIES += lib/libos.la
lib_libos_la_SOURCES = %D%/os.c %D%/os.h %D%/sources.c %D%/procfs.c
lib_libos_la_CPPFLAGS = $(BUILTIN_CPPFLAGS)
LIBQUIPU_PARTS += lib/libos.la
BUILTIN_COMPONENTS += os

noinst_LTLIBRARIES += lib/libqp_util.la
LIBQUIPU_PARTS += lib/libqp_util.la
lib_libqp_util_la_SOURCES = %D%/c_locale.c %D%/c_locale.h %D%/clock.h %D%/escape.c %D%/escape.h %D%/files.c \
	%D%/files.h %D%/pool.c %D%/pool.h %D%/processor.c %D%/processor.h \
	%D%/sysfs.c %D%/sysfs.h

EMBED_FILES = $(SHELL) $(srcdir)/%D%/embed.sh $(srcdir)

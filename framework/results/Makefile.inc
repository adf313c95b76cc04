noinst_LTLIBRARIES += lib/libqp_results.la
LIBQUIPU_PARTS += lib/libqp_results.la
lib_libqp_results_la_SOURCES = %D%/escape.c %D%/escape.h

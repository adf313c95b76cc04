noinst_LTLIBRARIES += lib/libqp_bench.la
lib_libqp_bench_la_SOURCES = %D%/bench.c %D%/result.c %D%/result.h
LIBQUIPU_PARTS += lib/libqp_bench.la
pkginclude_HEADERS += framework/include/quipu/bench.h

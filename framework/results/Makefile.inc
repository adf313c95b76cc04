noinst_LTLIBRARIES += lib/libqp_results.la
LIBQUIPU_PARTS += lib/libqp_results.la
lib_libqp_results_la_SOURCES = %D%/escape.c %D%/escape.h %D%/records.h %D%/writer.c %D%/writer.h \
	%D%/publish.c %D%/groups.h

dist_doc_DATA += doc/result-format.md

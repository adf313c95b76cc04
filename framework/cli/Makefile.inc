bin_PROGRAMS += bin/quipu
bin_quipu_SOURCES += %D%/main.c %D%/cli.c %D%/cli.h %D%/table.c %D%/table.h \
	%D%/child.c %D%/child.h %D%/ticker.c %D%/ticker.h
VERBS += doctor
bin_quipu_SOURCES += %D%/doctor.c
bin_quipu_LDFLAGS = -pthread -Wl,-rpath,'$$ORIGIN/../lib'
bin_quipu_LDADD = lib/libquipu.la lib/libqp_runs.la lib/libqp_results.la $(CLI_PARTS) -lm

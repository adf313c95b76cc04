include_HEADERS += framework/include/quipu.hpp

# What marked programs and the command share: a run's members, and their way into a result file.
noinst_LTLIBRARIES += lib/libqp_runs.la
LIBQUIPU_PARTS += lib/libqp_runs.la
lib_libqp_runs_la_SOURCES = %D%/clock.h %D%/events.c %D%/events.h %D%/handover.c %D%/handover.h \
	%D%/launcher.c %D%/launcher.h \
	%D%/live.c %D%/live.h %D%/member.c %D%/member.h %D%/recover.c %D%/recover.h %D%/run.c %D%/run.h

noinst_LTLIBRARIES += lib/libqp_regions.la
LIBQUIPU_PARTS += lib/libqp_regions.la
lib_libqp_regions_la_SOURCES = %D%/family.c %D%/family.h %D%/handles.c %D%/job.c %D%/life.c \
	%D%/life.h %D%/process.c %D%/process.h %D%/regions.c %D%/shelter.c %D%/shelter.h %D%/warm.c

VERBS += stat
bin_quipu_SOURCES += framework/cli/stat.c framework/cli/stat.h framework/cli/stat_run.c \
	framework/cli/stat_table.c framework/cli/mpi_choice.c framework/cli/mpi_choice.h \
	framework/cli/guardian.c framework/cli/guardian.h framework/cli/cover.c framework/cli/cover.h \
	framework/cli/span.c framework/cli/span.h framework/cli/stat_share.c \
	framework/cli/stat_share.h framework/cli/stat_sum.c

dist_doc_DATA += doc/regions.md doc/stat.md

TESTS += tests/system/regions.sh tests/system/stat.sh tests/system/stat_sharing.sh
SLOW_TESTS += tests/system/regions_at_scale.sh
BENCHMARKS += tests/bench/regions.sh

if HAVE_CUNIT
check_PROGRAMS += bin/unit/profile
TESTS += bin/unit/profile
bin_unit_profile_SOURCES = tests/unit/profile.c
bin_unit_profile_LDADD = $(UNIT_LIBS) lib/libquipu.la
endif

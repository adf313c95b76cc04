# A fuzz target is NAME.c here, with seeds and past finds in corpus/NAME/, and perhaps NAME.dict.
# `make check` replays the corpus through replay.c; ./run fuzzes.

FUZZ_TARGETS =
# ./run sets FUZZ_ENGINE, whose main() the linker then takes in place of replay.c's.
FUZZ_LIBS = lib/libfuzz.la $(FUZZ_ENGINE) -lm

check_LTLIBRARIES += lib/libfuzz.la
lib_libfuzz_la_SOURCES = %D%/fuzz.c %D%/fuzz.h %D%/replay.c

include %D%/parsers.inc
include %D%/results.inc
include %D%/papi.inc
include %D%/command.inc

check_PROGRAMS += $(FUZZ_TARGETS)
TESTS += $(FUZZ_TARGETS)

fuzz-prepare: $(BUILT_SOURCES)
	@echo $(notdir $(FUZZ_TARGETS)) >fuzz-targets

.PHONY: fuzz-prepare
CLEANFILES += fuzz-targets

RISCV_HPM_SOURCES = %D%/cores.c %D%/cores.h %D%/names.c %D%/names.h %D%/port.h %D%/problems.c \
	%D%/problems.h %D%/readers.h %D%/trial.c
RISCV_HPM_BARE_SOURCES = %D%/bank.c %D%/bank.h %D%/bare.c %D%/discover.c %D%/hart.c %D%/hart.h
RISCV_HPM_LINUX_SOURCES = %D%/direct.c %D%/direct.h %D%/linux.c

noinst_LTLIBRARIES += lib/libqp_riscv_hpm.la
LIBQUIPU_PARTS += lib/libqp_riscv_hpm.la
BUILTIN_COMPONENTS += riscv_hpm
lib_libqp_riscv_hpm_la_CPPFLAGS = $(BUILTIN_CPPFLAGS)
lib_libqp_riscv_hpm_la_SOURCES = $(RISCV_HPM_SOURCES)

if HOSTED
lib_libqp_riscv_hpm_la_SOURCES += $(RISCV_HPM_LINUX_SOURCES) %D%/readers.c
else
lib_libqp_riscv_hpm_la_SOURCES += $(RISCV_HPM_BARE_SOURCES) %D%/attempt.S
lib_libqp_bare_fast_la_SOURCES += %D%/readers.c
endif

dist_doc_DATA += doc/riscv.md doc/lab.md

if HOSTED
TESTS += tests/system/riscv.sh

if HAVE_CUNIT
RISCV_HPM_ON_MODEL = $(RISCV_HPM_SOURCES) %D%/readers.c tests/models/riscv_hart.c \
	tests/models/riscv_hart.h
RISCV_MODEL_CPPFLAGS = $(BUILTIN_CPPFLAGS) -DHPM_MODEL='"tests/models/riscv_hart.h"'

check_PROGRAMS += bin/unit/riscv_bare32 bin/unit/riscv_bare64 bin/unit/riscv_linux
TESTS += bin/unit/riscv_bare32 bin/unit/riscv_bare64 bin/unit/riscv_linux

bin_unit_riscv_bare32_SOURCES = tests/unit/riscv_bare.c $(RISCV_HPM_ON_MODEL) \
	$(RISCV_HPM_BARE_SOURCES)
bin_unit_riscv_bare32_CPPFLAGS = $(RISCV_MODEL_CPPFLAGS) -DHPM_XLEN=32
bin_unit_riscv_bare32_LDADD = lib/libbare_on_host.la $(UNIT_LIBS)

bin_unit_riscv_bare64_SOURCES = $(bin_unit_riscv_bare32_SOURCES)
bin_unit_riscv_bare64_CPPFLAGS = $(RISCV_MODEL_CPPFLAGS) -DHPM_XLEN=64
bin_unit_riscv_bare64_LDADD = $(bin_unit_riscv_bare32_LDADD)

bin_unit_riscv_linux_SOURCES = tests/unit/riscv_linux.c $(RISCV_HPM_ON_MODEL) \
	$(RISCV_HPM_LINUX_SOURCES)
bin_unit_riscv_linux_CPPFLAGS = $(bin_unit_riscv_bare64_CPPFLAGS)
bin_unit_riscv_linux_LDADD = lib/libquipu.la $(UNIT_LIBS)
endif
endif

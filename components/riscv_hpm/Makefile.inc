RISCV_HPM_SOURCES = %D%/cores.c %D%/cores.h %D%/names.c %D%/names.h %D%/port.h %D%/problems.c \
	%D%/problems.h %D%/readers.h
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

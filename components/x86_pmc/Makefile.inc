X86_DATA_FILES = %D%/data/cpus.txt %D%/data/events.txt %D%/data/quirks.txt %D%/data/presets.txt
EXTRA_DIST += $(X86_DATA_FILES) %D%/data/compile.awk
BUILT_SOURCES += generated/x86_catalog.h generated/x86_cpu_names.h
CLEANFILES += generated/x86_catalog.h generated/x86_cpu_names.h

generated/x86_catalog.h: %D%/data/compile.awk $(X86_DATA_FILES)
	$(AM_V_GEN)$(MKDIR_P) generated && $(AWK) -f $^ >$@.new && mv $@.new $@

# The vendors' tables are picked by CPUID string, so event_tables needs the names of --cpu too.
generated/x86_cpu_names.h: %D%/data/compile.awk %D%/data/cpus.txt
	$(AM_V_GEN)$(MKDIR_P) generated && $(AWK) -v names_only=1 -f $^ >$@.new && mv $@.new $@

# All but the port, for which tests have a model.
X86_PMC_FILES = %D%/catalog.c %D%/catalog.h %D%/cpuid.c %D%/cpuid.h %D%/direct.c %D%/direct.h \
	%D%/libpfm.h %D%/machine.c %D%/machine.h %D%/names.c %D%/names.h %D%/port.h %D%/registers.c \
	%D%/registers.h %D%/select.c %D%/select.h %D%/x86_pmc.c
if HAVE_LIBPFM
X86_PMC_FILES += %D%/libpfm.c
else
X86_PMC_FILES += %D%/libpfm_absent.c
endif

noinst_LTLIBRARIES += lib/libqp_x86_pmc.la lib/libqp_x86_port.la
lib_libqp_x86_pmc_la_SOURCES = $(X86_PMC_FILES)
lib_libqp_x86_pmc_la_CPPFLAGS = $(BUILTIN_CPPFLAGS)
lib_libqp_x86_port_la_SOURCES = %D%/port_cpu.c %D%/port_msr.c
LIBQUIPU_PARTS += lib/libqp_x86_pmc.la lib/libqp_x86_port.la
BUILTIN_COMPONENTS += x86_pmc

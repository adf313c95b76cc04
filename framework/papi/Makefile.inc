VERBS += papi
bin_quipu_SOURCES += framework/cli/papi.c

if HAVE_PAPI
if SHARED
# A folder of its own, so that it never shadows the system's PAPI unasked.
dropindir = $(pkglibdir)/papi
dropin_LTLIBRARIES = lib/quipu/papi/libpapi.la
lib_quipu_papi_libpapi_la_SOURCES = %D%/clocks.c %D%/components.c %D%/components.h \
	%D%/counting.c %D%/devices.c %D%/errors.c %D%/event_file.c %D%/event_file.h \
	%D%/event_info.c %D%/events.c %D%/events.h %D%/formula.c %D%/formula.h %D%/fortran.c \
	%D%/hl.h %D%/hl_folder.c %D%/hl_output.c %D%/hl_regions.c %D%/hl_setup.c %D%/library.c \
	%D%/library.h %D%/machine.c %D%/machine.h %D%/names.c %D%/options.c %D%/pmus.c %D%/pmus.h \
	%D%/presets.c %D%/process.c %D%/rates.c %D%/sampling.c %D%/sets.c %D%/sets.h \
	%D%/threads.c %D%/threads.h
lib_quipu_papi_libpapi_la_CPPFLAGS = $(AM_CPPFLAGS) $(PAPI_CPPFLAGS)
lib_quipu_papi_libpapi_la_LIBADD = lib/libqp_runs.la lib/libqp_results.la lib/libqp_hwloc.la \
	lib/libquipu.la

# libtool's own versioning cannot make a SONAME with two numbers.
lib_quipu_papi_libpapi_la_LDFLAGS = -shared -avoid-version -no-undefined -pthread \
	-shrext .so.$(PAPI_SERIES) -Wl,-rpath,'$$ORIGIN/../..' -Wl,-z,now -Wl,-z,nodelete \
	-Wl,-Bsymbolic-functions -export-symbols-regex '^(PAPI|papif|quipu_papi)'

dropinincludedir = $(pkgincludedir)/papi
dropininclude_HEADERS = %D%/include/papi_removed.h
pkgconfig_DATA += quipu-papi.pc

# It is linked again at installation, against the installed libquipu. Automake would drop its own
# rule if it saw the target's name here.
install_drop_in = install-dropinLTLIBRARIES
$(install_drop_in): install-libLTLIBRARIES

INSTALL_HOOKS += install-papi-link
UNINSTALL_HOOKS += uninstall-papi-link

install-papi-link:
	ln -sf $(PAPI_SONAME) '$(DESTDIR)$(dropindir)/libpapi.so'

uninstall-papi-link:
	rm -f '$(DESTDIR)$(dropindir)/libpapi.so'
endif
endif

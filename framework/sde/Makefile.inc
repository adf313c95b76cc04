if HAVE_SDE
lib_LTLIBRARIES += lib/libquipu-sde.la
lib_libquipu_sde_la_SOURCES = %D%/export.c %D%/counts.c %D%/sde.h
lib_libquipu_sde_la_CPPFLAGS = $(AM_CPPFLAGS) $(PAPI_CPPFLAGS)
lib_libquipu_sde_la_LIBADD = lib/libquipu.la -L$(PAPI_LIBDIR) -lsde
lib_libquipu_sde_la_LDFLAGS = -shared -avoid-version -no-undefined -pthread -R $(PAPI_LIBDIR) \
	-Wl,-rpath,'$$ORIGIN' -Wl,-z,now -Wl,-z,nodelete
endif

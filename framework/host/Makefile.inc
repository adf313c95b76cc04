noinst_LTLIBRARIES += lib/libqp_host.la
LIBQUIPU_PARTS += lib/libqp_host.la
lib_libqp_host_la_SOURCES = %D%/amount.c %D%/context.c %D%/host.h %D%/installation.c \
	%D%/machine.c %D%/modules.c %D%/settings.c %D%/signals.c %D%/suggest.c %D%/trust.c

# Where a site puts its own modules.
INSTALL_HOOKS += install-component-folder
install-component-folder:
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)/components'

# Finds libsde, through which stock PAPI takes events from other libraries.
AC_DEFUN([QUIPU_CHECK_SDE], [
    have_sde=no
    AS_IF([test "$have_papi" = yes && test "$enable_shared" = yes], [
        AS_IF([test -f "$PAPI_INCLUDEDIR/sde_lib.h" && test -f "$PAPI_LIBDIR/libsde.so"],
            [have_sde=yes])
    ])
    AS_IF([test "$have_sde" = yes], [QUIPU_SUMMARY([libsde], [yes])],
        [QUIPU_SUMMARY([libsde], [left out, and with it quipu's events in stock PAPI])])
    AM_CONDITIONAL([HAVE_SDE], [test "$have_sde" = yes])
])

# Finds the PAPI installation whose papi.h the drop-in is compiled against, and whose library the
# bridges open. Each minor version is an ABI of its own, so a build serves exactly one.
AC_DEFUN([QUIPU_CHECK_PAPI], [
    AC_ARG_WITH([papi], [AS_HELP_STRING([--with-papi=PREFIX],
        [match the PAPI installed under PREFIX (default: the system's, if there is one)])],
        [], [with_papi=check])

    have_papi=no
    papi_problem="left out"
    AS_IF([test "$with_papi" != no && test "$hosted" = yes], [QUIPU_FIND_PAPI])

    AS_IF([test "$have_papi" = yes], [
        AS_IF([test "$with_libpfm" != no], [AC_CHECK_HEADERS([perfmon/pfmlib.h])])
        AC_DEFINE([HAVE_PAPI], [1], [Define if papi.h is there.])
        AC_DEFINE_UNQUOTED([QP_PAPI_SONAME], ["$PAPI_SONAME"], [The SONAME of that PAPI.])
        AC_DEFINE_UNQUOTED([QP_PAPI_LIBRARY], ["$PAPI_LIBDIR/$PAPI_SONAME"], [Its library.])
        QUIPU_SUMMARY([papi], [$PAPI_SERIES, in $PAPI_LIBDIR])
    ], [
        AS_CASE([$with_papi], [check|no], [],
            [AC_MSG_ERROR([--with-papi=$with_papi: $papi_problem])])
        PAPI_CPPFLAGS=
        QUIPU_SUMMARY([papi], [$papi_problem; no drop-in libpapi and no bridges])
    ])
    AC_CONFIG_FILES([quipu-papi.pc:framework/papi/quipu-papi.pc.in])
    AC_SUBST([PAPI_CPPFLAGS])
    AC_SUBST([PAPI_INCLUDEDIR])
    AC_SUBST([PAPI_LIBDIR])
    AC_SUBST([PAPI_PREFIX])
    AC_SUBST([PAPI_SERIES])
    AC_SUBST([PAPI_SONAME])
    AM_CONDITIONAL([HAVE_PAPI], [test "$have_papi" = yes])
])

AC_DEFUN([QUIPU_FIND_PAPI], [
    AC_MSG_CHECKING([for PAPI])
    AS_CASE([$with_papi], [check|yes], [
        PAPI_CPPFLAGS=
        papi_library=`$CC $LDFLAGS -print-file-name=libpapi.so`
    ], [
        PAPI_PREFIX=`cd "$with_papi" 2>/dev/null && pwd`
        # As a system folder, /usr/include would upset the order of the compiler's own.
        AS_IF([test "$PAPI_PREFIX" != /usr], [PAPI_CPPFLAGS="-isystem $PAPI_PREFIX/include"])
        papi_library=
        for papi_folder in "lib/`$CC -print-multiarch 2>/dev/null`" lib64 lib; do
            AS_IF([test -n "$PAPI_PREFIX" && test -f "$PAPI_PREFIX/$papi_folder/libpapi.so"],
                [papi_library=$PAPI_PREFIX/$papi_folder/libpapi.so; break])
        done
    ])

    echo '#include <papi.h>' >conftest.c
    papi_header=`$CC $CPPFLAGS $PAPI_CPPFLAGS -E conftest.c 2>/dev/null |
        sed -n 's|^# .*"\(/.*/papi\.h\)".*|\1|p' | sed 1q`
    rm -f conftest.c
    PAPI_SERIES=`sed -n ['s/^# *define  *PAPI_VERSION[^_].*( *\([0-9]*\) *, *\([0-9]*\).*/\1.\2/p'] \
        "${papi_header:-/dev/null}"`

    AS_IF([test ! -f "$papi_library"], [papi_problem="libpapi.so not found (Debian: libpapi-dev)"],
        [test -z "$PAPI_SERIES"], [papi_problem="papi.h not found (Debian: libpapi-dev)"],
        [test "${PAPI_SERIES%.*}" -lt 7], [papi_problem="PAPI $PAPI_SERIES is older than 7.0"], [
        have_papi=yes
        PAPI_SONAME=libpapi.so.$PAPI_SERIES
        PAPI_INCLUDEDIR=${papi_header%/papi.h}
        PAPI_LIBDIR=`cd "${papi_library%/*}" && pwd -P`
        : "${PAPI_PREFIX:=${PAPI_INCLUDEDIR%/include*}}"
    ])
    AC_MSG_RESULT([$have_papi])
])

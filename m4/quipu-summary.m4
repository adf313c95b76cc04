# QUIPU_SUMMARY(NAME, STATE): a line for the summary that configure ends with.
AC_DEFUN([QUIPU_SUMMARY], [quipu_summary="$quipu_summary
`printf '  %-10s %s' "$1" "$2"`"])

# QUIPU_OPTIONAL_LIBRARY(VARIABLE, PACKAGE, PURPOSE): sets VARIABLE_CFLAGS, VARIABLE_LIBS and
# HAVE_VARIABLE. A cross build must not pick up the build machine's copy, so it has to link too.
AC_DEFUN([QUIPU_OPTIONAL_LIBRARY], [
    PKG_CHECK_MODULES([$1], [$2], [have_$2=$hosted], [have_$2=no])
    AS_IF([test "$have_$2" = yes], [
        quipu_saved_libs=$LIBS
        LIBS="$$1_LIBS $LIBS"
        AC_LINK_IFELSE([AC_LANG_PROGRAM], [], [have_$2=no])
        LIBS=$quipu_saved_libs
    ])
    AS_IF([test "$have_$2" = yes], [
        AC_DEFINE([HAVE_$1], [1], [Define if $2 is there.])
        QUIPU_SUMMARY([$2], [yes])
    ], [
        $1_CFLAGS= $1_LIBS=
        QUIPU_SUMMARY([$2], [left out, and with it $3])
    ])
    AM_CONDITIONAL([HAVE_$1], [test "$have_$2" = yes])
])

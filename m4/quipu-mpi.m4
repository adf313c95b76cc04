# QUIPU_TRY_MPI(WRAPPER): if that mpicc is Open MPI's or MPICH's, and the first of its kind, takes
# its flags. The wrappers are compiled with CC like all the rest, and link to no MPI.
AC_DEFUN([QUIPU_TRY_MPI], [
    quipu_mpi_cppflags= quipu_mpi_libs= quipu_mpi_kind=
    for quipu_word in `$1 -show 2>/dev/null`; do
        AS_CASE([$quipu_word],
            [-I*], [quipu_mpi_cppflags="$quipu_mpi_cppflags -isystem ${quipu_word@%:@-I}"],
            [-L* | -l* | -Wl,*], [quipu_mpi_libs="$quipu_mpi_libs $quipu_word"])
    done
    quipu_saved_cppflags=$CPPFLAGS quipu_saved_libs=$LIBS
    CPPFLAGS="$quipu_mpi_cppflags $CPPFLAGS" LIBS="$quipu_mpi_libs $LIBS"
    for quipu_macro in OPEN_MPI MPICH_NUMVERSION; do
        AS_IF([test -n "$quipu_mpi_libs" && test -z "$quipu_mpi_kind"], [
            AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]],
                [[MPI_Count size = $quipu_macro; return PMPI_Type_size_x(MPI_INT, &size);]])],
                [quipu_mpi_kind=$quipu_macro])
        ])
    done
    CPPFLAGS=$quipu_saved_cppflags LIBS=$quipu_saved_libs
    AS_IF([test "$quipu_mpi_kind" = OPEN_MPI && test -z "$OPENMPI_LIBS"], [
        OPENMPI_CPPFLAGS=$quipu_mpi_cppflags OPENMPI_LIBS=$quipu_mpi_libs
        quipu_mpi_kinds="$quipu_mpi_kinds openmpi"
        : "${USUAL_MPI:=openmpi}"
    ], [test "$quipu_mpi_kind" = MPICH_NUMVERSION && test -z "$MPICH_LIBS"], [
        MPICH_CPPFLAGS=$quipu_mpi_cppflags MPICH_LIBS=$quipu_mpi_libs
        quipu_mpi_kinds="$quipu_mpi_kinds mpich"
        : "${USUAL_MPI:=mpich}"
    ])
])

AC_DEFUN([QUIPU_CHECK_MPI], [
    AC_REQUIRE([AC_PROG_AWK])
    AC_REQUIRE([AC_PROG_LN_S])
    AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi='MPICC...'],
        [the MPI compilers to build libquipu-mpi for, or no @<:@those in PATH@:>@])])
    AS_CASE([$with_mpi:$cross_compiling],
        [no:* | :yes], [quipu_mpi_compilers=],
        [yes:* | :*], [quipu_mpi_compilers='mpicc mpicc.openmpi mpicc.mpich'],
        [quipu_mpi_compilers=$with_mpi])
    AS_IF([test "$hosted" != yes || test "$enable_shared" != yes], [quipu_mpi_compilers=])
    OPENMPI_LIBS= MPICH_LIBS= USUAL_MPI= quipu_mpi_kinds=
    AC_MSG_CHECKING([for MPI])
    for quipu_mpi_compiler in $quipu_mpi_compilers; do
        QUIPU_TRY_MPI([$quipu_mpi_compiler])
    done
    AC_MSG_RESULT([${quipu_mpi_kinds:-no}])
    AS_IF([test -z "$USUAL_MPI" && test "${with_mpi:-no}" != no],
        [AC_MSG_ERROR([--with-mpi: found no Open MPI or MPICH to build a shared library for])])
    AS_IF([test -n "$USUAL_MPI"], [QUIPU_SUMMARY([mpi], [${quipu_mpi_kinds@%:@ }])],
        [QUIPU_SUMMARY([mpi], [left out, and with it the measuring of MPI calls])])
    AC_SUBST([OPENMPI_CPPFLAGS])
    AC_SUBST([MPICH_CPPFLAGS])
    AC_SUBST([USUAL_MPI])
    AM_CONDITIONAL([HAVE_OPENMPI], [test -n "$OPENMPI_LIBS"])
    AM_CONDITIONAL([HAVE_MPICH], [test -n "$MPICH_LIBS"])
])

# QUIPU_PREPARE_BARE_METAL: comes before the compiler is tried. A bare-metal toolchain may have no
# C library, and the library needs none, so configure's own programs must link without one.
AC_DEFUN([QUIPU_PREPARE_BARE_METAL], [
    AS_IF([test "$hosted" = no], [
        AS_CASE([$host_cpu], [riscv*], [],
            [AC_MSG_ERROR([quipu runs on Linux, and on bare-metal RISC-V; not on $host])])
        : "${CFLAGS=-g -Os -mcmodel=medany}"
        CPPFLAGS="$CPPFLAGS -ffreestanding"
        LDFLAGS="$LDFLAGS -nostdlib"
    ])
])

# QUIPU_CHECK_BARE_METAL: firmware is linked at a fixed address, and has no global offset table.
AC_DEFUN([QUIPU_CHECK_BARE_METAL], [
    AS_IF([test "$hosted" = no], [
        pic_mode=no

        # These passes of GCC make the code larger, even with -Os.
        AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if defined(__clang__) || !defined(__OPTIMIZE_SIZE__)
#error
#endif]])], [AC_SUBST([BARE_SIZE_FLAGS], ["-fno-tree-loop-optimize -fno-move-loop-invariants \
-fno-tree-dominator-opts -fno-thread-jumps -fno-caller-saves -fno-inline-small-functions"])])
        QUIPU_SUMMARY([bare metal], [a static library that needs no heap])
    ])
])

# shellcheck shell=bash
# The lab's builds. A target is arm64, riscv64, x86, rv32 or rv64; the first two take -static.
# x86 is built natively, or not at all when LAB_X86_PREFIX names an installation.

# Sets $triple, and the arrays `machine_flags` and `configure_flags`.
describe_target() { # TARGET
    machine_flags=(-O2) configure_flags=(--disable-static)
    case $1 in
    arm64 | arm64-static) triple=aarch64-linux-gnu ;;
    riscv64 | riscv64-static) triple=riscv64-linux-gnu ;;
    x86) triple=x86_64-linux-gnu ;;
    rv32) triple=riscv64-unknown-elf machine_flags=(-march=rv32imac -mabi=ilp32) ;;
    rv64) triple=riscv64-unknown-elf machine_flags=(-march=rv64imac -mabi=lp64) ;;
    *) echo "the lab has no target '$1'" >&2 && return 1 ;;
    esac
    case $1 in
    *-static) configure_flags=(--disable-shared) ;;
    # The older ISA manual has the CSR instructions in the base set, as picolibc's libraries do.
    rv*) configure_flags=() machine_flags+=(-misa-spec=2.2 -mcmodel=medany -Os) ;;
    esac
    [ "$1" = x86 ] || configure_flags+=(--host="$triple" --without-hwloc)
}

is_installed_already() { # TARGET
    [[ $1 == x86 && -n ${LAB_X86_PREFIX:-} ]]
}

lab_prefix() { # TARGET
    if is_installed_already "$1"; then
        echo "$LAB_X86_PREFIX"
    else
        echo "$LAB_BUILD/$1/root/opt/quipu"
    fi
}

configure_and_install() { # TARGET
    describe_target "$1" || return
    if [ ! -e Makefile ]; then
        "$SRCDIR/configure" --prefix=/opt/quipu --enable-werror "${configure_flags[@]}" \
            CC="$(command -v ccache) $triple-gcc" CFLAGS="${machine_flags[*]}" || return
    fi
    make -s -j"${LAB_JOBS:-$(nproc)}" && rm -rf root && make -s install DESTDIR="$PWD/root"
}

# Builds and installs a target, once for each run of the lab.
lab_build() ( # TARGET
    ! is_installed_already "$1" || exit 0
    mkdir -p "$LAB_BUILD/$1" && cd "$LAB_BUILD/$1" && exec 9>lock && flock 9 || exit
    [ "$(cat built 2>/dev/null)" != "$LAB_RUN" ] || exit 0

    # What a native `make check-all` exports is wrong for a cross build.
    unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS MAKEFLAGS MAKELEVEL PKG_CONFIG_PATH
    if ! configure_and_install "$1" >build.log 2>&1; then
        echo "cannot build for $1; $PWD/build.log ends:" >&2
        tail -n 30 build.log >&2
        exit 1
    fi
    echo "$LAB_RUN" >built
)

# Compiles for a target, without quipu. Firmware gets picolibc, which prints by semihosting.
lab_cc() { # TARGET ARGUMENT...
    local triple machine_flags configure_flags
    describe_target "$1" || return
    case $1 in
    rv*)
        machine_flags+=(--specs=picolibc.specs --oslib=semihost --crt0=semihost
            "-Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=0x200000"
            "-Wl,--defsym=__ram=0x80200000,--defsym=__ram_size=0x400000"
            "-Wl,--defsym=__stack_size=0x10000")
        ;;
    *-static) machine_flags+=(-static) ;;
    esac
    "$triple-gcc" -Wall -Wextra "${machine_flags[@]}" "${@:2}"
}

# Compiles against the target's installed library.
lab_program() { # TARGET OUTPUT SOURCE [ARGUMENT...]
    local prefix libraries=(-lquipu)
    lab_build "$1" || return
    prefix=$(lab_prefix "$1")
    [[ $1 == rv* ]] || libraries+=("-Wl,-rpath,/opt/quipu/lib" -lm -pthread)
    lab_cc "$1" -I"$prefix/include" -I"$SRCDIR" -o "$2" "${@:3}" -L"$prefix/lib" "${libraries[@]}"
}

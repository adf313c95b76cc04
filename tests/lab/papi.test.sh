#!/bin/bash
# The drop-in libpapi on an emulated arm64 PMU, beside Debian's PAPI for arm64.
# shellcheck source=tests/lab/lib.sh
. "$SRCDIR/tests/lab/lib.sh"
# shellcheck source=tests/lab/measured.sh
. "$LAB/measured.sh"

BUILD=$LAB_BUILD/arm64-papi
STOCK=$BUILD/stock/usr
STOCK_LIBRARY=$STOCK/lib/aarch64-linux-gnu/libpapi.so

# The lab's own arm64 build has no PAPI to match.
build_with_papi() (
    mkdir -p "$BUILD/stock" && cd "$BUILD"
    [ "$(cat built 2>/dev/null)" != "$LAB_RUN" ] || return 0
    unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS MAKEFLAGS MAKELEVEL PKG_CONFIG_PATH
    if [ ! -e Makefile ]; then
        for package in libpapi-dev libpapi7.0; do
            cp -a "$("$LAB/fetch" package arm64 bookworm "$package")/." stock
        done
        "$SRCDIR/configure" -q --host=aarch64-linux-gnu --prefix=/opt/quipu --without-hwloc \
            --with-papi="$STOCK" --disable-static --enable-werror CFLAGS=-O2 \
            CC="$(command -v ccache) aarch64-linux-gnu-gcc"
    fi
    make -s V=0 -j"${LAB_JOBS:-$(nproc)}" >build.log
    make -s install DESTDIR="$PWD/root" >>build.log
    echo "$LAB_RUN" >built
)

in_guest() { # FOLDER SCRIPT
    "$LAB/guest" --prefix "$BUILD/root/opt/quipu" --timeout 7200 --package libpapi7.0 \
        --package libpfm4 --package libsde1 arm64 "$1" sh -c "$2"
}

test_a_read_of_one_hardware_event_takes_at_most_110_instructions() {
    wide_matrix_only
    build_with_papi
    mkdir guest
    lab_cc arm64 -I"$STOCK/include" -o guest/read_cost "$SRCDIR/tests/papi/read_cost.c" \
        "$STOCK_LIBRARY" -Wl,--allow-shlib-undefined
    in_guest guest 'echo 1 >/proc/sys/kernel/perf_user_access; quipu papi -- ./read_cost' >out
    report_figure "arm64 Linux: instructions a PAPI_read" "$(cat out)" 110
}

# Emulation is slow, so programs get seconds of the guest's time, and stock PAPI runs only those
# that do not pass on quipu.
test_papis_programs_pass_wherever_they_do_on_stock_papi() {
    local programs
    wide_matrix_only
    [ -d /usr/share/doc/papi-examples/examples ] || skip "papi-examples is not installed"
    build_with_papi
    programs=$(awk '/^(ctests|validation_tests)/ && $2 != "other" { printf "%s ", $1 }' \
        "$SRCDIR/tests/papi/programs.txt")
    mkdir guest
    cp "$SRCDIR/tests/papi/run-programs.sh" guest
    cp -L /usr/aarch64-linux-gnu/lib/libgomp.so.1 guest
    # shellcheck disable=SC2086
    make -s -C guest -f "$SRCDIR/tests/papi/programs.mk" CC=aarch64-linux-gnu-gcc \
        AR=aarch64-linux-gnu-ar PAPI_INCLUDEDIR="$STOCK/include" PAPI_LIBRARY="$STOCK_LIBRARY" \
        $programs

    in_guest guest "LD_LIBRARY_PATH=\$PWD quipu papi -- sh run-programs.sh 20 $programs" >ours
    expect_equal "$(wc -l <ours)" "$(wc -w <<<"$programs")"
    expect_between "$(grep -c ' PASS$' ours)" 50 200
    programs=$(awk '$2 != "PASS" { printf "%s ", $1 }' ours)
    in_guest guest "LD_LIBRARY_PATH=\$PWD sh run-programs.sh 10 $programs" >stock

    # The emulator has no branch or cache events. Stock PAPI offers them even so, and they read 0.
    expect_equal "$(grep ' PASS$' stock | grep -Ev '/(branches|papi_l2_dc[rw]) ')" ""
}

run_tests

#!/bin/bash
# find_package(quipu). The stage is not where it was configured to be, so it has been moved.
. "$SRCDIR/tests/system/lib.sh"
. "$SRCDIR/tests/system/mpi/lib.sh"
. "$SRCDIR/tests/release/lib.sh"

unset MAKEFLAGS MAKELEVEL PKG_CONFIG_PATH

test_a_project_builds_and_runs_with_each_target() {
    need cmake
    FC=$(sed -n 's/^FC = //p' "$BUILDDIR/Makefile") FFLAGS=$(grep -o -- '-fsanitize=[^ ]*' <<<"$CFLAGS" || true) \
        cmake -S "$SRCDIR/tests/release/cmake" -B . -DCMAKE_PREFIX_PATH="$STAGE"
    cmake --build .
    expect_equal "$(cat version.txt)" "$(quipu --version)"
    ./sets >out
    expect_between "$(awk '$1 == "page-faults" { print $2 }' out)" 8 8000
    chmod -R go-w modules
    QUIPU_COMPONENT_PATH=$PWD/modules quipu verify uptime
    if [ -e "$STAGE/lib/libquipu.a" ]; then
        ldd regions >libraries
        expect_no_match libraries libquipu
        QUIPU_OUTPUT=static ./regions
        expect_regions_example static
    fi
    if [ -e "$STAGE/lib/quipu/papi/libpapi.so" ]; then
        expect_between "$(./papi5 | cut -d ' ' -f 1)" 999 "$([[ $CFLAGS == *sanitize* ]] && echo 3100 || echo 2010)"
    fi
    if [ -e "$STAGE/lib/libquipu-fortran.la" ]; then
        QUIPU_OUTPUT=fortran ./stencil
        quipu report fortran --format csv >report.csv
        expect_equal "$(csv_get report.csv calls region=sweep event=page-faults)" 20
    fi
    if [ -e "$STAGE/lib/libquipu-mpi.so" ]; then
        QUIPU_OUTPUT=job timeout -k 5 120 mpirun -n 1 ./barrier
        expect_barriers job 1
    fi
}

find_quipu() { # ARGUMENT...
    rm -rf asking
    mkdir asking
    printf '%s\n' 'cmake_minimum_required(VERSION 3.19)' 'project(asking NONE)' "${before:-}" \
        "find_package(quipu $* PATHS $STAGE NO_DEFAULT_PATH)" >asking/CMakeLists.txt
    cmake -S asking -B asking
}

test_a_version_is_served_by_itself_and_its_successors() {
    local status wanted
    need cmake
    while read -r status wanted; do
        expect_status "$status" find_quipu "$wanted" REQUIRED
    done <<END
0 1
0 $(quipu --version | grep -Eo '[0-9.]{5,}') EXACT
0 0.5...<2
1 0.5...<1
1 0.9
1 1.99
1 2.0
END
    before='set(CMAKE_SIZEOF_VOID_P 2)' expect_status 1 find_quipu REQUIRED
}

test_a_missing_part_is_named() {
    need cmake
    expect_status 1 find_quipu REQUIRED COMPONENTS quipu abacus
    expect_match err "no part 'abacus'"
}

run_tests

#!/bin/bash
# What was written for a release, and built with its headers, works with today's library. It also
# still compiles with today's headers.
. "$SRCDIR/tests/system/lib.sh"
. "$SRCDIR/tests/release/lib.sh"

# The source is built with the headers in INCLUDE, and with no others of ours.
build_with() { # INCLUDE OUTPUT SOURCE [FLAG...]
    # shellcheck disable=SC2086
    $CC $CFLAGS -std=c11 -Wall -Wextra -Werror -I"$1" -MD -MF headers -o "$2" "${@:3}"
    expect_equal "$(grep -o '[^ ]*/quipu/types\.h' headers | sort -u)" "$1/quipu/types.h"
}

test_frozen_components_count() {
    local source include
    mkdir -m 755 modules
    export QUIPU_COMPONENT_PATH=$PWD/modules
    for source in "$SRCDIR"/tests/release/frozen-*/uptime.c; do
        for include in "${source%/*}/include" "$STAGE/include"; do
            build_with "$include" modules/uptime.so "$source" -shared -fPIC
            chmod 755 modules/uptime.so
            start=$EPOCHREALTIME
            quipu stat -e seconds-up,page-faults --format csv --summary stat.csv -- sleep 0.1
            most=$(seconds_since "$start" 1.1)
            expect_between "$(csv_get stat.csv value event=seconds-up)" 0.09 "$most"
            expect_equal "$(csv_get stat.csv unit event=seconds-up)" s
            expect_equal "$(csv_get stat.csv quality event=seconds-up)" shared
            expect_status 0 quipu verify uptime --format csv
            expect_equal "$(csv_get out verdict | sort -u)" pass
        done
    done
}

test_frozen_programs_run() {
    local source include
    for source in "$SRCDIR"/tests/release/frozen-*/program.c; do
        for include in "${source%/*}/include" "$STAGE/include"; do
            # shellcheck disable=SC2046
            build_with "$include" program "$source" $(pkg-config --libs quipu)
            rm -rf results
            ./program
            quipu report results --format csv >report.csv
            expect_equal "$(csv_get report.csv calls region=outer/inner)" 2
        done
    done
}

run_tests

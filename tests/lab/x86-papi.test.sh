#!/bin/bash
# PAPI's own test programs on Linux's x86 drivers, as an ordinary user, beside stock PAPI.
# shellcheck source=tests/lab/x86.sh
. "$SRCDIR/tests/lab/x86.sh"

# Stock PAPI 7.0 has presets for these and for skx; LAB_X86_MACHINES picks others.
: "${LAB_X86_MACHINES:=icx zen3}"

# do_loops.c asks for -O0.
build_programs() {
    local folder=$X86_WORK/programs
    [ -d /usr/share/doc/papi-examples/examples ] || skip "papi-examples is not installed"
    awk -v only="${LAB_PAPI_ONLY:-}" '!/^#/ && $1 ~ only { print $1 }' \
        "$SRCDIR/tests/papi/programs.txt" >"$folder/list"
    cp "$SRCDIR/tests/papi/run-programs.sh" "$folder"
    [ -z "${LAB_STOCK_ALL:-}" ] || touch "$folder/all-on-stock"
    MAKEFLAGS='' xargs -a "$folder/list" make -s -C "$folder" -f "$SRCDIR/tests/papi/programs.mk" \
        CC=gcc EDITS="$SRCDIR/tests/papi/less-work.sed" LOOP_FLAGS=-O0 \
        PAPI_INCLUDEDIR=/usr/include PAPI_LIBRARY=/usr/lib/x86_64-linux-gnu/libpapi.so
}

# shellcheck disable=SC2154 # on_each_machine sets them
none_passes_on_stock_alone() {
    local name="$cpu-$linux: PAPI's programs that pass on"
    expect_equal "$(wc -l <"$results/ours")" "$(wc -l <"$X86_WORK/programs/list")"
    join <(grep -v ' PASS$' "$results/ours" | sort) <(sort "$results/stock") >rest
    expect_equal "$(wc -l <rest)" "$(grep -vc ' PASS$' "$results/ours")"
    expect_equal "$(grep -e ' PASS$' -e 'status 137' rest)" ''
    report_figure "$name quipu" "$(grep -c ' PASS$' "$results/ours")"
    [ -z "${LAB_STOCK_ALL:-}" ] || report_figure "$name stock" "$(grep -c ' PASS$' "$results/stock")"
}

# Many of them work for so many seconds, which a slower processor makes less to emulate. It also
# brings the timer's ticks closer together, and with them the model's overflow interrupts.
test_papis_programs_pass_wherever_they_do_on_stock_papi() {
    wide_matrix_only
    build_programs
    on_each_machine x86-papi.sh none_passes_on_stock_alone --slower 5 --timeout 3600
}

run_tests

#!/bin/bash
# Regions at the sizes that take too long for every `make check`.
. "$SRCDIR/tests/system/lib.sh"
. "$SRCDIR/tests/system/regions/lib.sh"
build_marked

test_a_thousand_kills_tear_no_row() {
    use_own_scratch
    shoot 1000
}

test_256_threads_at_once() {
    marked crowd 256
    report quipu-out
    expect_equal "$(calls brief)" 256
}

test_ten_thousand_short_threads() {
    marked procession 10000
    report quipu-out
    expect_equal "$(calls brief)" 10000
    expect_faults "$(cell value brief page-faults | total)" 30000
}

test_a_hundred_thousand_paths() {
    marked growth 100000
    report quipu-out
    expect_faults "$(cell value outer page-faults)" 50
    expect_equal "$(calls 'outer/inner 99999')" 1
}

run_tests

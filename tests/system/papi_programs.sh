#!/bin/bash
# PAPI's own test programs on the drop-in: those that take too long for `make check`.
# shellcheck source=tests/papi/lib.sh
. "$SRCDIR/tests/papi/lib.sh"

test_papis_own_programs_pass() {
    expect_programs_to_pass host
}

# They want like loops to take like times, which on a busy machine may hold in one run of three.
test_those_that_vary_on_stock_papi_too_pass() {
    expect_programs_to_pass noisy 30
}

run_tests

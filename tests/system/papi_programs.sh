#!/bin/bash
# PAPI's own test programs on the drop-in: those that take too long for `make check`.
# shellcheck source=tests/papi/lib.sh
. "$SRCDIR/tests/papi/lib.sh"

test_papis_own_programs_pass() {
    expect_programs_to_pass host
}

run_tests

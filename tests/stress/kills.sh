#!/bin/bash
# What SIGKILL leaves of a marked program. at_scale.sh kills it a thousand times.
. "$SRCDIR/tests/stress/lib.sh"
build_marked

test_kills_lose_no_call_tear_no_row_and_leave_no_litter() {
    shoot 40
}

test_counts_are_found_without_their_link() {
    use_own_scratch
    expect_status 137 marked dies 9
    rm quipu-out/.*.live "$QUIPU_SCRATCH"/*/folder # or the next run would publish it
    expect_status 137 env QUIPU_OUTPUT=other marked dies 9
    rm other/.*.live
    report quipu-out
    expect_equal "$(calls 'done') $(find "$QUIPU_SCRATCH" -name 'marked.*' | wc -l)" "1000 1"
}

run_tests

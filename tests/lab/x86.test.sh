#!/bin/bash
# The installed library and command on Linux's own Intel and AMD drivers, as an ordinary user.
# shellcheck disable=SC2154 # on_each_machine sets $results
# shellcheck source=tests/lab/x86.sh
. "$SRCDIR/tests/lab/x86.sh"

x86_program measure "$LAB"/programs/{measure,on_linux}.c || exit
x86_program loops "$LAB/programs/loops.c" || exit

watchdog_holds_a_counter() {
    expect_equal "$(cat "$results/watchdog")" 1
    expect_match "$results/all-but-one" '^2[0-9]{6};.*;100.00;'
    expect_match "$results/all" '^<not counted>'
    expect_match "$results/all-without-watchdog" '^2[0-9]{6};.*;100.00;'
}

test_the_nmi_watchdog_is_on_and_holds_one_counter() {
    on_each_machine x86-basics.sh watchdog_holds_a_counter
}

run_tests

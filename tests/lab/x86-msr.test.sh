#!/bin/bash
# The MSR driver, on Linux's own msr device, beside its NMI watchdog.
# shellcheck disable=SC2154 # on_each_machine sets $results
# shellcheck source=tests/lab/x86.sh
. "$SRCDIR/tests/lab/x86.sh"
# shellcheck source=tests/lab/rates.sh
. "$LAB/rates.sh"

usual_machines=icx
x86_program msr "$LAB"/programs/{measure,msr}.c || exit

on_two_cpus() { # FUNCTION
    on_each_machine x86-msr.sh "$1" --cpus 2
}

counts_are_exact() {
    local access
    for access in 1 2; do
        expect_exactly "$results/counts-$access" 2048000 shared PAPI_TOT_INS:u
        expect_exactly "$results/counts-$access" 4096000 shared PAPI_TOT_CYC:u
        expect_count "$results/counts-$access" x86_pmc:::r203:u 21999 22001 shared
    done
    expect_count "$results/cost-2" PAPI_TOT_INS 1 1200 shared
    expect_count "$results/cost-1" PAPI_TOT_INS 2000 100000 shared
}

test_counts_are_exact_and_rdpmc_is_used_only_where_all_may() {
    on_two_cpus counts_are_exact
}

domains_add_up() {
    local user kernel
    user=$(number_of "$results/domains" PAPI_TOT_INS:u)
    kernel=$(number_of "$results/domains" PAPI_TOT_INS:k)
    expect_between "$user" 10000000 10100000
    expect_between "$kernel" 1000 2000000
    expect_count "$results/domains" PAPI_TOT_INS $((user + kernel - 50000)) $((user + kernel + 50000)) shared
}

test_user_and_kernel_mode_add_up() {
    on_two_cpus domains_add_up
}

turns_are_scaled() {
    local mask want
    for mask in {11..22}; do
        want=$(($(x86_rate "0x${mask}c7") * 120000))
        expect_count "$results/turns" "x86_pmc:::r${mask}c7:u" $((want * 98 / 100)) \
            $((want * 102 / 100)) scaled+shared
    done
}

test_too_many_events_take_turns() {
    on_two_cpus turns_are_scaled
}

moves_spoil_the_value() {
    local name
    for name in away back-1 back-2; do
        expect_equal "$(grep -c '^PAPI_TOT_INS unavailable ' "$results/$name")" 2
    done
    expect_exactly "$results/away" 0 "" restarts
    expect_exactly "$results/back-2" 1 "" restarts
    expect_exactly "$results/strayed" 2000000 shared PAPI_TOT_INS:u
}

test_a_thread_that_moves_gets_no_number_even_if_it_comes_back() {
    on_two_cpus moves_spoil_the_value
}

enabled_in() { # NAME
    grep -E '[4-7c-f].{5}$|b0$' "$results/registers-$1"
}

registers_are_restored() {
    [ -n "$(enabled_in before)" ] || fail "the watchdog has none of the counters"
    expect_equal "$(cat "$results/registers-after")" "$(cat "$results/registers-before")"
    [ "$(enabled_in killed)" != "$(enabled_in before)" ] || fail "the killed run left nothing on"
    expect_equal "$(enabled_in recovered)" "$(enabled_in before)"
}

test_the_registers_are_left_as_the_watchdog_had_them_even_after_a_kill() {
    on_two_cpus registers_are_restored
}

refusals_have_remedies() {
    expect_unavailable "$results/unpinned" PAPI_TOT_INS "pinned to one CPU"
    expect_unavailable "$results/user" PAPI_TOT_INS "run as root, or install msr-safe"
    expect_unavailable "$results/no-module" PAPI_TOT_INS "modprobe msr"
}

test_what_the_driver_cannot_do_has_a_remedy() {
    on_two_cpus refusals_have_remedies
}

run_tests

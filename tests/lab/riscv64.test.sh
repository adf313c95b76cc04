#!/bin/bash
# The installed library and command on riscv64 Linux, behind the SBI PMU driver and OpenSBI.
target=riscv64 read_budget=90
# shellcheck source=tests/lab/linux.sh
. "$SRCDIR/tests/lab/linux.sh"
usual=$(boot riscv64 usual) || exit

test_cycle_and_instret_come_from_the_kernel_when_their_csrs_are_closed_or_frozen() {
    local access
    for access in 0 1 2; do
        expect_exactly "$usual/csrs-$access" 200000 exact cycle instret PAPI_TOT_INS
        expect_count "$usual/csrs-$access" time 1999 2001 exact
    done
}

test_a_closed_hpmcounter_is_unavailable_with_the_reason() {
    expect_unavailable "$usual/csrs-0" hpmcounter3 'kernel does not let'
    expect_unavailable "$usual/csrs-1" hpmcounter3 'kernel does not let'
    expect_unavailable "$usual/csrs-2" hpmcounter3 traps
}

test_trying_a_csr_leaves_no_trace() {
    expect_unavailable "$usual/undisturbed" hpmcounter3 traps
    expect_exactly "$usual/undisturbed" 0 '' signals children
    expect_exactly "$usual/undisturbed" 1 '' handler-kept
}

test_open_csrs_are_read_as_they_are_and_flagged_shared() {
    expect_exactly "$usual/held" 200000 shared instret cycle
}

test_a_csr_that_the_kernel_then_stops_gives_no_number() {
    expect_unavailable "$usual/dropped" instret 'could not be read'
}

# The fixed counters that this setting forces on the kernel cannot leave a mode out.
test_user_mode_counts_are_estimates_at_user_access_2() {
    expect_exactly "$usual/difference-2" 2000000 estimate instructions:u cycles:u
}

test_firmware_events_count_exactly() {
    local access
    for access in 0 1 2; do
        expect_exactly "$usual/firmware-$access" 100 exact fw_illegal_insn
    done
}

test_tlb_misses_are_one_a_page() {
    expect_count "$usual/tlb" dTLB-load-misses:u 1000 1030 exact
    expect_count "$usual/tlb" PAPI_TLB_DM:u 1000 1030 exact
    expect_unavailable "$usual/tlb" branch-misses 'does not support'
}

test_the_component_keeps_the_rules_of_the_abi() {
    expect_match "$usual/verify-own" ' passed, 0 failed'
}

# A second of the guest's time is 10^9 cycles.
test_hpm_counters_prints_its_lines_and_ends_cleanly_on_sigint() {
    expect_no_match "$usual/hpm" '^status |^##  hpmcounter'
    expect_between "$(grep -c '^##  instret = [1-9][0-9]*$' "$usual/hpm")" 9 12
    expect_between "$(sed -n 's/^##  cycle = //p' "$usual/hpm" | tail -n 1)" 900000000 1100000000
}

test_few_counters_are_multiplexed_and_a_large_group_gives_no_number() {
    local results
    results=$(boot riscv64 few-counters --cpu rv64,sscofpmf=true,pmu-mask=0x18)
    check_multiplexing "$results"
    expect_equal "$(grep -c ':u unavailable ' "$results/large-group")" 5
}

test_a_core_without_sscofpmf_counts_but_cannot_filter() {
    local results
    results=$(boot riscv64 no-filter --cpu rv64)
    expect_exactly "$results/difference" 2000000 exact instructions
    expect_unavailable "$results/user" instructions:u .
    expect_unavailable "$results/nobody" instructions perf_event_paranoid
    expect_count "$results/overflow" calls 9 10
}

test_the_core_is_recognised_by_its_ids() {
    local results
    wide_matrix_only
    results=$(boot riscv64 u74 --cpu rv64,mvendorid=0x489,marchid=0x8000000000000007)
    expect_equal "$(csv_get "$results/avail" component event=integer_load_retired)" riscv_hpm
}

test_a_csr_is_read_on_its_own_hart() {
    local results
    wide_matrix_only
    results=$(boot riscv64 two-harts --cpus 2)
    expect_count "$results/other-hart" instret 1 100000000 shared
    expect_exactly "$results/other-hart" 1 '' hart
}

# The kernel accepts any raw code, and finds out only when the group is to run.
test_an_event_that_the_firmware_lacks_spares_the_others() {
    expect_unavailable "$usual/beside-unknown" r123456:u 'firmware has no counter'
    expect_exactly "$usual/beside-unknown" 2000 exact cycles:u
}

run_tests

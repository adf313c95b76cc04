#!/bin/bash
# The core and riscv_hpm as firmware, on RV32 and RV64.
# shellcheck source=tests/lab/lib.sh
. "$SRCDIR/tests/lab/lib.sh"
# shellcheck source=tests/lab/measured.sh
. "$LAB/measured.sh"

images=$LAB_BUILD/sessions/bare-metal
mkdir -p "$images"
for xlen in 32 64; do
    lab_program "rv$xlen" "$images/$xlen" "$LAB"/programs/{measure,on_bare_metal}.c -O2 || exit
done

# Leaves the output in ./out, for $xlen.
run() { # [OPTION VALUE]... WORD...
    local options=(--cpu sscofpmf=true)
    while [[ $1 == --* ]]; do
        options+=("$1" "$2")
        shift 2
    done
    echo "RV$xlen: $*"
    expect_status 0 lab_firmware "${options[@]}" ${old_qemu:+--old-qemu} "$images/$xlen" "$@"
}

# Makes test_NAME of both_NAME.
on_both() {
    local xlen
    for xlen in 32 64; do
        "both_${FUNCNAME[1]#test_}"
    done
}

both_loops_differ_exactly() {
    run difference cycle,instret,time,r1,hpmcounter7=2,PAPI_TOT_INS,cycles 1000000
    expect_exactly out 2000000 exact cycle instret r1 hpmcounter7=2 PAPI_TOT_INS cycles
    expect_count out time 19999 20001 exact
}

both_tlb_misses_are_one_a_page() {
    run pages dTLB-load-misses,PAPI_TLB_DM,iTLB-load-misses 100
    expect_count out dTLB-load-misses 100 102 exact # the stack may miss too
    expect_count out PAPI_TLB_DM 100 102 exact
    expect_exactly out 0 exact iTLB-load-misses
}

both_what_cannot_count_says_why() {
    run --cpu pmu-mask=0x128 difference hpmcounter4,hpmcounter5,hpmcounter8=2,branch-misses,r3 1000
    expect_unavailable out hpmcounter4 traps
    expect_unavailable out hpmcounter5 'selected no event'
    expect_exactly out 2000 exact hpmcounter8=2
    expect_unavailable out branch-misses 'no such event'
    expect_unavailable out r3 'no such event'
    run --cpu pmu-mask=0 difference r2,instret,instructions:u 1000
    expect_unavailable out r2 traps
    expect_exactly out 2000 exact instret
    expect_unavailable out instructions:u 'privilege modes'
}

both_the_trap_vector_and_the_controls_are_restored() {
    run +inhibited +noted restored instret,r1 1000
    expect_exactly out 2000 exact instret r1
    expect_exactly out 1 '' restored
}

both_the_firmwares_own_counter_is_read_and_left_alone() {
    run --cpu pmu-mask=0x30 +programmed difference hpmcounter4,r1 1000
    expect_exactly out 2000 exact hpmcounter4 r1
    run +programmed +inhibited difference hpmcounter4 1000
    expect_unavailable out hpmcounter4 frozen
}

both_two_sets_run_at_once() {
    run two-sets r2,dTLB-load-misses 1000
    expect_exactly out 2000 exact r1 r2
    expect_equal "$(grep -c '^r2 ' out)" 2
}

both_events_take_turns_on_one_counter() {
    run --cpu pmu-mask=0x8 total r1,r2,instret 100
    expect_count out r1 99000000 101000000 scaled
    expect_count out r2 99000000 101000000 scaled
    expect_count out instret 100000000 101000000 exact
}

both_lower_modes_read_what_the_firmware_allows() {
    local mode events=cycle,instret,hpmcounter3,hpmcounter4,hpmcounter6,r2
    for mode in '+supervisor riscv_hpm.mode=s' '+user riscv_hpm.mode=u riscv_hpm.readable=0x1e'; do
        # shellcheck disable=SC2086
        run +programmed $mode difference "$events" 1000
        expect_exactly out 2000 exact instret hpmcounter4
        expect_unavailable out cycle traps
        expect_unavailable out hpmcounter3 'frozen or tied to zero'
        expect_unavailable out hpmcounter6 traps
        expect_unavailable out r2 'only M-mode'
    done
    run +programmed +user riscv_hpm.mode=u difference instret 1000
    expect_unavailable out instret riscv_hpm.readable
}

both_a_read_is_within_its_budget() {
    run cost instret
    report_figure "RV$xlen bare metal: instructions a read" "$(number_of out instret)" 50
    run riscv_hpm.core=sbi cost r2
    report_figure "RV$xlen bare metal: the same, of a programmable counter" "$(number_of out r2)" 50
}

# Adds up the sections that the linker took from the library.
linked_bytes() { # MAP SECTION-REGEX
    local size total=0
    for size in $(sed -n '/^Linker script and memory map/,$p' "$1" | tr -s ' \n' ' ' |
        grep -oE " \.($2)[^ ]* 0x[0-9a-f]+ 0x[0-9a-f]+ [^ ]*libquipu\.a" | cut -d' ' -f4); do
        total=$((total + size))
    done
    echo "$total"
}

both_the_code_stays_small_and_needs_no_heap() {
    lab_program "rv$xlen" least "$LAB/programs/least.c" -Wl,-Map=map
    expect_status 0 lab_firmware least
    report_figure "RV$xlen bare metal: bytes of code" "$(linked_bytes map text)" 16384
    report_figure "RV$xlen bare metal: bytes of names and messages" "$(linked_bytes map 's?rodata')"
    riscv64-unknown-elf-nm -u "$(lab_prefix "rv$xlen")/lib/libquipu.a" |
        awk '$1 == "U" && $2 !~ /^(quipu_|qp_|mem(cpy|set|cmp|move)$|__[a-z]+[ds]i[23]$|__riscv_)/' >needed
    expect_equal "$(cat needed)" ''
}

both_a_component_that_is_not_wanted_is_not_linked() {
    lab_program "rv$xlen" none "$LAB/programs/least.c" -DNO_COMPONENT -Wl,-Map=map
    expect_match map 'libquipu\.a'
    expect_no_match map 'hpm|snitch'
}

both_the_example_prints_its_regions() {
    lab_program "rv$xlen" example "$SRCDIR/doc/examples/firmware.c" -O2
    expect_status 0 lab_firmware example
    expect_between "$(csv_get out value region=main/fill event=instret)" 98304 163840 # 6 to 10 an element
    expect_between "$(csv_get out value region=main/fill event=dTLB-store-misses)" 0 20
    expect_equal "$(csv_get out quality region=main/trace event=cycle)" exact
}

for name in $(compgen -A function both_); do
    eval "test_${name#both_}() { on_both; }"
done

test_no_read_is_torn_on_rv32() {
    xlen=32
    run --shift 10 carries cycle 100
    expect_count out carries 99 100
    expect_count out longest-step 1 200
}

# At 16 counts an instruction, 32 bits last for 268 million instructions.
test_a_32_bit_counter_is_extended_across_wraps() {
    xlen=32
    run --shift 4 total r1 600
    expect_count out r1 9600000000 9620000000 exact
    run cost r2
    report_figure "RV32 bare metal: the same, of a narrow one, with the clock" "$(number_of out r2)"
}

test_overflow_interrupts_once_a_period_on_rv64() {
    local event
    xlen=64
    for event in instructions r1; do
        run overflow "$event" 1000000
        expect_exactly out 100 '' calls calls-in-loop
        expect_count out "$event" 100000000 100100000 exact
    done
}

test_modes_are_told_apart_on_rv64() {
    xlen=64
    run difference instructions:u,cycles:k 1000
    expect_exactly out 0 exact instructions:u
    expect_exactly out 2000 exact cycles:k
}

test_a_core_is_recognised_by_its_ids() {
    xlen=64
    run --cpu mvendorid=0x489,marchid=0x8000000000000007 difference fp_interlock 1000
    expect_match out '^fp_interlock [0-9]'
    expect_status 1 lab_firmware "$images/64" difference fp_interlock 1000
    expect_match out 'no such event'
}

test_the_older_emulator_counts_the_same() {
    local old_qemu=yes xlen=64
    wide_matrix_only
    both_loops_differ_exactly
    both_tlb_misses_are_one_a_page
}

test_plain_configure_builds_for_bare_metal() {
    wide_matrix_only
    env -u CC -u CXX -u CFLAGS -u MAKEFLAGS "$SRCDIR/configure" -q --host=riscv64-unknown-elf \
        --without-hwloc --enable-werror
    env -u MAKEFLAGS make -s
    riscv64-unknown-elf-nm lib/.libs/libquipu.a >symbols
    expect_match symbols ' T quipu_open$'
}

run_tests

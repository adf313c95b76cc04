#!/bin/bash
# The Snitch driver as RV32 firmware.
# shellcheck source=tests/lab/lib.sh
. "$SRCDIR/tests/lab/lib.sh"

test_nine_harts_share_the_counters_of_each_variant() {
    local variant
    lab_program rv32 firmware.elf "$LAB/snitch_firmware.c" "$LAB/snitch_board.c" \
        "$SRCDIR/tests/models/snitch.c" -I"$(lab_prefix rv32)/include/quipu/snrt" -nostartfiles
    lab_firmware --harts 9 firmware.elf >out || fail "$(cat out)"
    for variant in 2023 2024 2026; do
        expect_match out "^solve,1,issue_fpu,$((2 * variant + 1)),exact"
        expect_match out "^solve/dot,2,issue_fpu,$((2 * variant)),exact"
    done
    # In each of 18 rounds, at most five of the nine sets fit, and one hart gets the last counter.
    expect_between "$(sed -n 's/^full \([0-9]*\),.*/\1/p' out)" 72 108
    expect_match out 'snrt counted [1-9][0-9]?, snrt refused 1[0-9]{2}$'
}

# Built for Snitch's own instruction set, where the compiler is free to use the FPU.
test_the_library_has_no_floating_point_instruction() {
    local source
    lab_build rv32
    for source in "$SRCDIR"/framework/{core,bare}/*.c "$SRCDIR"/components/snitch/*.c; do
        [[ $source == *_linux.c ]] ||
            riscv64-unknown-elf-gcc -c -O2 -march=rv32imafd -mabi=ilp32d -misa-spec=2.2 \
                -ffreestanding -I"$SRCDIR" -I"$SRCDIR/framework/include" -I"$LAB_BUILD/rv32" \
                -include config.h "$source" -o "$(basename "$(dirname "$source")")-${source##*/}.o"
    done
    riscv64-unknown-elf-objdump -d --no-show-raw-insn ./*.o >listing
    expect_match listing 'amoor\.w'
    cut -f 2 -s listing | grep -v '^fence' | sort -u >mnemonics
    expect_no_match mnemonics '^f'
}

run_tests

#!/bin/bash
# The IA-64 component's instructions, and the component under the command.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"

PORT=$SRCDIR/components/ia64_generic/port.c

# No C compiler for IA-64 is left, so the host's checks the C, and the assembler what is in quotes.
test_the_inline_instructions_assemble() {
    need ia64-linux-gnu-as ia64-linux-gnu-objdump
    local flags=(-D__ia64__ -D_GNU_SOURCE -I"$SRCDIR")
    $CC "${flags[@]}" -fsyntax-only -Wall -Wextra -Wconversion -Werror "$PORT"
    $CC "${flags[@]}" -E "$PORT" | sed -n 's/.*__asm__ volatile("\([^"]*\)".*/\1/p' |
        sed 's/%0/r8/; s/%1/r32/' >port.s
    ia64-linux-gnu-as -x --fatal-warnings -o port.o port.s
    ia64-linux-gnu-objdump -d port.o | grep -Eo '[sr]um 0x[0-9a-f]+|mov r[^;]*' >out
    expect_equal "$(paste -sd '|' out)" 'sum 0x4|rum 0x4|mov r8=pmd[r32]'
}

run_tests

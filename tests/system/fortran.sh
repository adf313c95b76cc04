#!/bin/bash
# The installed Fortran module.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"

compiler=$(sed -n 's/^FC = //p' "$BUILDDIR/Makefile")

build_fortran() { # OUTPUT SOURCE [FLAG...]
    local output=$1 sanitizers
    shift
    sanitizers=$(grep -o -- '-fsanitize=[a-z,]*' <<<"${CFLAGS:-}" || true)
    [[ -z $sanitizers || $CC != *clang* ]] || skip "clang's sanitizers do not link with $compiler"
    # shellcheck disable=SC2046,SC2086
    $compiler $sanitizers -o "$output" "$@" $(pkg-config --cflags --libs quipu-fortran)
}

test_known_answers_and_mistakes() {
    build_fortran answers "$SRCDIR/tests/system/fortran/answers.f90" -fopenmp
    QUIPU_OUTPUT=results expect_status 0 ./answers
    quipu report results --format csv >report.csv
    expect_equal "$(csv_get report.csv calls region=solve/halo event=task-clock | xargs)" '5 5'
    expect_no_match report.csv unseen
}

test_the_example() {
    build_fortran stencil "$SRCDIR/doc/examples/stencil.f90" -O2
    expect_status 0 quipu stat -o results -- ./stencil
    expect_match out '^task-clock +[1-9][0-9]* ns +exact'
    quipu report results --format csv >report.csv
    expect_equal "$(csv_get report.csv calls region=sweep event=page-faults)" 20
}

# Writes a program in each language that prints every constant of the module.
test_the_constants_are_those_of_the_headers() {
    local name names
    names=$(sed -n '/parameter, public/,/^$/p' "$STAGE/lib/quipu/fortran/quipu.f90" |
        grep -o 'QUIPU_[A-Z_]*')
    {
        echo 'use quipu'
        for name in $names; do echo "print '(i0)', $name"; done
        echo 'end'
    } >constants.f90
    {
        printf '#include <quipu.h>\n#include <stdio.h>\nint main(void) {\n'
        for name in $names; do printf 'printf("%%d\\n", (int)%s);\n' "$name"; done
        echo '}'
    } >constants.c
    build_fortran in-fortran constants.f90
    build_program in-c constants.c
    expect_between "$(./in-c | wc -l)" 30 100
    expect_equal "$(./in-fortran)" "$(./in-c)"
}

run_tests

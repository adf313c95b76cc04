#!/bin/bash
# stat finds a program's libraries without running it. It names an MPI that it has no wrappers for.
. "$SRCDIR/tests/system/lib.sh"

build_on() { # LIBRARY [FLAG...]
    mkdir -p "$(dirname "$1")"
    echo 'int one(void) { return 1; }' | $CC -shared -fPIC -xc - -o "$1" "${@:2}"
    $CC -xc - -xnone "$1" -o program <<'END'
#include <stdio.h>
int one(void);
int main(void) { return fputs("ran\n", fopen("runs", "a")) < 0 || one() != 1; }
END
}

test_a_path_may_have_spaces() {
    build_on "$PWD/my libs/libmpi.so.99"
    expect_status 0 quipu stat -e task-clock ./program
    expect_match err "program's libmpi.so.99"
    expect_equal "$(cat runs)" ran
}

test_a_library_may_be_found_only_by_the_launcher() {
    build_on lib/libmpi.so.99 -Wl,-soname,libmpi.so.99
    printf '#!/bin/sh\nLD_LIBRARY_PATH=lib exec "$@"\n' >mpirun
    chmod +x mpirun
    expect_status 0 quipu stat -e task-clock ./mpirun ./program
    expect_match err "program's libmpi.so.99"
    expect_equal "$(cat runs)" ran
}

run_tests

# shellcheck shell=bash
# Sourced by each lab test, which defines test_* functions and ends with run_tests, as a system
# test does. LAB_ALL is set when the wider matrix is wanted.

: "${LAB_BUILD:?run this through tests/lab/run}" "${SRCDIR:?}"
LAB=$SRCDIR/tests/lab

# There is no native installation here.
STAGE=/nonexistent BUILDDIR=$LAB_BUILD
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"
# shellcheck source=tests/lab/targets.sh
. "$LAB/targets.sh"

# Boots a guest that has the target's installation. The options are those of tests/lab/guest.
lab_guest() { # TARGET [OPTION VALUE]... FOLDER COMMAND...
    local target=$1 options=()
    shift
    while [[ $1 == --* ]]; do
        options+=("$1" "$2")
        shift 2
    done
    lab_build "$target" &&
        "$LAB/guest" --prefix "$(lab_prefix "$target")" "${options[@]}" "${target%-static}" "$@"
}

lab_firmware() { # [OPTION...] FILE
    "$LAB/firmware" "$@"
}

# Ends a test that only the wider matrix runs.
wide_matrix_only() {
    [ -n "${LAB_ALL:-}" ] || skip "only with --all"
}

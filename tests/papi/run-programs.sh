#!/bin/sh
# run-programs.sh SECONDS PROGRAM...: runs PAPI's test programs, which programs.mk built in the
# current folder, and prints "PROGRAM VERDICT [DETAIL]" for each. Guests run it too, so it is sh.
limit=$1
shift
top=$PWD
export PATH="$top/ctests:$PATH" OMP_NUM_THREADS=2

# The Fortran programs exit with 0 even when they fail, so the text decides too.
verdict() { # STATUS LOG
    if grep -q FAILED "$2"; then
        echo "FAIL $(grep -m 1 'Line #' "$2" | tr -s ' ')"
    elif [ "$1" != 0 ]; then
        echo "FAIL status $1"
    elif grep -q SKIPPED "$2"; then
        echo SKIP
    elif grep -q PASSED "$2"; then
        echo PASS
    else
        echo "FAIL no verdict"
    fi
}

for program; do
    scratch=$(mktemp -d "$top/scratch.XXXXXX")
    ln -s "$top/ctests/burn" "$top/ctests/child_overflow" "$scratch"
    (
        # It wants one loop's IPC above another's. On two clocks both are 1, and chance decides.
        [ "$program" != validation_tests/flops_validation ] || unset PAPI_CSV_EVENT_FILE
        cd "$scratch" && exec timeout -s KILL "$limit" "$top/$program" TESTS_QUIET
    ) >"$program.log" 2>&1 </dev/null &
    group=$!
    wait "$group" 2>/dev/null
    status=$?

    # GNU timeout leads a process group, in which the attach programs leave children.
    kill -KILL "-$group" 2>/dev/null
    echo "$program $(verdict "$status" "$program.log")"
    rm -rf "$scratch"
done

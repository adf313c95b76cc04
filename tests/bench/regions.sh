#!/bin/bash
# The cost of regions and of stat, with the installed library and command.
. "$SRCDIR/tests/system/lib.sh"
set -eu

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
for program in regions start_up; do
    build_program $program "$SRCDIR"/tests/bench/{$program,bench}.c -D_GNU_SOURCE -I"$SRCDIR" -lm
done
status=0
./regions || status=1
./start_up "$STAGE/bin/quipu" "$(command -v perf || echo perf)" || status=1
exit $status

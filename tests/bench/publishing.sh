#!/bin/bash
# What a run takes with ten times the marked processes, with the installed library.
. "$SRCDIR/tests/system/lib.sh"
set -eu

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
build_program publishing "$SRCDIR"/tests/bench/{publishing,command,bench}.c -D_GNU_SOURCE \
    -I"$SRCDIR" -lm
./publishing

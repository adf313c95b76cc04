#!/bin/bash
# Runs bench/pcie.c on two made-up Sapphire Rapids machines.
set -euo pipefail

if [ "$(ulimit -Hn)" != unlimited ] && (($(ulimit -Hn) < 8192)); then
    echo "skipped the PCIe benchmark: it needs 8192 descriptors"
    exit 0
fi
ulimit -Sn 8192
"$MAKE" -s -C "$BUILDDIR" bin/bench/pcie >/dev/null
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# One model has both machines: sockets 0 and 1 are the small one, and the other 16 the large one.
cd "$scratch"
eval "$(python3 -BS "$SRCDIR/tests/models/uncore/machine.py" spr 18 32)"
unset UNCORE_MODEL_CLOCK
cp -r sys large
echo 0,2 | tee sys/bus/event_source/devices/*/cpumask >/dev/null
seq -s, 4 2 34 | tee large/bus/event_source/devices/*/cpumask >/dev/null
"$BUILDDIR/bin/bench/pcie" sys large

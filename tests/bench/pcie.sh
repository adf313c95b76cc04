#!/bin/bash
# Runs bench/pcie.c on made-up Sapphire Rapids machines.
set -euo pipefail

if [ "$(ulimit -Hn)" != unlimited ] && (($(ulimit -Hn) < 8192)); then
    echo "skipped the PCIe benchmark: it needs 8192 descriptors"
    exit 0
fi
ulimit -Sn 8192
"$MAKE" -s -C "$BUILDDIR" bin/bench/pcie >/dev/null
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cd "$scratch"
eval "$(python3 -BS "$SRCDIR/tests/models/uncore/machine.py" spr 16 20)"
unset UNCORE_MODEL_CLOCK

# Each small machine is two sockets of the large one.
for pair in {0..7}; do
    cp -r sys "small$pair"
    echo $((4 * pair)),$((4 * pair + 2)) | tee "small$pair"/bus/event_source/devices/*/cpumask >/dev/null
done
"$BUILDDIR/bin/bench/pcie" sys small?

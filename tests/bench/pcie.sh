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

# The model of the larger machine serves both.
for sockets in 2 16; do
    mkdir "$scratch/$sockets"
    eval "$(cd "$scratch/$sockets" && python3 -BS "$SRCDIR/tests/models/uncore/machine.py" spr $sockets 32)"
done
unset UNCORE_MODEL_CLOCK
"$BUILDDIR/bin/bench/pcie" "$scratch/2/sys" "$scratch/16/sys"

#!/bin/bash
# Needs a PMU. Stock PAPI runs without on_stock, which would hide the PMU from it.
# shellcheck source=tests/papi/lib.sh
. "$SRCDIR/tests/papi/lib.sh"
set -euo pipefail

if [ ! -e "$PAPI_LIBDIR/libpapi.so" ]; then
    echo "hardware reads: skipped: PAPI is not installed"
    exit 0
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
build_program "$scratch/reads" "$SRCDIR"/tests/bench/{hardware_reads,bench}.c -O2 -D_GNU_SOURCE \
    -I"$SRCDIR" -I"$PAPI_INCLUDEDIR" "$PAPI_LIBDIR/libpapi.so" -Wl,-rpath,"$PAPI_LIBDIR" \
    -Wl,--allow-shlib-undefined
"$scratch/reads" PAPI_TOT_INS PAPI_TOT_CYC PAPI_BR_INS PAPI_BR_MSP

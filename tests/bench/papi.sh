#!/bin/bash
# One binary on stock PAPI and on the drop-in, taking turns. Each figure is the median of five runs.
# shellcheck source=tests/papi/lib.sh
. "$SRCDIR/tests/papi/lib.sh"
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
missed=0

median() { # FILE NAME
    awk -v name="$2" '$1 == name { print $2 }' "$1" | sort -g | sed -n 3p
}

row() { # MEASURE FIGURE TARGET UNIT DETAIL
    local verdict=met
    awk "BEGIN { exit !($2 <= $3) }" || verdict=MISSED missed=1
    printf '%-52s %8.3f  <= %-5g %-18s %-6s %s\n' "$1" "$2" "$3" "$4" "$verdict" "$5"
}

# Where system calls are so cheap that PAPI is near the floor, the target is 3 clock reads a read.
compare() { # MEASURE NAME TIMES-FASTER [READS]
    local ours stock clocks share detail
    ours=$(median ours "$2") stock=$(median stock "$2") clocks=$(median ours "$2_clocks")
    share=$(awk "BEGIN { print $ours / $stock }")
    detail="$ours ns; PAPI $(configured PAPI_SERIES): $stock ns"
    if [ -n "${4:-}" ] && awk "BEGIN { exit !($(median stock "$2_clocks") < $3 * 3 * $4 &&
        $share * $3 > 1) }"; then
        row "$1" "$clocks" $((3 * $4)) "x clock_gettime" "$detail"
    else
        row "$1" "$share" "$(awk "BEGIN { printf \"%.3f\", 1 / $3 }")" "x stock PAPI" "$detail"
    fi
}

(need_stock_to_count) || exit 0
build_on_stock calls -O2 "$SRCDIR/tests/bench/papi_calls.c" "$SRCDIR/tests/bench/bench.c"
for _ in 1 2 3 4 5; do
    SKIP_OUTPUT=1 on_stock ./calls >>stock
    on_quipu ./calls >>ours
done
compare "PAPI_read, 4 events" read 15 1
compare "PAPI_accum, 4 events" accum 15 1
compare "PAPI_start + PAPI_stop, 4 events" start_stop 15 2
compare "PAPI_hl_region_begin + _end, 1,000 names" region 15 2
compare "PAPI_library_init" init 2
row "200,000 high-level regions, 1,000 names" "$(awk "BEGIN { print $(median ours memory) / 1024 }")" \
    2 "MB more" "PAPI: $(($(median stock memory) / 1024)) MB"
exit "$missed"

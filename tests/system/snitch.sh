#!/bin/bash
# The Snitch model against the RTL's traces, and the component under the command.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"

REPLAY=$BUILDDIR/tests/models/snitch-replay
TRACES=$SRCDIR/tests/data/snitch

test_the_model_reproduces_each_trace() {
    local variant
    for variant in 2023 2024 2026; do
        expect_status 0 "$REPLAY" $variant "$TRACES/trace-$variant.tsv"
        expect_match out '^all 213 rows match'
    done
    sed 's/$/\r/' "$TRACES/trace-2024.tsv" >crlf.tsv
    expect_status 0 "$REPLAY" snitch-2024 crlf.tsv
}

test_a_replay_fails_on_a_mismatch() {
    expect_status 1 "$REPLAY" 2024 "$TRACES/trace-2026.tsv"
    expect_status 1 "$REPLAY" 2026 "$TRACES/trace-2023.tsv"
    sed 's/\t0x10297\t/\t0x10298\t/' "$TRACES/trace-2023.tsv" >changed.tsv
    expect_status 1 "$REPLAY" 2023 changed.tsv
    expect_match err 'changed.tsv:43: mismatch at step 42: the model gives 0x10297'
    head -n 3 "$TRACES/trace-2023.tsv" >nothing.tsv
    expect_status 2 "$REPLAY" 2023 nothing.tsv
    expect_status 2 "$REPLAY" 2025 "$TRACES/trace-2023.tsv"
}

# As the runtime has it: an inline address function, and several files that include the header.
test_existing_firmware_builds_unchanged() {
    cat >runtime.h <<'END'
#include <stdint.h>
inline uint32_t __attribute__((const)) snrt_cluster_perf_counters_addr() { return 0x10020000; }
#include "perf_cnt.h"
#include "perf_cnt.h"
END
    cat >kernel.c <<'END'
#include "runtime.h"
#include <stdio.h>
void kernel(void)
{
    snrt_reset_perf_counter(SNRT_PERF_CNT0);
    snrt_start_perf_counter(SNRT_PERF_CNT0, SNRT_PERF_CNT_ICACHE_STALL, 0);
    snrt_stop_perf_counter(SNRT_PERF_CNT0);
    printf("%u %u\n", snrt_get_perf_counter(SNRT_PERF_CNT0), snrt_perf_counters()->enable[0].value);
}
END
    local flags=(-c -O2 -Wall -Wextra -Werror -I"$SRCDIR/components/snitch")
    $CC "${flags[@]}" kernel.c
    nm kernel.o >symbols
    expect_match symbols 'U quipu_snitch_counter_start'
    expect_no_match symbols 'T snrt_'
    echo '#include "perf_cnt.h"' >alone.c
    $CC "${flags[@]}" alone.c
    need "${CXX##* }"
    $CXX "${flags[@]}" -x c++ kernel.c
}

run_tests

#!/bin/bash
# The Snitch model against the RTL's traces, and the component under the command.
# shellcheck source=tests/system/lib.sh
. "$SRCDIR/tests/system/lib.sh"
# shellcheck source=tests/system/model_lib.sh
. "$SRCDIR/tests/system/model_lib.sh"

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

test_a_plan_has_each_variants_words() {
    local events=cycle,issue_fpu:hart=3,dma_r_bw,PAPI_TOT_INS:hart=8
    expect_equal "$(plan --cpu snitch-2023 -e $events)" \
        '0:0:0x1:0x0 0:1:0x8:0x3 0:2:0x200000:0x0 0:3:0x40:0x8'
    expect_equal "$(plan --cpu snitch-2024 -e $events)" \
        '0:0:0x1:0x0 0:1:0x1:0x30003 0:2:0x1:0x140000 0:3:0x1:0x60008'
    expect_equal "$(csv_get out weight event=dma_r_bw)" 64
    expect_equal "$(plan --cpu snitch-2026 --set snitch.dma_channels=2 -e dma_busy:channel=1)" \
        '0:0:0x1:0x190001'
    plan --cpu snitch-2026 -e issue_fpu:hart=all,icache_hit:hart=all >/dev/null
    expect_equal "$(sort -u group.txt | paste -sd ' ')" '0 1'
    expect_status 1 quipu plan --cpu snitch-2026 -e dma_aw_bw
    expect_match out 'grows while the DMA is idle'
    expect_status 2 quipu plan --cpu snitch-2023 -e issue_fpu:hart=9
    expect_match err 'no hart=9; use :hart=N, with N from 0 to 8'
}

test_without_a_device_it_takes_no_common_name() {
    quipu stat --format csv --summary out -e issue_fpu,snitch:::cycle,cycles,PAPI_TOT_CYC -- true
    expect_equal "$(grep -c 'no Snitch cluster is named' out)" 2
    csv_get out reason event=PAPI_TOT_CYC >why
    expect_no_match why Snitch
}

# The installed driver, with nothing in place of its loads and stores.
test_a_mapped_file_is_the_device() {
    export QUIPU_SNITCH_DEVICE=device QUIPU_SNITCH_BASE=0x1000
    truncate -s 4096 device
    quipu stat --summary out -e issue_fpu -- true
    expect_match out 'device: it ends before the counters'
    truncate -s 8192 device
    quipu stat --summary out -e issue_fpu -- true
    expect_match out 'does not answer as Snitch'
    cmp -n 8192 device /dev/zero

    # The command notes the select word, and puts 2^32 + 5 in the count.
    quipu stat --format csv --summary out --set snitch.variant=2026 -e issue_fpu:hart=2 -- sh -c '
        od -An -tx4 -j 4224 -N 4 device >select
        printf "\5\0\0\0\1" | dd of=device bs=1 seek=4352 conv=notrunc status=none'
    expect_match select 00030002
    expect_equal "$(csv_get out value event=issue_fpu:hart=2)" 4294967301
}

use_cluster() {
    use_model snitch snitch -DON_SNITCH
    truncate -s 4096 device
    export QUIPU_SNITCH_DEVICE=$PWD/device
}

expect_in_dot() { # EVENT LEAST MOST
    expect_between "$(csv_get report.csv value region=solve/dot "event=$1")" "$2" "$3"
}

# The reads take a few of the model's cycles too.
test_regions_and_groups_on_the_model() {
    local variant
    use_cluster
    build_regions_program
    for variant in 2023 2024 2026; do
        # The slow clock keeps a busy machine from making a read late.
        VARIANT=$variant QUIPU_SNITCH_MHZ=1 QUIPU_GROUPS=FPU,TCDM,DMA,ICACHE QUIPU_OUTPUT=$variant \
            ./regions
        quipu report --format csv $variant >report.csv
        expect_equal "$(csv_get report.csv value region=solve event=issue_fpu)" 875000
        expect_equal "$(csv_get report.csv quality region=solve event=dma_r_bw)" exact
        expect_in_dot FPU-utilisation 24.99 25
        expect_in_dot sequencer-gain 2 2
        expect_in_dot TCDM-congestion 10 10
        expect_in_dot TCDM-throughput 2.24 2.25
        expect_in_dot DMA-read 7.99 8
        expect_in_dot DMA-write 3.99 4
        expect_in_dot DMA-busy 24.99 25
        expect_in_dot icache-miss-ratio 20 20
        expect_in_dot icache-MPKI 250 250
        expect_in_dot fetch-stalls 12.49 12.5
    done
}

test_papi_on_the_model() {
    local variant
    use_cluster
    build_papi_program
    export QUIPU_SNITCH_MHZ=1
    for variant in 2023 2024 2026; do
        VARIANT=$variant ./papi PAPI_FP_INS snitch:::dma_r_bw issue_fpu:hart=1 PAPI_TOT_CYC >out
        expect_equal "$(head -n 4 out | paste -sd ' ')" '500000 250000 8000000 0'
        expect_between "$(tail -n 1 out)" 1000000 1000100
    done
    ./papi issue_fpu:hart={0..7} retired_instr:hart={1..7} >out
    expect_equal "$(paste -sd ' ' out)" '500000 250000 0 0 0 0 0 0 0 0 0 0 0 0 0 0'

    # At this clock the low word wraps in 43 ms.
    LATE=1 VARIANT=2023 QUIPU_SNITCH_MHZ=100000 ./papi
    LATE=1 VARIANT=2024 QUIPU_SNITCH_MHZ=100000 ./papi cycle
}

run_tests

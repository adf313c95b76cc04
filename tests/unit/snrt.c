/* perf_cnt.h against the model: a test for each fault of the runtime's own header. */
#include "components/snitch/perf_cnt.h"

#include "components/snitch/access.h"
#include "tests/models/snitch_port.h"
#include "tests/unit/harness.h"

#define EACH_VARIANT for (const uint32_t *year = variants; power_on(*year); year++)

static const uint32_t variants[] = {2023, 2024, 2026, 0};
static uint32_t block_address = 0x10020000;

uint32_t snrt_cluster_perf_counters_addr(void);
uint32_t snrt_cluster_perf_counters_addr(void)
{
    return block_address;
}

/* Another address is another cluster, where nothing is claimed yet. */
static int power_on(uint32_t variant)
{
    CHECK_EQUAL(snitch_rig()->model.abuses, 0);
    block_address += variant ? 0x40000 : 0;
    snitch_rig()->hart_id = 0;
    snitch_rig_reset(variant ? variant : 2026);
    return variant != 0;
}

static void work(uint32_t hart, enum snrt_perf_cnt_type metric, uint64_t clocks)
{
    struct snitch_inputs inputs = {.dma = 1U << metric};

    inputs.harts[hart] = 1U << metric;
    snitch_rig_tick(&inputs, clocks);
}

static void a_start_replaces_the_hart_and_the_count(void)
{
    EACH_VARIANT
    {
        CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_CNT3, SNRT_PERF_CNT_ISSUE_FPU, 1), 0);
        work(1, SNRT_PERF_CNT_ISSUE_FPU, 1000);
        CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_CNT3, SNRT_PERF_CNT_ISSUE_FPU, 2), 0);
        work(2, SNRT_PERF_CNT_ISSUE_FPU, 20);
        work(3, SNRT_PERF_CNT_ISSUE_FPU, 300);
        CHECK_EQUAL(snrt_stop_perf_counter(SNRT_PERF_CNT3), 0);
        work(2, SNRT_PERF_CNT_ISSUE_FPU, 5);
        CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT3), 20);
        CHECK_EQUAL(snrt_reset_perf_counter(SNRT_PERF_CNT3), 0);
        CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT3), 0);
        CHECK_EQUAL(snitch_rig()->model.enable[3] | snitch_rig()->model.select[3], 0);
    }
}

static void the_wide_read_passes_32_bits(void)
{
    EACH_VARIANT
    {
        uint64_t count;

        CHECK_EQUAL(quipu_snitch_counter_read(snrt_perf_counters(), 0, &count), QUIPU_ESTATE);
        snrt_start_perf_counter(SNRT_PERF_CNT0, SNRT_PERF_CNT_RETIRED_INSTR, 0);
        for (int i = 0; i < 3; i++) {
            work(0, SNRT_PERF_CNT_RETIRED_INSTR, 3000000000);
            if (*year != 2026)
                snrt_get_perf_counter(SNRT_PERF_CNT0);
        }
        CHECK_EQUAL(quipu_snitch_counter_read(snrt_perf_counters(), 0, &count), 0);
        CHECK_EQUAL(count, 9000000000);
        CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT0), (uint32_t)9000000000);
    }
}

static void bad_arguments_touch_nothing(void)
{
    const uint64_t accesses = snitch_rig()->accesses;

    power_on(2023);
    CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_N_CNT, SNRT_PERF_CNT_CYCLES, 0), QUIPU_EINVAL);
    CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_CNT0, 31, 0), QUIPU_EINVAL);
    CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_CNT1, SNRT_PERF_CNT_ISSUE_FPU, 9), QUIPU_EINVAL);
    CHECK_EQUAL(snrt_stop_perf_counter(SNRT_PERF_N_CNT), QUIPU_EINVAL);
    CHECK_EQUAL(snrt_reset_perf_counter(SNRT_PERF_N_CNT), QUIPU_EINVAL);
    CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_N_CNT), QUIPU_SNITCH_NO_COUNT);
    CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT1), QUIPU_SNITCH_NO_COUNT);
    CHECK_EQUAL(snitch_rig()->accesses, accesses);
}

static void dma_metrics_work_as_in_2023_or_are_refused(void)
{
    EACH_VARIANT
    {
        const int burst = snrt_start_perf_counter(SNRT_PERF_CNT1, SNRT_PERF_CNT_DMA_AR_BW, 8);

        CHECK_EQUAL(burst, *year == 2023 ? 0 : QUIPU_EUNAVAILABLE);
        CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_CNT0, SNRT_PERF_CNT_DMA_R_BW, 8), 0);
        work(0, SNRT_PERF_CNT_DMA_R_DONE, 10);
        work(0, SNRT_PERF_CNT_DMA_BUSY, 99);
        CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT0), 640);
        CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT1), burst ? QUIPU_SNITCH_NO_COUNT : 0);
    }
}

static void a_second_hart_cannot_take_a_running_counter(void)
{
    power_on(2024);
    snrt_start_perf_counter(SNRT_PERF_CNT0, SNRT_PERF_CNT_ISSUE_FPU, 0);
    snitch_rig()->hart_id = 1;
    CHECK_EQUAL(snrt_reset_perf_counter(SNRT_PERF_CNT0), QUIPU_EBUSY);
    CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_CNT0, SNRT_PERF_CNT_ISSUE_FPU, 1), QUIPU_EBUSY);
    CHECK_EQUAL(snrt_stop_perf_counter(SNRT_PERF_CNT0), QUIPU_ESTATE);
    work(0, SNRT_PERF_CNT_ISSUE_FPU, 7);
    CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT0), QUIPU_SNITCH_NO_COUNT);

    /* A hart that made no claim of its own may stop it, and look. */
    snitch_rig()->hart_id = 8;
    CHECK_EQUAL(snrt_stop_perf_counter(SNRT_PERF_CNT0), 0);
    CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT0), 7);

    snitch_rig()->hart_id = 1;
    CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_CNT0, SNRT_PERF_CNT_ISSUE_FPU, 1), 0);
    work(1, SNRT_PERF_CNT_ISSUE_FPU, 3);
    CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT0), 3);
    snitch_rig()->hart_id = 0;
    CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT0), QUIPU_SNITCH_NO_COUNT);
}

static void claims_are_shared_with_sets(void)
{
    struct qp_snitch_access access = {0};
    void *claim;

    power_on(2026);
    access.base = block_address;
    REQUIRE(qp_snitch_attach(&access, NULL) == 0 && qp_snitch_claim(&access, 5, &claim, NULL) == 0);
    CHECK_EQUAL(snrt_get_perf_counter(SNRT_PERF_CNT5), QUIPU_SNITCH_NO_COUNT);
    CHECK_EQUAL(snrt_stop_perf_counter(SNRT_PERF_CNT5), QUIPU_EBUSY);
    CHECK_EQUAL(snrt_reset_perf_counter(SNRT_PERF_CNT5), QUIPU_EBUSY);
    CHECK_EQUAL(snrt_start_perf_counter(SNRT_PERF_CNT5, SNRT_PERF_CNT_CYCLES, 0), QUIPU_EBUSY);
    snrt_start_perf_counter(SNRT_PERF_CNT0, SNRT_PERF_CNT_CYCLES, 0);
    snrt_start_perf_counter(SNRT_PERF_CNT1, SNRT_PERF_CNT_DMA_BUF_R_STALL, 0);
    snrt_stop_perf_counter(SNRT_PERF_CNT0);
    snrt_stop_perf_counter(SNRT_PERF_CNT2);
    CHECK_EQUAL(qp_snitch_claimed(&access), 0x21);
    snrt_reset_perf_counter(SNRT_PERF_CNT0);
    CHECK_EQUAL(qp_snitch_claimed(&access), 0x20);
}

CU_TestInfo unit_tests[] = {
    TEST(a_start_replaces_the_hart_and_the_count),
    TEST(the_wide_read_passes_32_bits),
    TEST(bad_arguments_touch_nothing),
    TEST(dma_metrics_work_as_in_2023_or_are_refused),
    TEST(a_second_hart_cannot_take_a_running_counter),
    TEST(claims_are_shared_with_sets),
    CU_TEST_INFO_NULL,
};

/* The Snitch driver as a Linux host uses it, against the model. A plain file is the device. */
#include "tests/models/snitch_port.h"
#include "tests/unit/on_model.h"

#include <quipu/bare.h>

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define METRICS 31
#define EACH_VARIANT(year) for (const uint32_t *(year) = variants; *(year); (year)++)

static const uint32_t variants[] = {2023, 2024, 2026, 0};

static const char *const names[METRICS] = {
    "cycle",           "tcdm_accessed",     "tcdm_congested",  "issue_fpu",
    "issue_fpu_seq",   "issue_core_to_fpu", "retired_instr",   "retired_load",
    "retired_i",       "retired_acc",       "dma_aw_stall",    "dma_ar_stall",
    "dma_r_stall",     "dma_w_stall",       "dma_buf_w_stall", "dma_buf_r_stall",
    "dma_aw_done",     "dma_aw_bw",         "dma_ar_done",     "dma_ar_bw",
    "dma_r_done",      "dma_r_bw",          "dma_w_done",      "dma_w_bw",
    "dma_b_done",      "dma_busy",          "icache_miss",     "icache_hit",
    "icache_prefetch", "icache_double_hit", "icache_stall"};

static char device[] = "snitch.device=/tmp/quipu-snitch-XXXXXX";

static void remove_device(void)
{
    unlink(strchr(device, '/'));
}

static struct quipu *open_again(const char *setting)
{
    const char *const settings[] = {device, setting, NULL};

    if (strstr(device, "XXXXXX")) {
        const int fd = mkstemp(strchr(device, '/'));

        REQUIRE(fd >= 0 && ftruncate(fd, 4096) == 0 && close(fd) == 0);
        atexit(remove_device);
    }
    return open_with(quipu_component_snitch(), settings);
}

static struct quipu *open_cluster(uint32_t variant, const char *setting)
{
    snitch_rig_reset(variant);
    return open_again(setting);
}

static void close_cluster(struct quipu *context)
{
    quipu_close(context);
    CHECK_EQUAL(snitch_rig()->model.abuses, 0);
}

static void retire_on(uint32_t hart, uint64_t clocks)
{
    struct snitch_inputs inputs = {0};

    inputs.harts[hart] = 1U << 6;
    snitch_rig_tick(&inputs, clocks);
}

static struct snitch_inputs random_inputs(void)
{
    struct snitch_inputs inputs = {.dma = (uint32_t)random_bits(),
                                   .tcdm_accessed = (uint32_t)random_below(25),
                                   .tcdm_congested = (uint32_t)random_below(9),
                                   .aw_len = (uint32_t)random_below(16),
                                   .aw_size = 3,
                                   .ar_len = (uint32_t)random_below(32),
                                   .ar_size = 2};

    for (size_t hart = 0; hart < SNITCH_MODEL_HARTS; hart++)
        inputs.harts[hart] = (uint32_t)random_bits();
    inputs.written_bytes = inputs.dma >> 22 & 1 ? (uint32_t)random_below(65) : 0;
    return inputs;
}

static int is_of_a_hart(uint32_t metric)
{
    return (metric >= 3 && metric <= 9) || metric >= 26;
}

/* What really happens in a clock, whatever a counter makes of it. */
static uint64_t truth(const struct snitch_inputs *inputs, uint32_t metric, uint32_t hart)
{
    const uint64_t amounts[METRICS] = {1,
                                       inputs->tcdm_accessed,
                                       inputs->tcdm_congested,
                                       [17] = (inputs->aw_len + 1) * 8,
                                       [19] = (inputs->ar_len + 1) * 4,
                                       [21] = 64,
                                       [23] = inputs->written_bytes};

    if (metric <= 2)
        return amounts[metric];
    if (strstr(names[metric], "_bw"))
        return amounts[metric] * (inputs->dma >> (metric - 1) & 1);
    return (is_of_a_hart(metric) ? inputs->harts[hart] : inputs->dma) >> metric & 1;
}

static void check_metric(struct quipu *context, uint32_t metric)
{
    const uint32_t hart = (uint32_t)random_below(SNITCH_MODEL_HARTS);
    struct quipu_value value;
    struct quipu_set *set;
    uint64_t wanted = 0;
    char name[64];

    snprintf(name, sizeof name, is_of_a_hart(metric) ? "%s:hart=%u" : "%s", names[metric], hart);
    set = started(context, name);
    for (int i = 0; i < 40; i++) {
        const struct snitch_inputs inputs = random_inputs();
        const uint64_t clocks = random_below(10000);

        snitch_rig_tick(&inputs, clocks);
        wanted += clocks * truth(&inputs, metric, hart);
    }
    quipu_set_stop(set, &value, NULL);
    /* The reads themselves take a few cycles. */
    CHECK_BETWEEN(value.count, wanted, wanted + (metric == 0 ? 6 : 0));
    CHECK_EQUAL(value.quality & ~(uint32_t)QUIPU_UNCERTAIN,
                metric == 12 || metric == 13 ? QUIPU_ESTIMATE : QUIPU_EXACT);
    quipu_set_destroy(set);
}

static void each_metric_is_true_or_refused(void)
{
    EACH_VARIANT(year)
    {
        struct quipu *context = open_cluster(*year, NULL);

        for (uint32_t metric = 0; metric < METRICS; metric++) {
            if (metric == 14 || metric == 15)
                CHECK_CONTAINS(refusal(context, names[metric])->cause, "never drives");
            else if (*year != 2023 && (metric == 17 || metric == 19))
                CHECK_CONTAINS(refusal(context, names[metric])->cause,
                               "grows while the DMA is idle");
            else
                check_metric(context, metric);
        }
        close_cluster(context);
    }
}

static void presets_and_sums(void)
{
    struct quipu *context = open_cluster(2024, "snitch.hart=3");
    struct quipu_set *set = started(context, "PAPI_TOT_INS,Retired_Instr:HART=all,papi_l1_ica,"
                                             "PAPI_L1_ICM,PAPI_FP_INS:hart=2,PAPI_TOT_CYC");
    struct quipu_value values[6];

    retire_on(3, 100);
    retire_on(8, 20);
    snitch_rig_tick(&(struct snitch_inputs){.harts = {[2] = 1U << 3, [3] = 1U << 26}}, 7);
    snitch_rig_tick(&(struct snitch_inputs){.harts = {[3] = 1U << 27}}, 50);
    quipu_set_stop(set, values, NULL);
    CHECK_EQUAL(values[0].count, 100);
    CHECK_EQUAL(values[1].count, 120);
    CHECK_EQUAL(values[2].count, 57);
    CHECK_EQUAL(values[3].count, 7);
    CHECK_EQUAL(values[4].count, 7);
    CHECK_BETWEEN(values[5].count, 177, 177 + 32);
    CHECK_EQUAL(quipu_set_describe(set, 0)->scope, QUIPU_SCOPE_CLUSTER);
    close_cluster(context);
}

static void counts_past_32_bits(void)
{
    EACH_VARIANT(year)
    {
        struct quipu *context = open_cluster(*year, NULL);
        struct quipu_set *set = started(context, "retired_instr:hart=1");
        const uint64_t step = *year == 2026 ? (UINT64_C(1) << 47) + 5 : UINT32_MAX;
        struct quipu_value value;

        for (int i = 0; i < 5; i++) {
            retire_on(1, step);
            quipu_set_poll(set);
        }
        quipu_set_stop(set, &value, NULL);
        CHECK_EQUAL(value.count, 5 * step);
        close_cluster(context);
    }
}

static void a_carry_between_the_halves_tears_no_read(void)
{
    for (uint64_t margin = 0; margin < 16; margin++) {
        struct quipu *context = open_cluster(2026, NULL);
        struct quipu_set *set = started(context, "cycle");
        const uint64_t clocks = (UINT64_C(1) << 32) - margin;
        struct quipu_value value;

        retire_on(0, clocks);
        quipu_set_read(set, &value);
        CHECK_BETWEEN(value.count, clocks, clocks + 12);
        close_cluster(context);
    }
}

static uint64_t poll_interval(uint32_t variant, const char *setting, const char *events)
{
    struct quipu *context = open_cluster(variant, setting);
    const uint64_t interval = quipu_set_poll_interval(started(context, events));

    close_cluster(context);
    return interval;
}

static void the_poll_interval_follows_the_fastest_metric(void)
{
    CHECK_EQUAL(poll_interval(2023, NULL, "cycle"), UINT32_MAX);
    CHECK_EQUAL(poll_interval(2024, "snitch.mhz=50", "cycle"), 20 * (uint64_t)UINT32_MAX);
    CHECK_EQUAL(poll_interval(2024, NULL, "cycle,tcdm_accessed"), UINT32_MAX / 36);
    CHECK_EQUAL(poll_interval(2024, NULL, "dma_w_bw,cycle"), UINT32_MAX / 128);
    CHECK_EQUAL(poll_interval(2026, NULL, "cycle"), (UINT64_C(1) << 48) - 1);
}

static void a_late_read_is_flagged(void)
{
    struct quipu *context = open_cluster(2023, "snitch.mhz=100000");
    struct quipu_set *set = started(context, "dma_w_bw");
    struct quipu_value value;

    usleep(2000);
    quipu_set_stop(set, &value, NULL);
    CHECK_EQUAL(value.quality, QUIPU_UNCERTAIN);
    close_cluster(context);
}

static void more_than_16_events_rotate(void)
{
    EACH_VARIANT(year)
    {
        struct quipu *context = open_cluster(*year, NULL);
        struct snitch_inputs inputs = {0};
        uint64_t before[64], after[64];
        struct quipu_tally tallies[18];
        char events[1024] = "";
        struct quipu_set *set;

        for (uint32_t i = 0; i < 18; i++) {
            sprintf(strchr(events, 0), "%s:hart=%u,", i < 9 ? "issue_fpu" : "icache_hit", i % 9);
            inputs.harts[i % 9] |= i % 2 ? 1U << (i < 9 ? 3 : 27) : 0;
        }
        set = started(context, events);
        REQUIRE(quipu_set_snapshot_words(set) <= 64);
        quipu_set_snapshot(set, before);
        for (int turn = 0; turn < 6; turn++) {
            snitch_rig_tick(&inputs, turn % 2 ? 1 : 1000);
            CHECK_EQUAL(quipu_set_poll(set), 0);
        }
        quipu_set_snapshot(set, after);
        quipu_delta(set, before, after, tallies);
        for (uint32_t i = 0; i < 18; i++) {
            CHECK_EQUAL(tallies[i].count, i % 2 * (i < 16 ? 3000 : 3));
            CHECK(quipu_tally_value(&tallies[i]).quality & QUIPU_SCALED);
        }
        close_cluster(context);
    }
}

static void sets_never_share_a_counter(void)
{
    struct quipu *one = open_cluster(2023, NULL);
    struct quipu_set *first = started(one, "retired_instr:hart=all");
    struct quipu_set *second = started(one, "issue_fpu,retired_instr:hart=2");
    struct quipu *other = open_again(NULL), *late;
    struct quipu_value values[2];

    started(other, "retired_i:hart=all");
    /* This one cannot even tell the variant until a counter is free. */
    late = open_again(NULL);
    CHECK_EQUAL(refusal(late, "snitch:::cycle")->code, QUIPU_EBUSY);
    CHECK_EQUAL(refusal(one, "snitch:::cycle")->code, QUIPU_EBUSY);
    retire_on(2, 10);
    retire_on(5, 1);
    quipu_set_stop(second, values, NULL);
    CHECK_EQUAL(values[1].count, 10);
    quipu_set_destroy(second);
    started(late, "cycle");
    quipu_set_stop(first, values, NULL);
    CHECK_EQUAL(values[0].count, 11);
    quipu_close(late);
    quipu_close(other);
    close_cluster(one);
}

static void a_killed_process_loses_its_claims(void)
{
    struct quipu *context = open_cluster(2026, "snitch.counters=1");
    int ready[2];
    pid_t child;
    char byte;

    REQUIRE(pipe(ready) == 0);
    child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        started(context, "cycle");
        /* Closing every descriptor is the signal, and must not end the claim. */
        for (int fd = 3; fd < 64; fd++)
            if (fd != ready[1])
                close(fd);
        close(ready[1]);
        sleep(100);
        _exit(1);
    }
    close(ready[1]);
    CHECK_EQUAL(read(ready[0], &byte, 1), 0);
    close(ready[0]);
    CHECK_EQUAL(refusal(context, "snitch:::cycle")->code, QUIPU_EBUSY);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    CHECK_EQUAL(refusal(context, "snitch:::cycle")->code, 0);
    close_cluster(context);
}

static void a_forked_child_spares_its_parents_counters(void)
{
    struct quipu *context = open_cluster(2026, "snitch.counters=1");
    struct quipu_set *set = started(context, "cycle");
    const uint64_t accesses = snitch_rig()->accesses;
    const pid_t child = fork();
    int status = -1;

    if (child == 0) {
        quipu_set_destroy(set);
        _exit(refusal(context, "snitch:::cycle")->code != QUIPU_EBUSY ||
              snitch_rig()->accesses != accesses);
    }
    waitpid(child, &status, 0);
    CHECK_EQUAL(status, 0);
    close_cluster(context);
}

static void other_counters_are_left_alone(void)
{
    struct quipu *context = open_cluster(2024, "snitch.counters=0x0ff0");
    const struct snitch_model before = snitch_rig()->model, *now = &snitch_rig()->model;

    started(context, "retired_instr:hart=all");
    close_cluster(context);
    for (uint32_t i = 0; i < SNITCH_MODEL_COUNTERS; i++) {
        const int ours = i >= 4 && i < 12;

        CHECK_EQUAL(now->enable[i], ours ? 0 : 1);
        CHECK(ours || now->select[i] == before.select[i]);
    }
}

static void bad_names_are_errors(void)
{
    static const char *const bad[][2] = {
        {"issue_fpu:hart=9", "no hart=9"},       {"issue_fpu:hart=-1", "does not take"},
        {"issue_fpu:hart=", "does not take"},    {"issue_fpu:hart=4294967296", "has no"},
        {"issue_fpu:hart=1:hart=2", "not take"}, {"issue_fpu:channel=0", "does not take"},
        {"dma_busy:hart=8", "does not take"},    {"dma_busy:channel=1", "no channel=1"},
        {"cycle:hart=1", "whole cluster"},
    };
    struct quipu *context = open_cluster(2026, NULL);

    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        CHECK_EQUAL(refusal(context, bad[i][0])->code, QUIPU_EINVAL);
        CHECK_CONTAINS(refusal(context, bad[i][0])->cause, bad[i][1]);
    }
    CHECK_EQUAL(refusal(context, "snitch:::issue_fpux")->code, QUIPU_ENOEVENT);
    CHECK_CONTAINS(refusal(context, "issue_fpu:k")->cause, "no kernel");
    close_cluster(context);
}

static void bad_settings_are_named(void)
{
    static const char *const bad[] = {"snitch.variant=2025", "snitch.base=4", "snitch.harts=0",
                                      "snitch.hart=9",       "snitch.mhz=x",  "snitch.counters=0"};

    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        struct quipu *context = open_cluster(2026, bad[i]);
        const uint64_t accesses = snitch_rig()->accesses;
        const struct quipu_error *err = refusal(context, "issue_fpu");
        char key[32] = "";

        sscanf(bad[i], "%31[^=]", key);
        CHECK_EQUAL(err->code, QUIPU_EINVAL);
        CHECK_CONTAINS(err->cause, key);
        CHECK_EQUAL(snitch_rig()->accesses, accesses);
        close_cluster(context);
    }
}

CU_TestInfo unit_tests[] = {
    TEST(each_metric_is_true_or_refused),
    TEST(presets_and_sums),
    TEST(counts_past_32_bits),
    TEST(a_carry_between_the_halves_tears_no_read),
    TEST(the_poll_interval_follows_the_fastest_metric),
    TEST(a_late_read_is_flagged),
    TEST(more_than_16_events_rotate),
    TEST(sets_never_share_a_counter),
    TEST(a_killed_process_loses_its_claims),
    TEST(a_forked_child_spares_its_parents_counters),
    TEST(other_counters_are_left_alone),
    TEST(bad_names_are_errors),
    TEST(bad_settings_are_named),
    CU_TEST_INFO_NULL,
};

/* The production read path, against a model of the kernel's pages and a trapped rdpmc. */
#include "tests/unit/model_sets.h"
#include "tests/unit/workloads.h"

#include <pthread.h>
#include <unistd.h>

#define FOUR "r0,r1,r2,r3" /* they count 1, 2, 3 and 4 for each unit of work */
#define HOURS(n) ((n)*UINT64_C(3600000000000))
#define TOP_BIT (UINT64_C(1) << (PERF_KERNEL_WIDTH - 1))

#define NEED_RDPMC()                                                                               \
    if (!prepare())                                                                                \
    SKIP("rdpmc cannot be caught here")

static struct quipu_value values[VALUES_MAX];

static bool prepare(void)
{
    const bool caught = perf_kernel_catch_rdpmc();

    model_reset();
    model_file(PMUS "cpu/type", "4");
    perf_kernel.no_user_reads = !caught;
    return caught;
}

static void check_work(uint64_t amount)
{
    quipu_set_read(model_set, values);
    for (size_t i = 0; i < quipu_set_size(model_set); i++) {
        CHECK_EQUAL(values[i].count, amount * (i + 1));
        CHECK_EQUAL(values[i].quality, QUIPU_EXACT);
    }
    CHECK_EQUAL(perf_kernel.forbidden_rdpmcs, 0);
}

static void check_read_costs(uint64_t amount, uint32_t rdpmcs, uint32_t system_calls)
{
    perf_kernel.rdpmcs = perf_kernel.reads = 0;
    check_work(amount);
    CHECK_EQUAL(perf_kernel.rdpmcs, rdpmcs);
    CHECK_EQUAL(perf_kernel.reads, system_calls);
}

static void a_read_takes_one_rdpmc_for_each_counter_and_no_system_call(void)
{
    NEED_RDPMC();
    model_start("r0", NULL);
    perf_kernel_work(1000);
    check_read_costs(1000, 1, 0);
    model_start(FOUR, NULL);
    perf_kernel_work(1000);
    check_read_costs(1000, 4, 0);
}

static void a_register_that_wraps_is_sign_extended(void)
{
    NEED_RDPMC();
    model_start(FOUR, NULL);
    perf_kernel_switch(2 * TOP_BIT - 10);
    perf_kernel_work(2);
    check_work(2);
    perf_kernel_work(98);
    check_read_costs(100, 4, 0);
}

static void a_switch_in_the_middle_of_a_read_does_no_harm(void)
{
    NEED_RDPMC();
    for (uint32_t count = 1; count <= 4; count += 3) {
        model_start(count == 1 ? "r0" : FOUR, NULL);
        for (uint32_t at = 1; at <= count; at++) {
            perf_kernel_work(1000);
            perf_kernel.switch_in_read = perf_kernel.rdpmcs + at;
            check_work(1000 * at);
            CHECK(perf_kernel.rdpmcs >= perf_kernel.switch_in_read);
        }
    }
}

/* The register had its top bit set at the first read, and the page's offset is stale now. */
static void a_counter_that_is_off_its_register_is_read_from_the_kernel(void)
{
    NEED_RDPMC();
    model_start(FOUR, NULL);
    perf_kernel_work(1000);
    check_read_costs(1000, 4, 0);
    perf_kernel_work(7);
    perf_kernel_show_index(0);
    check_work(1007);
    check_read_costs(1007, 0, 1);
}

static void the_packed_top_down_register_is_never_read(void)
{
    NEED_RDPMC();
    model_start("r0", NULL);
    perf_kernel_work(5);
    perf_kernel_show_index((1U << 29) + 1);
    check_work(5);
    check_read_costs(5, 0, 1);
}

static void top_down_metrics_are_led_by_slots_and_left_to_the_kernel(void)
{
    static const char *const lists[] = {"r8000,r8101", "r8000,r8101,r0400"};

    prepare();
    model_file(PMUS "cpu/events/topdown-retiring", "event=0x00,umask=0x80");
    for (size_t i = 0; i < 2; i++) {
        model_start(lists[i], NULL);
        CHECK_EQUAL(perf_kernel_event(0)->attr.config, 0x400);
        CHECK(perf_kernel_event(2) && !perf_kernel_event(3));
        perf_kernel_work(10);
        perf_kernel.rdpmcs = 0;
        quipu_set_read(model_set, values);
        CHECK(values[0].count == 10 && values[1].count == 20 && (!i || values[2].count == 10));
        CHECK_EQUAL(perf_kernel.rdpmcs, 0);
    }
}

static void top_down_metrics_count_in_their_own_domain(void)
{
    prepare();
    model_file(PMUS "cpu/events/topdown-retiring", "event=0x00,umask=0x80");
    model_start("r8000:u,r8100:k", NULL);
    REQUIRE(perf_kernel_event(3));
    CHECK(perf_kernel_event(0)->attr.exclude_kernel && perf_kernel_event(1)->leader == 0);
    CHECK(perf_kernel_event(2)->attr.exclude_user && perf_kernel_event(3)->leader == 2);

    /* The leader gives up the kernel as its metric would, whatever stands first. */
    perf_kernel.paranoia = 2;
    model_start("r1:u,r8000", NULL);
    CHECK_EQUAL(quipu_set_describe(model_set, 0)->quality, QUIPU_EXACT);
    CHECK_EQUAL(quipu_set_describe(model_set, 1)->quality, QUIPU_USER_ONLY | QUIPU_ESTIMATE);
}

static void each_read_checks_its_descriptor_unless_that_is_trusted(void)
{
    static const char *const settings[] = {"", "Checked", "trusted"};

    prepare();
    perf_kernel.no_user_reads = true;
    for (size_t i = 0; i < 3; i++) {
        if (i)
            setenv("QUIPU_PERF_EVENT_DESCRIPTORS", settings[i], 1);
        model_start(FOUR, NULL);
        perf_kernel.id_checks = 0;
        for (int read = 0; read < 100; read++)
            check_work(0);
        CHECK_EQUAL(perf_kernel.id_checks, i < 2 ? 100 : 0);
    }
    setenv("QUIPU_PERF_EVENT_DESCRIPTORS", "trust", 1);
    model_start("r0", NULL);
    unsetenv("QUIPU_PERF_EVENT_DESCRIPTORS");
    REQUIRE(quipu_set_describe(model_set, 0)->problem);
    CHECK_CONTAINS(quipu_set_describe(model_set, 0)->problem->remedy, "checked or trusted");
}

static void rdpmc_is_not_executed_without_permission(void)
{
    const struct quipu_set_options inherited = {.size = sizeof inherited,
                                                .target.flags = QUIPU_TARGET_CHILDREN};

    prepare();
    model_start("{" FOUR "}", &inherited);
    perf_kernel_work(3);
    check_read_costs(3, 0, 1);
    perf_kernel.no_user_reads = true;
    model_start(FOUR, NULL);
    perf_kernel_work(3);
    check_read_costs(3, 0, 1);
}

static void *read_elsewhere(void *unused)
{
    check_read_costs(42, 0, 1);
    return unused;
}

static void another_thread_asks_the_kernel(void)
{
    pthread_t thread;

    NEED_RDPMC();
    model_start(FOUR, NULL);
    perf_kernel_work(42);
    REQUIRE(pthread_create(&thread, NULL, read_elsewhere, NULL) == 0);
    pthread_join(thread, NULL);
    check_read_costs(42, 4, 0);
}

static void rotated_counts_are_scaled_by_their_own_interval(void)
{
    prepare();
    model_start(FOUR, NULL);
    for (uint64_t off = 1; off <= 3; off += 2) {
        perf_kernel_work(1000);
        perf_kernel_wait(HOURS(1000));
        perf_kernel_rotate(false);
        perf_kernel_work(1000 * off);
        perf_kernel_wait(HOURS(1000 * off));
        perf_kernel_rotate(true);
        for (int i = 0; i < 2; i++) {
            (i ? quipu_set_lap : quipu_set_read)(model_set, values);
            CHECK_EQUAL(values[3].count, 4000 * (1 + off));
            CHECK_EQUAL(values[3].quality, QUIPU_SCALED);
        }
    }
    CHECK_EQUAL(perf_kernel.forbidden_rdpmcs, 0);
}

static void time_on_another_cpu_is_not_taken_for_rotation(void)
{
    struct quipu_set_options options = {.size = sizeof options,
                                        .target = {.flags = QUIPU_TARGET_ON_CPU, .id = 2}};

    prepare();
    model_start(FOUR, &options);
    CHECK(perf_kernel_event(0)->thread == 0 && perf_kernel_event(0)->cpu == 2);
    CHECK(perf_kernel_event(0)->attr.pinned && !perf_kernel_event(1)->attr.pinned);
    perf_kernel_work(1000);
    perf_kernel_wait(HOURS(1));
    perf_kernel_rotate(false);
    perf_kernel_work(1000);
    perf_kernel_wait(HOURS(1));
    perf_kernel_rotate(true);
    check_read_costs(1000, 0, 1);

    options.target.flags |= QUIPU_TARGET_CHILDREN;
    CHECK_EQUAL(model_create(FOUR, &options), QUIPU_EINVAL);
}

static void snapshots_have_true_times_although_the_pages_are_stale(void)
{
    uint64_t before[32], after[32];
    struct quipu_tally tallies[4];
    uint32_t system_calls = 0;

    NEED_RDPMC();
    model_start(FOUR, NULL);
    for (int i = 0; i < 10; i++) {
        perf_kernel.reads = 0;
        quipu_set_snapshot(model_set, before);
        usleep(1000);
        perf_kernel_work(5);
        quipu_set_snapshot(model_set, after);
        quipu_delta(model_set, before, after, tallies);
        CHECK_BETWEEN(tallies[0].enabled, 1000000, HOURS(1));
        CHECK(tallies[0].running == tallies[0].enabled && tallies[3].count == 20);
        system_calls += perf_kernel.reads;
    }
    CHECK_BETWEEN(system_calls, 0, 19);
}

static void counts_are_right_under_any_order_of_work_switches_and_reads(void)
{
    uint64_t total = 0, snapshot[32];

    NEED_RDPMC();
    model_start(FOUR, NULL);
    for (int step = 0; step < 1000; step++) {
        const uint64_t amount = random_bits() >> (32 + random_below(32));

        perf_kernel_work(amount);
        total += amount;
        if (random_below(3) == 0)
            perf_kernel_switch(TOP_BIT | random_bits());
        if (random_below(3) == 0)
            perf_kernel.switch_in_read = perf_kernel.rdpmcs + 1 + (uint32_t)random_below(8);
        if (random_below(2) == 0)
            quipu_set_snapshot(model_set, snapshot);
        check_work(total);
    }
}

/* The counters run on between a stop and a start, and what they count then must not show. */
static void bare_counts_add_up_under_any_order_of_starts_stops_and_laps(void)
{
    uint64_t sums[4] = {0}, counts[4], given = 0, since = 0;

    NEED_RDPMC();
    model_start(FOUR, NULL);
    for (int step = 0; step < 1000; step++) {
        const uint64_t amount = random_bits() >> (40 + random_below(24));

        perf_kernel_work(amount);
        since += amount;
        if (random_below(4) == 0)
            perf_kernel_switch(TOP_BIT | random_bits());
        if (random_below(3) == 0) {
            CHECK_EQUAL(quipu_set_accumulate(model_set, sums), 0);
            given += since;
            since = 0;
        } else if (random_below(3) == 0) {
            quipu_set_stop(model_set, NULL, NULL);
            perf_kernel_work(amount);
            CHECK(quipu_set_counts(model_set, counts) == 0 && counts[3] == 4 * since);
            quipu_set_start(model_set, NULL);
            since = 0;
        }
        CHECK(quipu_set_counts(model_set, counts) == 0 && counts[2] == 3 * since);
        CHECK(sums[0] == given && sums[3] == 4 * given);
    }
    perf_kernel_rotate(false);
    quipu_set_reset(model_set);
    perf_kernel_wait(HOURS(1));
    CHECK_EQUAL(quipu_set_accumulate(model_set, sums), QUIPU_EUNAVAILABLE);
    CHECK_EQUAL(sums[0], given);
    CHECK(quipu_set_counts(model_set, counts) == QUIPU_EUNAVAILABLE && *counts == QUIPU_NO_COUNT);
}

static void released_counters_keep_their_counts_and_are_closed(void)
{
    prepare();
    model_start(FOUR, NULL);
    perf_kernel_work(7);
    CHECK_EQUAL(quipu_set_release(model_set, QUIPU_EVENT_RESERVED), 0);
    perf_kernel_work(3);
    CHECK_EQUAL(quipu_set_release(model_set, QUIPU_EVENT_CONTENDED), 0);
    CHECK(!perf_kernel_event(0) && perf_kernel_mappings() == 0);
    check_work(10);
    CHECK_EQUAL(quipu_set_stop(model_set, NULL, NULL), 0);
    CHECK_EQUAL(quipu_set_release(model_set, QUIPU_EVENT_CONTENDED), QUIPU_ESTATE);
}

static void a_group_that_is_too_large_is_split_or_refused(void)
{
    prepare();
    model_start("r0,r1,r2,r3,r4,r5", NULL);
    CHECK(perf_kernel_event(3)->leader == 0 && perf_kernel_event(5)->leader == 4);
    model_start("{r0,r1,r2,r3,r4},r5", NULL);
    REQUIRE(quipu_set_describe(model_set, 0)->problem);
    CHECK_EQUAL(quipu_set_describe(model_set, 0)->problem->code, QUIPU_EFULL);
    CHECK(!quipu_set_describe(model_set, 5)->problem);
}

static void a_group_that_would_never_run_is_split_and_one_that_does_not_says_so(void)
{
    prepare();
    perf_kernel.watchdogs = 1;
    model_start(FOUR, NULL);
    CHECK(perf_kernel_event(2)->leader == 0 && perf_kernel_event(3)->leader == 3);
    perf_kernel_work(9);
    perf_kernel_wait(HOURS(1));
    quipu_set_read(model_set, values);
    CHECK_EQUAL(values[2].count, 27);
    CHECK_EQUAL(values[3].quality, QUIPU_UNAVAILABLE | QUIPU_NEVER_RAN);
}

static void each_failing_call_gives_an_error_or_the_right_counts_and_leaks_nothing(void)
{
    prepare();
    for (uint32_t call = 1; call == 1 || perf_kernel.calls >= call - 1; call++) {
        perf_kernel.calls = 0;
        perf_kernel.failing_call = call;
        if (model_create(FOUR ",perf_event:::faults", NULL) == 0 &&
            quipu_set_start(model_set, NULL) == 0) {
            perf_kernel_work(10);
            quipu_set_stop(model_set, values, NULL);
            for (size_t i = 0; i < 4; i++)
                CHECK(values[i].quality & QUIPU_UNAVAILABLE || values[i].count == 10 * (i + 1));
        }
        model_close();
        CHECK(!perf_kernel_event(0) && perf_kernel_mappings() == 0);
    }
}

CU_TestInfo unit_tests[] = {
    TEST(a_read_takes_one_rdpmc_for_each_counter_and_no_system_call),
    TEST(a_register_that_wraps_is_sign_extended),
    TEST(a_switch_in_the_middle_of_a_read_does_no_harm),
    TEST(a_counter_that_is_off_its_register_is_read_from_the_kernel),
    TEST(the_packed_top_down_register_is_never_read),
    TEST(top_down_metrics_are_led_by_slots_and_left_to_the_kernel),
    TEST(top_down_metrics_count_in_their_own_domain),
    TEST(each_read_checks_its_descriptor_unless_that_is_trusted),
    TEST(rdpmc_is_not_executed_without_permission),
    TEST(another_thread_asks_the_kernel),
    TEST(rotated_counts_are_scaled_by_their_own_interval),
    TEST(time_on_another_cpu_is_not_taken_for_rotation),
    TEST(snapshots_have_true_times_although_the_pages_are_stale),
    TEST(counts_are_right_under_any_order_of_work_switches_and_reads),
    TEST(bare_counts_add_up_under_any_order_of_starts_stops_and_laps),
    TEST(released_counters_keep_their_counts_and_are_closed),
    TEST(a_group_that_is_too_large_is_split_or_refused),
    TEST(a_group_that_would_never_run_is_split_and_one_that_does_not_says_so),
    TEST(each_failing_call_gives_an_error_or_the_right_counts_and_leaks_nothing),
    CU_TEST_INFO_NULL,
};

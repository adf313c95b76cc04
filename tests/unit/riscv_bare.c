/* The bare-metal platform, the core and riscv_hpm, on a model of a hart.
 * lint-flags: -DHPM_XLEN=64 */
#include "framework/bare/arena.h"
#include "tests/models/riscv_hart.h"
#include "tests/unit/harness.h"

#include <quipu/bare.h>

#include <string.h>

#define U74_LOADS 0x200
#define U74_STORES 0x400
#define U74_BRANCHES 0x4000

static char memory[32768];
static struct quipu *context;
static struct quipu_error err;
static struct quipu_value values[8];

static uint64_t hart_clock(void)
{
    return model.cycles;
}

static int open_in(size_t size, const char *const *settings)
{
    const struct quipu_config config = {.size = sizeof config,
                                        .settings = settings,
                                        .memory = memory,
                                        .memory_size = size,
                                        .clock = hart_clock};

    return quipu_open(&config, &context, &err);
}

#define OPEN(...) REQUIRE(open_in(sizeof memory, (const char *[]){__VA_ARGS__, NULL}) == 0)

static void be_u74(void)
{
    hart_reset(0x18, 40);
    model.vendor = 0x489;
    model.architecture = UINT64_C(0x8000000000000007);
}

/* The U74 is a 64-bit core, so an RV32 hart has to be told. */
static void open_u74(void)
{
    be_u74();
    OPEN(HPM_XLEN == 32 ? "riscv_hpm.core=u74" : NULL);
}

static struct quipu_set *make(const char *events)
{
    struct quipu_set *set;

    REQUIRE(quipu_set_create(context, events, NULL, &set, &err) == 0);
    return set;
}

static struct quipu_set *start(const char *events)
{
    struct quipu_set *set = make(events);

    REQUIRE(quipu_set_start(set, &err) == 0);
    return set;
}

static const char *problem_of(const char *event)
{
    const struct quipu_error *problem = quipu_set_describe(make(event), 0)->problem;

    return problem ? problem->cause : "none";
}

static void named_events_and_presets_reach_their_selectors(void)
{
    struct quipu_set *set;

    open_u74();
    set = start("Integer_Load_Retired, papi_br_cn");
    CHECK_EQUAL(model.counters[3].selector, U74_LOADS);
    CHECK_EQUAL(model.counters[4].selector, U74_BRANCHES);
    hart_event(U74_LOADS, 12);
    hart_event(U74_BRANCHES, 34);
    quipu_set_stop(set, values, NULL);
    CHECK(values[0].count == 12 && values[1].count == 34);
    CHECK_EQUAL(values[0].quality | values[1].quality, QUIPU_EXACT);
    CHECK_EQUAL(model.counters[3].selector | model.counters[4].selector, 0);

    set = start("PAPI_FP_OPS");
    hart_event(0x1e00000, 10);
    hart_event(0x800000, 4);
    quipu_set_read(set, values);
    CHECK_EQUAL(values[0].count, 14);
}

static void cva6_is_recognised_and_refuses_selectors_that_it_cannot_hold(void)
{
    hart_reset(0x1f8, 64);
    model.vendor = 0x602;
    model.architecture = 3;
    for (int n = 3; n < 9; n++)
        model.counters[n].selector_bits = 0x1f;
    OPEN(NULL);
    CHECK_CONTAINS(problem_of("r4001"), "no such event");
    quipu_set_read(start("PAPI_L1_DCM,PAPI_LD_INS"), values);
    CHECK(model.counters[3].selector == 2 && model.counters[4].selector == 5);
    CHECK_EQUAL(values[1].quality, QUIPU_ESTIMATE);
}

static void a_core_without_ids_is_not_taken_for_qemu(void)
{
    struct quipu_set *set;

    hart_reset(0x8, 64);
    OPEN(NULL);
    CHECK_EQUAL(quipu_set_create(context, "dTLB-load-misses", NULL, &set, &err), QUIPU_ENOEVENT);
    model.busy_selector = 2;
    OPEN(NULL);
    CHECK_TEXT(problem_of("dTLB-load-misses"), "none");
}

static void each_kind_of_dead_counter_has_its_reason(void)
{
    hart_reset(0xf8, 64);
    model.has_inhibit = false;
    model.counters[0].fault = model.counters[4].fault = HART_STUCK;
    model.counters[0].value = model.counters[4].value = 99;
    model.counters[1].fault = HART_ABSENT;
    model.counters[2].fault = model.counters[3].fault = HART_TIED_TO_ZERO;
    OPEN(NULL);
    CHECK_CONTAINS(problem_of("cycle"), "frozen");
    CHECK_CONTAINS(problem_of("time"), "traps");
    CHECK_CONTAINS(problem_of("instructions"), "tied to zero");
    CHECK_CONTAINS(problem_of("hpmcounter3=1"), "tied to zero");
    CHECK_CONTAINS(problem_of("hpmcounter4"), "frozen");
    CHECK_CONTAINS(problem_of("hpmcounter31"), "traps");
    start("r7");
    CHECK_EQUAL(model.counters[5].selector, 7);
}

static void every_width_is_measured_and_extended(void)
{
    for (uint32_t width = 8; width <= 64; width++) {
        uint64_t total = 0;
        struct quipu_set *set;

        hart_reset(0x8, width);
        model.counters[3].value = random_bits() >> (64 - width) >> 1;
        OPEN(NULL);
        set = start("r7");
        CHECK_EQUAL(quipu_set_poll_interval(set) != 0, width < 64);
        for (int step = 0; step < 20; step++) {
            uint64_t events = random_bits() >> (width < 59 ? 64 - width : 6);

            hart_event(7, events);
            total += events;
            quipu_set_poll(set);
        }
        quipu_set_read(set, values);
        CHECK(values[0].count == total);
    }
}

static void a_late_poll_is_flagged(void)
{
    struct quipu_set *set;

    open_u74();
    set = start("integer_load_retired");
    hart_run(2 * quipu_set_poll_interval(set));
    quipu_set_read(set, values);
    CHECK_EQUAL(values[0].quality, QUIPU_UNCERTAIN);
}

/* `cycle` comes first among the events. */
static void read_across_each_carry(const char *events)
{
    for (uint64_t before = 0; before < 12; before++) {
        struct quipu_set *set;
        uint64_t origin;

        hart_reset(0, 64);
        OPEN(NULL);
        set = start(events);
        origin = model.counters[0].value;
        hart_run(UINT32_MAX - before - origin);
        quipu_set_read(set, values);
        CHECK_BETWEEN(values[0].count + origin, UINT32_MAX - before, UINT64_C(16) + UINT32_MAX);
    }
}

static void a_carry_at_any_moment_tears_no_read(void)
{
    read_across_each_carry("cycle");
    read_across_each_carry("cycle,instret");
}

static void one_counter_is_read_before_its_start_and_after_its_stop(void)
{
    struct quipu_set *set;

    hart_reset(0, 64);
    OPEN(NULL);
    set = make("cycle");
    CHECK_EQUAL(quipu_set_read(set, values), 0);
    CHECK_EQUAL(values[0].count, 0);
    REQUIRE(quipu_set_start(set, &err) == 0);
    hart_run(1000);
    REQUIRE(quipu_set_stop(set, &values[1], &err) == 0);
    hart_run(1000);
    CHECK_EQUAL(quipu_set_read(set, values), 0);
    CHECK_EQUAL(values[0].count, values[1].count);
    CHECK_BETWEEN(values[0].count, 1000, 1020);
    CHECK_EQUAL(quipu_set_read(set, NULL), QUIPU_EINVAL);
    CHECK_EQUAL(quipu_set_read(NULL, values), QUIPU_EINVAL);
}

static void events_take_turns_and_the_fixed_counters_do_not(void)
{
    static const uint64_t selectors[] = {U74_LOADS, U74_STORES, U74_BRANCHES};
    struct quipu_set *set;

    open_u74();
    set = start("r200,r400,r4000,instret");
    for (int turn = 0; turn < 10; turn++) {
        hart_run(1000000);
        for (size_t i = 0; i < 3; i++)
            hart_event(selectors[i], 10000 * (i + 1));
        quipu_set_poll(set);
    }
    quipu_set_read(set, values);
    for (size_t i = 0; i < 3; i++) {
        CHECK_BETWEEN(values[i].count, 99900 * (i + 1), 100100 * (i + 1));
        CHECK_EQUAL(values[i].quality, QUIPU_SCALED);
    }
    CHECK_EQUAL(values[3].quality, QUIPU_EXACT);
}

static void sets_share_counters_until_none_is_left(void)
{
    struct quipu_set *first, *second, *third;

    open_u74();
    first = start("r200");
    hart_event(U74_LOADS, 5);
    second = start("r400,r200");
    third = make("r4000");
    CHECK_EQUAL(quipu_set_start(third, &err), QUIPU_EBUSY);
    quipu_set_stop(first, values, NULL);
    hart_event(U74_LOADS, 7);
    quipu_set_stop(second, values + 1, NULL);
    CHECK(values[0].count == 5 && values[1].count == 0 && values[2].count == 7);
    CHECK_EQUAL(quipu_set_start(third, &err), 0);
    model.id = 1;
    CHECK(quipu_set_start(first, &err) < 0);
    CHECK_CONTAINS(err.cause, "only itself");
}

static void the_firmwares_counters_are_left_as_they_were(void)
{
    struct quipu_set *set;

    be_u74();
    model.counters[3].selector = U74_STORES;
    model.counters[3].value = UINT64_C(0x1234567890);
    model.inhibit = 0x15;
    OPEN(NULL);
    set = start("hpmcounter3,r200,cycle");
    CHECK_CONTAINS(problem_of("hpmcounter3=200"), "no programmable counter is free");
    hart_event(U74_STORES, 3);
    hart_event(U74_LOADS, 4);
    quipu_set_read(set, values);
    CHECK(values[0].count == 3 && values[1].count == 4 && values[2].count > 0);
    quipu_close(context);
    CHECK_EQUAL(model.counters[3].selector, U74_STORES);
    CHECK_EQUAL(model.counters[3].value, UINT64_C(0x1234567893));
    CHECK_EQUAL(model.inhibit, 0x15);
}

static void count_call(const struct quipu_overflow *overflow, void *arg)
{
    (void)overflow;
    ++*(uint64_t *)arg;
}

/* On RV32 the counter cannot interrupt, and polls notice the periods. */
static void overflow_keeps_step_with_the_count(void)
{
    uint64_t calls = 0, total = 0;
    struct quipu_set *set;

    be_u74();
    model.has_sscofpmf = true;
    OPEN(NULL);
    set = make("r200");
    REQUIRE(quipu_set_on_overflow(set, 0, 1000, count_call, &calls, &err) == 0);
    for (int run = 0; run < (HPM_XLEN == 64 ? 5 : 1); run++) {
        REQUIRE(quipu_set_start(set, &err) == 0);
        for (int step = 0; step < 100; step++) {
            uint64_t events = random_below(1500);

            hart_event(U74_LOADS, events);
            total += events;
            if (HPM_XLEN == 32)
                quipu_set_poll(set);
            else if (model.mip & model.mie)
                quipu_set_interrupt(set, NULL, NULL);
            CHECK(calls == total / 1000);
        }
        quipu_set_stop(set, NULL, NULL);
    }
    CHECK_EQUAL(model.mie | model.mip, 0);
}

static void a_lower_mode_trusts_a_still_counter_only_when_told(void)
{
    struct quipu_set *set;

    be_u74();
    model.mode = 's';
    model.open_to_lower_modes = 0xc;
    model.counters[3].selector = U74_LOADS;
    model.counters[3].value = (UINT64_C(1) << 40) - 2;
    OPEN("riscv_hpm.mode=s");
    CHECK_CONTAINS(problem_of("hpmcounter3"), "frozen or tied to zero");
    OPEN("riscv_hpm.mode=S", "riscv_hpm.idle=8", "riscv_hpm.core=sifive-u74");
    set = start("hpmcounter3");
    hart_event(U74_LOADS, 5);
    quipu_set_read(set, values);
    CHECK_EQUAL(values[0].count, 5);
}

static void nothing_is_tried_where_traps_cannot_be_caught(void)
{
    be_u74();
    model.fixed_trap_vector = true;
    OPEN(NULL);
    CHECK_CONTAINS(problem_of("cycle"), "traps cannot be caught");
    OPEN("riscv_hpm.readable=0x1d");
    CHECK_TEXT(problem_of("r200"), "none");
}

static void bad_settings_and_names_are_refused(void)
{
    static const char *const settings[] = {
        "riscv_hpm.mode=x", "riscv_hpm.mode=", "riscv_hpm.core=z80", "riscv_hpm.idle=0x100000000"};
    static const char *const unknown[] = {"hpmcounter2", "hpmcounter32",         "hpmcounter03",
                                          "r",           "hpmcounter4294967299", "hpmcounter3x",
                                          "rxyz"};
    struct quipu_set *set;

    open_u74();
    for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
        CHECK_EQUAL(quipu_set_create(context, unknown[i], NULL, &set, &err), QUIPU_ENOEVENT);
    CHECK_EQUAL(quipu_set_create(context, "r0", NULL, &set, &err), QUIPU_EINVAL);
    CHECK_EQUAL(quipu_set_create(context, "hpmcounter3=", NULL, &set, &err), QUIPU_EINVAL);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        OPEN(settings[i]);
        CHECK_CONTAINS(problem_of("cycle"), "setting");
    }
    CHECK_EQUAL(open_in(sizeof memory, (const char *[]){"riscv_hpm.colour=red", NULL}),
                QUIPU_EINVAL);
    CHECK_EQUAL(quipu_open(NULL, &context, &err), QUIPU_EINVAL);
    CHECK_CONTAINS(err.remedy, "clock");
}

static void too_little_memory_is_an_error_at_every_size(void)
{
    int rc = QUIPU_ENOMEM;

    for (size_t size = 0; rc != 0; size += 8) {
        struct quipu_set *set;

        be_u74();
        memset(memory, 0x5a, sizeof memory);
        rc = open_in(size, NULL);
        if (rc == 0)
            rc = quipu_set_create(context, "cycle,r200", NULL, &set, &err);
        if (rc == 0 && quipu_set_describe(set, 0)->problem)
            rc = quipu_set_describe(set, 0)->problem->code;
        REQUIRE((rc == 0 || rc == QUIPU_ENOMEM) && memory[size] == 0x5a && size < 8192);
    }
}

static void the_arena_keeps_blocks_apart_and_joins_free_ones(void)
{
    enum { BLOCKS = 32, ROOM = 4000 };
    unsigned char *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    struct qp_arena arena;

    qp_arena_init(&arena, memory + 3, ROOM);
    for (int step = 0; step < 5000; step++) {
        size_t i = random_below(BLOCKS);

        for (size_t at = 0; blocks[i] && at < sizes[i]; at++)
            REQUIRE(blocks[i][at] == i + 1);
        qp_arena_release(blocks[i]);
        sizes[i] = 1 + random_below(300);
        blocks[i] = qp_arena_allocate(&arena, sizes[i]);
        if (!blocks[i])
            continue;
        REQUIRE((uintptr_t)blocks[i] % 8 == 0 && blocks[i][sizes[i] - 1] == 0);
        REQUIRE((char *)blocks[i] + sizes[i] <= memory + 3 + ROOM);
        memset(blocks[i], (int)i + 1, sizes[i]);
    }
    for (size_t i = 0; i < BLOCKS; i++)
        qp_arena_release(blocks[i]);
    CHECK(!qp_arena_allocate(&arena, SIZE_MAX));
    CHECK(qp_arena_allocate(&arena, ROOM - 24));
}

CU_TestInfo unit_tests[] = {
    TEST(named_events_and_presets_reach_their_selectors),
    TEST(cva6_is_recognised_and_refuses_selectors_that_it_cannot_hold),
    TEST(a_core_without_ids_is_not_taken_for_qemu),
    TEST(each_kind_of_dead_counter_has_its_reason),
    TEST(every_width_is_measured_and_extended),
    TEST(a_late_poll_is_flagged),
    TEST(a_carry_at_any_moment_tears_no_read),
    TEST(one_counter_is_read_before_its_start_and_after_its_stop),
    TEST(events_take_turns_and_the_fixed_counters_do_not),
    TEST(sets_share_counters_until_none_is_left),
    TEST(the_firmwares_counters_are_left_as_they_were),
    TEST(overflow_keeps_step_with_the_count),
    TEST(a_lower_mode_trusts_a_still_counter_only_when_told),
    TEST(nothing_is_tried_where_traps_cannot_be_caught),
    TEST(bad_settings_and_names_are_refused),
    TEST(too_little_memory_is_an_error_at_every_size),
    TEST(the_arena_keeps_blocks_apart_and_joins_free_ones),
    CU_TEST_INFO_NULL,
};

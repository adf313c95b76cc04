/* riscv_hpm as Linux has it, on a model of a hart whose kernel leaves some counters open.
 * lint-flags: -DHPM_XLEN=64 */
#include "tests/models/riscv_hart.h"
#include "tests/unit/harness.h"

#include <quipu/bare.h>

#include <linux/perf_event.h>
#include <sched.h>
#include <unistd.h>

#define NEED_OPEN_CSRS()                                                                           \
    if (access("/proc/sys/kernel/perf_user_access", F_OK) == 0)                                    \
    SKIP("this machine's own kernel.perf_user_access would be taken for the model's")

static struct quipu *context;
static struct quipu_set *set;
static struct quipu_value values[4];

static void open_context(const char *setting)
{
    const struct quipu_component *const components[] = {quipu_component_riscv_hpm(), NULL};
    const char *const settings[] = {setting, NULL};
    const struct quipu_config config = {
        .size = sizeof config, .components = components, .settings = settings};
    cpu_set_t here;

    /* The model is one hart. */
    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
    REQUIRE(sched_setaffinity(0, sizeof here, &here) == 0);
    hart_reset(0x38, 40);
    model.mode = 'u';
    model.open_to_lower_modes = 0x1f;
    quipu_close(context);
    REQUIRE(quipu_open(&config, &context, NULL) == 0);
}

static const struct quipu_event_info *make(const char *events, uint32_t flags)
{
    const struct quipu_set_options options = {.size = sizeof options, .flags = flags};

    REQUIRE(quipu_set_create(context, events, &options, &set, NULL) == 0);
    return quipu_set_describe(set, 0);
}

static const char *problem_of(const char *event)
{
    const struct quipu_error *problem = make(event, 0)->problem;

    return problem ? problem->cause : "none";
}

static int keep(const struct quipu_encoding *encoding, void *arg)
{
    *(struct quipu_encoding *)arg = *encoding;
    return 0;
}

static void check_handed_over(const char *event, uint32_t type, uint64_t config)
{
    struct quipu_encoding encoding = {.component = ""};

    make(event, QUIPU_SET_PLAN_ONLY);
    quipu_set_encodings(set, 0, keep, &encoding);
    CHECK_TEXT(encoding.component, "perf_event");
    CHECK(encoding.type == type && encoding.config[0] == config);
}

static void a_programmed_counter_is_read_across_a_wrap_and_flagged_shared(void)
{
    NEED_OPEN_CSRS();
    open_context("riscv_hpm.core=u74");
    model.busy_selector = model.counters[3].selector = 0x200;
    model.counters[3].value = (UINT64_C(1) << 40) - 1000;
    CHECK_EQUAL(make("hpmcounter3,instret,time", 0)->scope, QUIPU_SCOPE_CPU);
    REQUIRE(quipu_set_start(set, NULL) == 0);
    hart_run(1000000);
    quipu_set_read(set, values);
    for (size_t i = 0; i < 3; i++) {
        CHECK_BETWEEN(values[i].count, 1000000, 1000010);
        CHECK_EQUAL(values[i].quality, i < 2 ? QUIPU_SHARED : QUIPU_EXACT);
    }
}

static void counters_that_trap_or_stand_still_are_unavailable(void)
{
    NEED_OPEN_CSRS();
    open_context(NULL);
    model.counters[4].value = 77;
    CHECK_CONTAINS(problem_of("hpmcounter3"), "frozen or tied to zero");
    CHECK_CONTAINS(problem_of("hpmcounter4"), "frozen or tied to zero");
    CHECK_CONTAINS(problem_of("hpmcounter5"), "traps");
    open_context("riscv_hpm.idle=0x28");
    CHECK_TEXT(problem_of("hpmcounter3"), "none");
    CHECK_CONTAINS(problem_of("hpmcounter5"), "traps");
}

static void a_counter_that_the_kernel_rewrites_gives_no_number(void)
{
    NEED_OPEN_CSRS();
    open_context(NULL);
    make("cycle", 0);
    REQUIRE(quipu_set_start(set, NULL) == 0);
    model.counters[0].value += UINT64_C(1) << 63;
    quipu_set_read(set, values);
    CHECK(values[0].quality & QUIPU_UNAVAILABLE);
}

static void events_go_to_the_kernel_by_its_own_numbers(void)
{
    open_context("riscv_hpm.core=u74");
    check_handed_over("dcache_writeback", PERF_TYPE_RAW, 0x402);
    check_handed_over("PAPI_LD_INS", PERF_TYPE_RAW, 0x80200);
    check_handed_over("FW_SET_TIMER", PERF_TYPE_RAW, UINT64_C(1) << 63 | 5);
    check_handed_over("fw_hfence_vvma_asid_received", PERF_TYPE_RAW, UINT64_C(1) << 63 | 21);
    check_handed_over("riscv_hpm:::r4000", PERF_TYPE_RAW, 0x4000);
    open_context(NULL);
    model.open_to_lower_modes = 0;
    check_handed_over("riscv_hpm:::instret", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
    check_handed_over("riscv_hpm:::PAPI_BR_MSP", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
    check_handed_over("riscv_hpm:::PAPI_L1_STM", PERF_TYPE_HW_CACHE, 0x10100);
    check_handed_over("riscv_hpm:::PAPI_TLB_IM", PERF_TYPE_HW_CACHE, 0x10004);
}

static void perfs_names_are_left_to_perf_event(void)
{
    open_context(NULL);
    CHECK_TEXT(make("cycles", QUIPU_SET_PLAN_ONLY)->component, "perf_event");
    CHECK_TEXT(make("r4000", QUIPU_SET_PLAN_ONLY)->component, "perf_event");
    CHECK_TEXT(make("dTLB-load-misses", QUIPU_SET_PLAN_ONLY)->component, "perf_event");
}

CU_TestInfo unit_tests[] = {
    TEST(a_programmed_counter_is_read_across_a_wrap_and_flagged_shared),
    TEST(counters_that_trap_or_stand_still_are_unavailable),
    TEST(a_counter_that_the_kernel_rewrites_gives_no_number),
    TEST(events_go_to_the_kernel_by_its_own_numbers),
    TEST(perfs_names_are_left_to_perf_event),
    CU_TEST_INFO_NULL,
};

/* What x86_pmc makes of CPUID and sysfs. */
#include "components/x86_pmc/cpuid.h"
#include "framework/util/processor.h"
#include "tests/models/x86/rig.h"
#include "tests/unit/harness.h"

#include <quipu/component.h>

#include <stdio.h>
#include <string.h>

#define SMALL_TYPE 8

static void set_last_leaf(uint32_t last)
{
    struct qp_x86_leaf first = qp_x86_cpuid(0, 0);

    first.eax = last;
    model_set_leaf(0, 0, first);
}

static void intel_counters_and_widths(void)
{
    struct qp_x86_geometry geometry;

    rig_reset(MODEL_SKYLAKE);
    model_set_leaf(0xa, 0, (struct qp_x86_leaf){0x06280403, 0x4, 0xff00, 0x0000603});
    geometry = qp_x86_read_geometry(false);
    CHECK_EQUAL(geometry.general, 0xf);
    CHECK_EQUAL(geometry.general_width, 40);
    CHECK_EQUAL(geometry.fixed, 0x7);
    CHECK_EQUAL(geometry.fixed_width, 48);
    CHECK_EQUAL(geometry.missing, 0x44);
    set_last_leaf(9);
    CHECK_EQUAL(qp_x86_read_geometry(false).version, 0);
}

static void a_newer_pmu_version_with_holes(void)
{
    struct qp_x86_geometry geometry;

    rig_reset(MODEL_SAPPHIRE_RAPIDS);
    model_set_leaf(0xa, 0, (struct qp_x86_leaf){0x0d300863, 0, 0x70, 0x603});
    geometry = qp_x86_read_geometry(false);
    CHECK(geometry.version == 0x63 && geometry.general == 0xff && geometry.fixed == 0x77);
    model_set_leaf(7, 1, (struct qp_x86_leaf){.eax = 1U << 8});
    model_set_leaf(0x23, 0, (struct qp_x86_leaf){.eax = 0xb});
    model_set_leaf(0x23, 1, (struct qp_x86_leaf){.eax = 0x3fb, .ebx = 0xf});
    CHECK_EQUAL(qp_x86_read_geometry(false).general, 0xff);
    set_last_leaf(0x23);
    geometry = qp_x86_read_geometry(false);
    CHECK(geometry.general == 0x3fb && geometry.fixed == 0xf);
}

static void amd_extensions(void)
{
    rig_reset(MODEL_ZEN4);
    model_set_leaf(0x80000022, 0, (struct qp_x86_leaf){.eax = 1, .ebx = 0x4108});
    CHECK(qp_x86_read_geometry(true).version == 2 && qp_x86_read_geometry(true).general == 0xff);
    model_set_leaf(0x80000000, 0, (struct qp_x86_leaf){.eax = 0x80000020});
    CHECK(qp_x86_read_geometry(true).version == 1 && qp_x86_read_geometry(true).general == 0x3f);
    model_set_leaf(0x80000001, 0, (struct qp_x86_leaf){0});
    CHECK_EQUAL(qp_x86_read_geometry(true).general, 0xf);
}

static void identities_survive_their_text(void)
{
    static const char *const bad[] = {"",
                                      "GenuineIntel",
                                      "GenuineIntel-6",
                                      "GenuineIntel-6-",
                                      "GenuineIntel-6-55-",
                                      "GenuineIntel-6-155",
                                      "Intel-6-55",
                                      "GenuineIntel-6-55-4-1",
                                      "GenuineIntel-A-55"};
    char text[80];

    for (int round = 0; round < 1000; round++) {
        const uint32_t family = (uint32_t)(random_bits() % 271), number = random_bits() & 0xff,
                       stepping = random_bits() & 0xf;
        struct quipu_processor parsed;

        snprintf(text, sizeof text, "authenticamd-%u-%x-%x", family, number, stepping);
        parsed = qp_processor_named(text);
        CHECK(!strcmp(parsed.vendor, "AuthenticAMD") && quipu_text_equal(parsed.id, text));
        CHECK(parsed.family == family && parsed.model == number && parsed.stepping == stepping);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        CHECK_EQUAL(qp_processor_named(bad[i]).architecture, QUIPU_ARCH_OTHER);
}

/* Stands in for perf_event: a thread that spends 3 parts of its time on the big kind of core and 1
 * on the small, where each event's count is its code. */
static uint64_t elapsed;

static uint32_t kernel_read(void *self, uint64_t *reading, uint64_t now)
{
    const struct quipu_request *request = self;

    (void)now;
    reading[QUIPU_READING_ENABLED] = 4000 * elapsed;
    reading[QUIPU_READING_RUNNING] =
        (request->counters[0]->pmu == SMALL_TYPE ? 1000 : 3000) * elapsed;
    for (uint32_t i = 0; i < request->count; i++)
        reading[QUIPU_READING_COUNTS + i] = request->counters[i]->config[0] * elapsed;
    return elapsed ? QUIPU_SCALED : 0;
}

static int kernel_probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    (void)host, (void)state, (void)err;
    return 0;
}

static int kernel_list(void *state, quipu_name_visitor *visit, void *arg)
{
    (void)state, (void)visit, (void)arg;
    return 0;
}

static int kernel_resolve(void *state, struct quipu_query *query, struct quipu_event *event,
                          struct quipu_error *err)
{
    (void)state, (void)query, (void)event, (void)err;
    return QUIPU_ENOEVENT;
}

static int kernel_open(void *state, struct quipu_request *request, struct quipu_bank *bank,
                       struct quipu_error *err)
{
    (void)state, (void)err;
    REQUIRE((bank->self = malloc(sizeof *request)));
    memcpy(bank->self, request, sizeof *request);
    bank->read = kernel_read;
    return 0;
}

static int kernel_enable(void *bank, int on, struct quipu_error *err)
{
    (void)bank, (void)on, (void)err;
    return 0;
}

static const struct quipu_component kernel = {
    .size = sizeof kernel,
    .abi = QUIPU_COMPONENT_ABI,
    .name = "perf_event",
    .probe = kernel_probe,
    .list = kernel_list,
    .resolve = kernel_resolve,
    .open = kernel_open,
    .enable = kernel_enable,
    .close = free,
};

static void a_hybrid_adds_both_kinds_without_scaling(void)
{
    struct quipu_value values[4];
    struct quipu_set *set;

    rig_reset(MODEL_ALDER_LAKE);
    rig_pmu_file("cpu_core", "type", "4");
    rig_pmu_file("cpu_atom", "type", "8");
    rig_pmu_file("cpu_core", "cpus", "0");
    rig_pmu_file("cpu_atom", "cpus", "1");
    set = rig_set(rig_open(NULL, &kernel), "PAPI_BR_CN,PAPI_BR_NTK,PAPI_L2_ICM,cpu_atom::r71",
                  QUIPU_SET_STRICT);
    elapsed = 0;
    REQUIRE(quipu_set_start(set, NULL) == 0);
    elapsed = 1;
    quipu_set_read(set, values);
    CHECK_EQUAL(values[0].count, 0x11c4 + 0x7ec4);
    CHECK_EQUAL(values[0].quality, QUIPU_EXACT);
    CHECK_EQUAL(values[1].quality, QUIPU_ESTIMATE); /* these counts make the difference negative */
    CHECK_EQUAL(values[2].count, 0x2424);
    CHECK_EQUAL(values[2].quality, QUIPU_PARTIAL);
    CHECK_EQUAL(values[3].count, 0x71);
    CHECK_EQUAL(values[3].quality, QUIPU_PARTIAL);
}

static int take_config(const struct quipu_encoding *encoding, void *arg)
{
    *(uint64_t *)arg = encoding->config[0];
    return 0;
}

static void the_msr_driver_follows_a_thread_to_the_small_kind(void)
{
    struct quipu *context;
    uint64_t config;

    rig_reset(MODEL_ALDER_LAKE);
    context = rig_open("x86_pmc.driver=msr", NULL);
    quipu_set_encodings(rig_set(context, "PAPI_BR_CN", QUIPU_SET_STRICT), 0, take_config, &config);
    CHECK_EQUAL(config, 0x4311c4);
    model_set_leaf(0x1a, 0, (struct qp_x86_leaf){.eax = 0x20000001});
    quipu_set_encodings(rig_set(context, "PAPI_BR_CN", QUIPU_SET_STRICT), 0, take_config, &config);
    CHECK_EQUAL(config, 0x437ec4);
}

static void an_event_that_cpuid_withholds_is_unavailable(void)
{
    struct quipu_set *set;

    rig_reset(MODEL_SKYLAKE);
    rig_pmu_file("cpu", "type", "4");
    model_set_leaf(0xa, 0, (struct qp_x86_leaf){0x07300402, 1U << 4, 0, 0x602});
    set = rig_set(rig_open(NULL, &kernel),
                  "x86_pmc:::PAPI_L3_TCM,x86_pmc:::PAPI_REF_CYC,x86_pmc:::PAPI_L3_TCA", 0);
    for (size_t i = 0; i < 2; i++) {
        REQUIRE(quipu_set_describe(set, i)->problem);
        CHECK_CONTAINS(quipu_set_describe(set, i)->problem->cause, "CPUID");
    }
    CHECK(!quipu_set_describe(set, 2)->problem);
}

static void random_names_give_a_set_or_an_error(void)
{
    static const char *const parts[] = {
        "r1c7", "L1D", "REPLACEMENT", ":",   "::", ".",  "c=",      "255",         "256",
        "i",    "u=0", "cpu_atom",    "skx", "=",  "0x", "config1", "PAPI_DP_OPS", "counters"};
    struct quipu *context;
    unsigned made = 0;

    rig_reset(MODEL_SKYLAKE);
    rig_pmu_file("cpu", "type", "4");
    context = rig_open(NULL, &kernel);
    for (int round = 0; round < 3000; round++) {
        char name[200] = "x86_pmc:::";
        struct quipu_set *set;
        int rc;

        for (uint64_t left = 1 + random_below(6); left; left--)
            quipu_text_append(name, sizeof name, parts[random_below(sizeof parts / sizeof *parts)]);
        rc = quipu_set_create(context, name, NULL, &set, NULL);
        CHECK(rc == 0 || rc == QUIPU_ENOEVENT || rc == QUIPU_EINVAL);
        made += rc == 0;
        quipu_set_destroy(set);
    }
    CHECK(made > 20);
    CHECK(!getenv("LIBPFM_ENCODE_INACTIVE"));
}

CU_TestInfo unit_tests[] = {
    TEST(intel_counters_and_widths),
    TEST(a_newer_pmu_version_with_holes),
    TEST(amd_extensions),
    TEST(identities_survive_their_text),
    TEST(a_hybrid_adds_both_kinds_without_scaling),
    TEST(the_msr_driver_follows_a_thread_to_the_small_kind),
    TEST(an_event_that_cpuid_withholds_is_unavailable),
    TEST(random_names_give_a_set_or_an_error),
    CU_TEST_INFO_NULL,
};

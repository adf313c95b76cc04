/* The MSR driver, under the real core, on a model of the registers: what the lab's guests cannot
 * show, such as wraps, broken constraints and failed writes. */
#include "components/x86_pmc/libpfm.h"
#include "tests/models/x86/rig.h"
#include "tests/unit/harness.h"

#include <errno.h>
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define X "x86_pmc:::"

static struct model_register before[MODEL_REGISTERS_MAX];
static struct quipu_value values[16];
static struct quipu_error err;

static struct quipu *on_model(enum model_cpu cpu)
{
    rig_reset(cpu);
    return rig_open("x86_pmc.driver=msr", NULL);
}

static void note_registers(void)
{
    memcpy(before, model->registers, sizeof before);
}

static void check_registers_restored(void)
{
    for (size_t i = 0; i < model->register_count; i++)
        CHECK_EQUAL(model->registers[i].value, before[i].value);
}

static struct quipu_set *start(struct quipu *context, const char *events)
{
    struct quipu_set *set = rig_set(context, events, QUIPU_SET_STRICT);

    REQUIRE(quipu_set_start(set, &err) == 0);
    return set;
}

static const struct quipu_error *problem_of(struct quipu *context, const char *event)
{
    const struct quipu_error *problem = quipu_set_describe(rig_set(context, event, 0), 0)->problem;

    REQUIRE(problem);
    return problem;
}

static void seven_events_fill_fixed_and_general_counters(void)
{
    static const uint64_t events[] = {0x3c, 0xc0, 0x300, 0x1c7, 0x151, 0xc4, 0x412e};
    struct quipu *context = on_model(MODEL_SKYLAKE);
    struct quipu_set *set;

    /* What an earlier user left behind, with a count too wide for the old addresses. */
    *model_register(0x186) = 0x1300c5;
    *model_register(0x4c1) = 0x123456789abc;
    *model_register(0x38f) = 0x2;
    note_registers();
    set = start(context, "PAPI_TOT_CYC,PAPI_TOT_INS,PAPI_REF_CYC," X "r1c7,PAPI_L1_DCM," X
                         "branches,LONGEST_LAT_CACHE.MISS");
    for (size_t i = 0; i < 7; i++)
        model_happen(events[i], 0, 1000 + i);
    CHECK_EQUAL(quipu_set_stop(set, values, &err), 0);
    for (size_t i = 0; i < 7; i++) {
        CHECK_EQUAL(values[i].count, 1000 + i);
        CHECK_EQUAL(values[i].quality, QUIPU_SHARED);
    }
    check_registers_restored();
    quipu_set_destroy(set);
    CHECK_EQUAL(model->open_devices, 0);
}

static void the_device_is_opened_only_on_request(void)
{
    rig_reset(MODEL_SKYLAKE);
    rig_pmu_file("cpu", "type", "4");
    rig_set(rig_open(NULL, NULL), "PAPI_TOT_CYC,L1D.REPLACEMENT", 0);
    CHECK_EQUAL(model->opens, 0);
    CHECK_CONTAINS(problem_of(rig_open("x86_pmc.driver=mrs", NULL), X "r1c7")->remedy,
                   "perf or msr");
    CHECK_EQUAL(model->opens, 0);
}

static void counters_wrap_between_reads(void)
{
    struct quipu *context = on_model(MODEL_ZEN3);
    struct quipu_set *set;

    *model_register(0xc0010201) = (UINT64_C(1) << 48) - 5;
    set = start(context, "PAPI_TOT_INS");
    for (uint64_t i = 1; i <= 5; i++) {
        model_happen(0xc0, 0, UINT64_C(1) << 47);
        quipu_set_read(set, values);
        CHECK_EQUAL(values[0].count, i << 47);
    }
    CHECK_BETWEEN(quipu_set_poll_interval(set), 60e9, 3600e9);
}

static void any_order_of_constrained_events_counts_them_all(void)
{
    uint64_t events[] = {0x151,  0x2424, 0x81d0, 0x4a4, 0x1c7, 0x4c7,
                         0x412e, 0xc4,   0x3c,   0xc0,  0x400};
    const size_t count = sizeof events / sizeof *events;
    struct quipu *context = on_model(MODEL_SAPPHIRE_RAPIDS);

    for (int round = 0; round < 50; round++) {
        char list[400] = "";
        struct quipu_set *set;

        for (size_t i = 0; i < count; i++) {
            const size_t other = i + random_below(count - i);
            const uint64_t event = events[other];

            events[other] = events[i];
            events[i] = event;
            snprintf(list + strlen(list), 32, X "r%llx,", (unsigned long long)event);
        }
        set = start(context, list);
        for (size_t i = 0; i < count; i++)
            model_happen(events[i], 0, events[i]);
        quipu_set_read(set, values);
        for (size_t i = 0; i < count; i++)
            CHECK_EQUAL(values[i].count, events[i]);
        quipu_set_destroy(set);
    }
}

static void amd_operations_take_a_pair_of_counters(void)
{
    for (enum model_cpu cpu = MODEL_ZEN3; cpu <= MODEL_ZEN4; cpu++) {
        struct quipu *context = on_model(cpu);
        struct quipu_set *set;

        note_registers();
        set = rig_set(context, "PAPI_TOT_CYC," X "r103," X "r203," X "r403,PAPI_TOT_INS",
                      QUIPU_SET_NO_ROTATION);
        REQUIRE(quipu_set_describe(set, 3)->problem);
        CHECK_EQUAL(quipu_set_describe(set, 3)->problem->code, QUIPU_EFULL);
        CHECK_TEXT(quipu_set_describe(set, 3)->problem->subject, X "r403");
        REQUIRE(quipu_set_start(set, &err) == 0);
        model_happen(0x76, 0, 1);
        model_happen(0x103, 0, 2);
        model_happen(0x203, 0, 3);
        model_happen(0xc0, 0, 5);
        quipu_set_stop(set, values, &err);
        CHECK(values[0].count == 1 && values[1].count == 2 && values[2].count == 3);
        CHECK(values[3].quality & QUIPU_UNAVAILABLE);
        CHECK_EQUAL(values[4].count, 5);
        check_registers_restored();
    }
}

/* The tallies are compared, because scaling them depends on the clock. */
static void check_turns(struct quipu_set *set, const uint64_t *events, const uint64_t *extras,
                        size_t count)
{
    uint64_t first[64], last[64];
    struct quipu_tally tallies[8];

    REQUIRE(quipu_set_snapshot_words(set) <= 64);
    quipu_set_snapshot(set, first);
    for (int turn = 0; turn < 10; turn++) {
        for (size_t i = 0; i < count; i++)
            model_happen(events[i], extras[i], 100 + i);
        CHECK_EQUAL(quipu_set_poll(set), 0);
    }
    quipu_set_snapshot(set, last);
    quipu_delta(set, first, last, tallies);
    for (size_t i = 0; i < count; i++) {
        CHECK_EQUAL(tallies[i].count, 5 * (100 + i));
        CHECK(quipu_tally_value(&tallies[i]).quality & QUIPU_SCALED);
    }
    CHECK_EQUAL(quipu_set_stop(set, NULL, &err), 0);
    check_registers_restored();
}

static void events_that_share_a_second_register_take_turns(void)
{
    static const uint64_t events[] = {0x1b7, 0x1b7}, extras[] = {0x10001, 0x10002};
    struct quipu *context = on_model(MODEL_SKYLAKE);

    note_registers();
    check_turns(start(context, X "r1b7:config1=0x10001," X "r1b7:config1=0x10002"), events, extras,
                sizeof events / sizeof *events);
    CHECK_CONTAINS(problem_of(context, X "r1c7:config1=1")->cause, "second register");
    *model_register(0x189) = 0x4301b7;
    CHECK_EQUAL(problem_of(context, X "r1b7:config1=1")->code, QUIPU_EBUSY);
}

static void a_counter_in_use_is_refused_until_it_is_free(void)
{
    struct quipu *context = on_model(MODEL_SKYLAKE);
    struct quipu_set *first = rig_set(context, X "ref-cycles", 0);
    struct quipu_set *second = start(context, X "ref-cycles");
    const unsigned writes = model->writes;

    CHECK_EQUAL(problem_of(context, "PAPI_REF_CYC")->code, QUIPU_EBUSY);
    CHECK_EQUAL(quipu_set_start(first, &err), QUIPU_EBUSY);
    CHECK_CONTAINS(err.remedy, "nmi_watchdog");
    CHECK_EQUAL(model->writes, writes);
    quipu_set_destroy(second);
    start(context, X "ref-cycles");
}

static void a_counter_that_linux_takes_is_reported_and_kept_by_linux(void)
{
    struct quipu_set *set = start(on_model(MODEL_SKYLAKE), "PAPI_L1_DCM,PAPI_BR_INS");

    *model_register(0x186) = 0x5300c5;
    CHECK_EQUAL(quipu_set_read(set, values), 0);
    CHECK(values[0].quality & QUIPU_UNAVAILABLE);
    CHECK_EQUAL(quipu_set_stop(set, NULL, &err), QUIPU_EBUSY);
    CHECK_EQUAL(*model_register(0x186), 0x5300c5);
    CHECK_EQUAL(*model_register(0x187), 0);
}

static void each_failed_write_leaves_the_registers_as_they_were(void)
{
    struct quipu_set *set = rig_set(on_model(MODEL_ZEN4), "PAPI_FP_OPS,PAPI_TOT_CYC", 0);
    unsigned failing = 0;
    int rc;

    note_registers();
    do {
        model->writes = 0;
        model->failing_write = ++failing;
        rc = quipu_set_start(set, &err);
        if (rc) {
            CHECK_CONTAINS(err.remedy, "allowlist");
            check_registers_restored();
        }
    } while (rc);
    CHECK_EQUAL(failing, 6);
    quipu_set_stop(set, NULL, NULL);
    model->locked_down = true;
    model->failing_write = model->writes + 1;
    CHECK_EQUAL(quipu_set_start(set, &err), QUIPU_EPERM);
    CHECK_CONTAINS(err.remedy, "lockdown");
    model->failing_write = 0;
}

static void what_the_driver_cannot_do_has_a_remedy(void)
{
    const struct quipu_set_options whole = {
        .size = sizeof whole, .flags = QUIPU_SET_STRICT, .target.kind = QUIPU_TARGET_PROCESS};
    struct quipu *context = on_model(MODEL_SKYLAKE);
    struct quipu_set *set;

    CHECK_EQUAL(quipu_set_create(context, X "r1c7", &whole, &set, &err), QUIPU_EUNAVAILABLE);
    CHECK_CONTAINS(err.cause, "only the thread that asks");
    CHECK_CONTAINS(problem_of(context, X "r1cd:config1=4")->cause, "unless it is sampled");
    context = on_model(MODEL_SKYLAKE);
    model_set_leaf(0xa, 0, (struct qp_x86_leaf){0});
    CHECK_CONTAINS(problem_of(context, X "r1c7")->cause, "no counters");
    CHECK_EQUAL(model->opens, 0);
}

static void in_child(struct quipu *context, const char *events)
{
    pid_t child;
    int status;

    fflush(NULL);
    child = fork();
    if (child == 0) {
        struct quipu_set *set;

        exit(events && (quipu_set_create(context, events, NULL, &set, NULL) ||
                        quipu_set_start(set, NULL) || !*model_register(0x187)));
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void exit_restores_a_childs_registers_and_not_its_parents(void)
{
    struct quipu *context = on_model(MODEL_SKYLAKE);

    start(context, "PAPI_L1_DCM");
    note_registers();
    in_child(context, NULL);
    check_registers_restored();
    in_child(context, "PAPI_BR_INS");
    check_registers_restored();
}

/* Gives the last note `mode`, unless that is 0. */
static size_t count_notes(mode_t mode)
{
    char pattern[sizeof model->notes_folder + 2];
    glob_t found;
    size_t count;

    snprintf(pattern, sizeof pattern, "%s/*", model->notes_folder);
    if (glob(pattern, 0, NULL, &found) != 0)
        return 0;
    count = found.gl_pathc;
    if (mode)
        chmod(found.gl_pathv[count - 1], mode);
    globfree(&found);
    return count;
}

/* It closes its descriptors too, and stops with its counters enabled. */
static pid_t count_in_a_child(struct quipu *context, const char *events)
{
    const pid_t child = fork();
    int status;

    if (child == 0) {
        struct quipu_set *set;

        if (quipu_set_create(context, events, NULL, &set, NULL) || quipu_set_start(set, NULL))
            _exit(1);
        for (int fd = 0; fd < 1024; fd++)
            close(fd);
        raise(SIGSTOP);
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    return child;
}

static void kill_child(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void counters_that_a_killed_run_left_enabled_are_recovered(void)
{
    struct quipu *context = on_model(MODEL_SKYLAKE);
    struct quipu_set *set;
    pid_t child;

    *model_register(0x38d) = 0xb0; /* the watchdog */
    child = count_in_a_child(context, "PAPI_REF_CYC," X "r1c7," X "r2c7");
    CHECK_EQUAL(problem_of(context, "PAPI_REF_CYC")->code, QUIPU_EBUSY);
    kill_child(child);
    *model_register(0x187) = 0x5300c5; /* Linux has taken one since */
    CHECK(*model_register(0x38d) == 0x3b0 && *model_register(0x186) && count_notes(0) == 1);

    set = start(context, "PAPI_REF_CYC");
    model_happen(0x300, 0, 7);
    CHECK(quipu_set_stop(set, values, &err) == 0 && values[0].count == 7);
    CHECK_EQUAL(*model_register(0x38d), 0xb0);
    CHECK_EQUAL(*model_register(0x186), 0);
    CHECK_EQUAL(*model_register(0x187), 0x5300c5);
    CHECK_EQUAL(count_notes(0), 0);
}

static void both_counters_of_a_pair_are_recovered(void)
{
    struct quipu *context = on_model(MODEL_ZEN3);

    note_registers();
    kill_child(count_in_a_child(context, "PAPI_FP_OPS"));
    CHECK(*model_register(0xc0010200) && *model_register(0xc0010202));
    rig_set(context, "PAPI_TOT_INS", QUIPU_SET_STRICT);
    check_registers_restored();
}

static void a_note_that_others_could_have_written_is_not_obeyed(void)
{
    struct quipu *context = on_model(MODEL_SKYLAKE);

    kill_child(count_in_a_child(context, "PAPI_REF_CYC"));
    REQUIRE(count_notes(0666) == 1);
    CHECK_EQUAL(problem_of(context, "PAPI_REF_CYC")->code, QUIPU_EBUSY);
}

static void a_counter_that_could_not_be_switched_off_is_recovered(void)
{
    struct quipu *context = on_model(MODEL_ZEN3);
    struct quipu_set *set = start(context, "PAPI_TOT_INS");

    model->failing_write = model->writes + 1;
    CHECK_EQUAL(quipu_set_stop(set, NULL, &err), QUIPU_EPERM);
    CHECK(*model_register(0xc0010200));
    rig_set(context, "PAPI_TOT_INS", QUIPU_SET_STRICT);
    CHECK(!*model_register(0xc0010200) && count_notes(0) == 0);
}

static struct quipu_set *interrupted_set;
static volatile uint64_t happened, handler_reads, wrong_reads;

static void read_in_handler(int signal)
{
    struct quipu_value value;

    (void)signal;
    model_happen(0xc0, 0, UINT64_C(1) << 40);
    happened += UINT64_C(1) << 40;
    quipu_set_read(interrupted_set, &value);
    wrong_reads += value.count != happened || value.quality != QUIPU_SHARED;
    handler_reads++;
}

/* The counter wraps after each 256 signals. */
static void a_signal_handler_may_interrupt_a_read_with_another(void)
{
    const struct itimerval often = {{0, 100}, {0, 100}}, never = {{0, 0}, {0, 0}};
    const struct sigaction action = {.sa_handler = read_in_handler, .sa_flags = SA_RESTART};
    uint64_t wrong = 0;

    interrupted_set = start(on_model(MODEL_ZEN3), "PAPI_TOT_INS");
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    while (handler_reads < 1000) {
        const uint64_t least = happened;

        quipu_set_read(interrupted_set, values);
        wrong += values[0].count < least || values[0].count > happened;
    }
    setitimer(ITIMER_REAL, &never, NULL);
    signal(SIGALRM, SIG_IGN);
    CHECK_EQUAL(wrong + wrong_reads, 0);
}

static void run_at_once(const struct quipu_host *host, void (*work)(void *arg), void *arg)
{
    (void)host;
    work(arg);
}

static void libpfms_names_are_known_in_either_letter_case(void)
{
    struct quipu_set *set;

    if (!qp_libpfm_has_core(&(struct quipu_host){.run_unlocked = run_at_once}, "skx"))
        SKIP("libpfm4 has no x86 tables here");
    set = start(on_model(MODEL_SKYLAKE), "idq.mite_uops:c=1:I=1,IDQ:MITE_UOPS");
    model_happen(0x1800479, 0, 3);
    model_happen(0x479, 0, 4);
    quipu_set_read(set, values);
    CHECK(values[0].count == 3 && values[1].count == 4);
}

static void three_cycles_and_six_events(void *arg, uint64_t iterations)
{
    (void)arg;
    model_happen(0x3c, 0, 3 * iterations);
    for (uint64_t bit = 0; bit < 6; bit++)
        model_happen(0xc7 | UINT64_C(0x100) << bit, 0, (bit + 1) * iterations);
}

static void the_timer_takes_off_its_overhead_and_drops_no_event(void)
{
    const struct quipu_bench_options options = {.size = sizeof options,
                                                .events = X "r1c7," X "r2c7," X "r4c7," X "r8c7," X
                                                            "r10c7," X "r20c7",
                                                .context = on_model(MODEL_SKYLAKE),
                                                .iterations = 10,
                                                .samples = 5,
                                                .warm_up_ms = 1};
    struct quipu_bench_result *result;

    model->cycles_per_read = 40;
    REQUIRE(quipu_bench(three_cycles_and_six_events, NULL, &options, &result, &err) == 0);
    CHECK_BETWEEN(result->cycles->minimum, 2.999, 3.001);
    CHECK_BETWEEN(result->cycles->median, 2.999, 3.001);
    CHECK(result->cycles->overhead >= 40);
    CHECK(result->core_hz > 0 && isfinite(result->core_hz));
    for (int i = 0; i < 6; i++) {
        CHECK_BETWEEN(result->figures[3 + i]->median, i + 0.999, i + 1.001);
        CHECK_EQUAL(result->figures[3 + i]->quality, QUIPU_SHARED);
    }
    CHECK(!result->figures[9]);
    quipu_bench_free(result);
}

CU_TestInfo unit_tests[] = {
    TEST(seven_events_fill_fixed_and_general_counters),
    TEST(the_device_is_opened_only_on_request),
    TEST(counters_wrap_between_reads),
    TEST(any_order_of_constrained_events_counts_them_all),
    TEST(amd_operations_take_a_pair_of_counters),
    TEST(events_that_share_a_second_register_take_turns),
    TEST(a_counter_in_use_is_refused_until_it_is_free),
    TEST(a_counter_that_linux_takes_is_reported_and_kept_by_linux),
    TEST(each_failed_write_leaves_the_registers_as_they_were),
    TEST(what_the_driver_cannot_do_has_a_remedy),
    TEST(exit_restores_a_childs_registers_and_not_its_parents),
    TEST(counters_that_a_killed_run_left_enabled_are_recovered),
    TEST(both_counters_of_a_pair_are_recovered),
    TEST(a_note_that_others_could_have_written_is_not_obeyed),
    TEST(a_counter_that_could_not_be_switched_off_is_recovered),
    TEST(a_signal_handler_may_interrupt_a_read_with_another),
    TEST(libpfms_names_are_known_in_either_letter_case),
    TEST(the_timer_takes_off_its_overhead_and_drops_no_event),
    CU_TEST_INFO_NULL,
};

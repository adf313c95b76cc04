/* The IA-64 driver against the perfmon model. */
#include "components/ia64_generic/perfmon.h"
#include "tests/models/perfmon.h"
#include "tests/unit/on_model.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* lint-flags: -DDATA="" */
#define KERNEL 0
#define USER 3
#define PAL(name) "ia64_generic.pal_info=" DATA "/pal/" name ".txt"

/* Other components might count these names in its place. */
#define CYCLES "ia64_generic:::CPU_CYCLES"

const struct quipu_component *quipu_component_ia64_generic(void);

static struct quipu *boot(const char *pal, uint32_t counters, uint32_t width)
{
    const char *const settings[] = {pal, NULL};

    *perfmon_model_machine() =
        (struct perfmon_machine){.counters = counters, .width = width, .version = 0x20000};
    return open_with(quipu_component_ia64_generic(), settings);
}

static struct quipu *boot_itanium2(void)
{
    return boot(PAL("itanium2"), 4, 47);
}

static void shut_down(struct quipu *context)
{
    quipu_close(context);
    CHECK_EQUAL(perfmon_model_contexts(), 0);
}

static void levels_select_what_is_counted(void)
{
    struct quipu *context = boot(PAL("montecito"), 12, 47);
    struct quipu_set *set =
        started(context, "CPU_CYCLES,cpu_cycles:u,CPU_CYCLES:k,CPU_CYCLES:plm=6,"
                         "IA64_INST_RETIRED:plm=0xf,PAPI_TOT_CYC,PAPI_TOT_INS:u");
    static const uint64_t wanted[] = {1001, 1000, 1, 110, 2222, 1001, 2000};
    struct quipu_value values[7];

    for (uint32_t level = 0, amount = 1; level < 4; level++, amount *= 10)
        perfmon_model_work(level, amount, 2 * amount);
    CHECK_EQUAL(quipu_set_stop(set, values, NULL), 0);
    for (size_t i = 0; i < 7; i++) {
        CHECK_EQUAL(values[i].count, wanted[i]);
        CHECK_EQUAL(values[i].quality, QUIPU_EXACT);
    }
    perfmon_model_work(USER, 50, 50);
    CHECK_EQUAL(quipu_set_start(set, NULL), 0);
    perfmon_model_work(USER, 7, 7);
    quipu_set_stop(set, values, NULL);
    CHECK_EQUAL(values[0].count, 7);
    shut_down(context);
}

static void user_level_reads_are_masked_and_need_no_call(void)
{
    struct quipu *context = boot(PAL("itanium"), 4, 32);
    struct quipu_set *set = started(context, "CPU_CYCLES");
    const uint64_t head_start = (UINT64_C(1) << 33) - 500000;
    struct quipu_value value;
    uint64_t calls;

    /* Long enough for a wrap, so only the kernel can know. */
    perfmon_model_work(USER, head_start, 0);
    usleep(280000);
    calls = perfmon_model_machine()->calls;
    for (uint64_t i = 0; i < 1000; i++) {
        quipu_set_read(set, &value);
        CHECK_EQUAL(value.count, head_start + 999 * i);
        perfmon_model_work(USER, 999, 0);
    }
    CHECK_BETWEEN(perfmon_model_machine()->calls - calls, 1, 100);
    CHECK_EQUAL(value.quality, QUIPU_EXACT);
    CHECK_EQUAL(quipu_set_poll_interval(set), 0);
    shut_down(context);
}

static void events_that_do_not_fit_take_turns(void)
{
    struct quipu *context = boot(PAL("itanium"), 4, 32);
    struct quipu_set *set = started(context, "PAPI_TOT_INS,PAPI_TOT_INS,PAPI_TOT_INS,CPU_CYCLES");
    uint64_t before[32], after[32];
    struct quipu_tally tallies[4];

    quipu_set_snapshot(set, before);
    for (int turn = 0; turn < 4; turn++) {
        perfmon_model_work(USER, 5, turn % 2 ? 1 : 100);
        CHECK_EQUAL(quipu_set_poll(set), 0);
    }
    quipu_set_snapshot(set, after);
    quipu_delta(set, before, after, tallies);
    CHECK_EQUAL(tallies[1].count, 200);
    CHECK_EQUAL(tallies[2].count, 2);
    CHECK_EQUAL(tallies[3].count, 10);
    CHECK_EQUAL(quipu_tally_value(&tallies[2]).quality, QUIPU_SCALED);
    shut_down(context);
}

static void more_registers_than_one_call_takes(void)
{
    static const char text[] =
        "PMC/PMD pairs:40\nCounter width:47\nCycle event number:18\n"
        "Retired event number:8\nImplemented PMC:0-43\nImplemented PMD:0-43\n"
        "Cycles count capable:4-43\nRetired bundles count capable:4-43\n";
    char setting[64], events[512] = "";
    struct quipu_value values[40];
    struct quipu *context;
    struct quipu_set *set;
    int ends[2];

    REQUIRE(pipe(ends) == 0 && write(ends[1], text, strlen(text)) > 0 && close(ends[1]) == 0);
    snprintf(setting, sizeof setting, "ia64_generic.pal_info=/dev/fd/%d", ends[0]);
    for (int i = 0; i < 40; i++)
        quipu_text_append(events, sizeof events, "cycles,");
    context = boot(setting, 40, 47);
    set = started(context, events);
    perfmon_model_work(USER, 9, 0);
    quipu_set_stop(set, values, NULL);
    for (int i = 0; i < 40; i++)
        CHECK(values[i].count == 9 && values[i].quality == QUIPU_EXACT);
    close(ends[0]);
    shut_down(context);
}

static void *count_own_work(void *context)
{
    struct quipu_value value = {0};
    struct quipu_set *set;

    if (quipu_set_create(context, CYCLES, NULL, &set, NULL) == 0 && !quipu_set_start(set, NULL)) {
        perfmon_model_work(USER, 77, 0);
        quipu_set_stop(set, &value, NULL);
    }
    return (void *)(uintptr_t)value.count;
}

static void a_thread_has_its_own_counts_and_one_context(void)
{
    struct quipu *context = boot_itanium2();
    struct quipu_set *first = started(context, "CPU_CYCLES"), *second;
    struct quipu_value value;
    struct quipu_error err;
    pthread_t thread;
    void *theirs;

    REQUIRE(pthread_create(&thread, NULL, count_own_work, context) == 0);
    pthread_join(thread, &theirs);
    CHECK_EQUAL((uintptr_t)theirs, 77);
    REQUIRE(quipu_set_create(context, CYCLES, NULL, &second, NULL) == 0);
    CHECK_EQUAL(quipu_set_start(second, &err), QUIPU_EBUSY);
    CHECK_CONTAINS(err.cause, "has a perfmon context already");
    perfmon_model_work(USER, 3, 0);
    quipu_set_stop(first, &value, NULL);
    CHECK_EQUAL(value.count, 3);
    CHECK_EQUAL(quipu_set_start(second, &err), 0);
    shut_down(context);
}

static void another_thread_must_be_stopped(void)
{
    struct quipu *context = boot_itanium2();
    const struct quipu_target child = {.kind = QUIPU_TARGET_THREAD, .id = fork()};
    struct quipu_value value;
    struct quipu_set *set;

    if (child.id == 0)
        _exit((int)sleep(100));
    REQUIRE(child.id > 0);
    CHECK_EQUAL(refusal_for(context, CYCLES, child)->code, QUIPU_EBUSY);
    kill(child.id, SIGSTOP);
    waitpid(child.id, NULL, WUNTRACED);
    set = started_for(context, CYCLES, child);
    kill(child.id, SIGCONT);
    perfmon_model_work_on(child.id, 0, USER, 42, 0);
    quipu_set_read(set, &value);
    CHECK_EQUAL(value.quality, QUIPU_UNAVAILABLE | QUIPU_READ_FAILED);
    kill(child.id, SIGKILL);
    waitpid(child.id, NULL, 0);
    CHECK_EQUAL(quipu_set_stop(set, &value, NULL), 0);
    CHECK_EQUAL(value.count, 42);
    CHECK_EQUAL(refusal_for(context, CYCLES, child)->os_error, ESRCH);
    CHECK_CONTAINS(
        refusal_for(context, CYCLES, (struct quipu_target){.kind = QUIPU_TARGET_PROCESS})->cause,
        "follows one thread");
    shut_down(context);
}

static void every_cpu_is_counted_system_wide(void)
{
    const struct quipu_target all = {.kind = QUIPU_TARGET_CPU, .id = QUIPU_ALL};
    cpu_set_t before, after;
    struct quipu_value value;
    struct quipu *context;
    struct quipu_set *set, *rival;

    REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
    if (CPU_COUNT(&before) != sysconf(_SC_NPROCESSORS_ONLN))
        SKIP("this process may not use every CPU");
    context = boot_itanium2();
    set = started_for(context, CYCLES, all);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        perfmon_model_work_on(1, cpu, KERNEL, 10, 0);
    REQUIRE(quipu_set_create(context, CYCLES,
                             &(struct quipu_set_options){.size = sizeof(struct quipu_set_options),
                                                         .target = all},
                             &rival, NULL) == 0);
    CHECK_EQUAL(quipu_set_start(rival, NULL), QUIPU_EBUSY);
    CHECK_EQUAL(refusal(context, CYCLES)->code, QUIPU_EBUSY);
    CHECK_EQUAL(quipu_set_stop(set, &value, NULL), 0);
    CHECK_EQUAL(value.count, 10 * CPU_COUNT(&before));
    CHECK_EQUAL(value.quality, QUIPU_EXACT);
    CHECK(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after));
    CHECK_EQUAL(quipu_set_start(rival, NULL), 0);
    shut_down(context);
}

static void a_failed_start_leaves_the_cpu_free(void)
{
    const struct quipu_set_options options = {
        .size = sizeof options, .target = {.kind = QUIPU_TARGET_CPU, .id = sched_getcpu()}};
    struct quipu *context = boot_itanium2();
    struct quipu_set *set;

    REQUIRE(quipu_set_create(context, CYCLES, &options, &set, NULL) == 0);
    perfmon_model_machine()->failing_command = QP_PERFMON_START;
    perfmon_model_machine()->failure = EINVAL;
    CHECK_EQUAL(quipu_set_start(set, NULL), QUIPU_ESTATE);
    perfmon_model_machine()->failing_command = 0;
    CHECK_EQUAL(quipu_set_start(set, NULL), 0);
    shut_down(context);
}

static void each_errno_has_its_reason(void)
{
    static const struct {
        int command, failure;
        uint32_t grace;
        int code;
        const char *cause;
    } cases[] = {
        {QP_PERFMON_GET_FEATURES, ENOSYS, 0, QUIPU_EUNAVAILABLE, "no perfmon"},
        {QP_PERFMON_CREATE_CONTEXT, EINVAL, 0, QUIPU_EUNAVAILABLE, "refused a perfmon 2.0"},
        {QP_PERFMON_CREATE_CONTEXT, EMFILE, 1, QUIPU_ESYSTEM, "open files"},
        {QP_PERFMON_CREATE_CONTEXT, ENOMEM, 1, QUIPU_ENOMEM, "memory"},
        {QP_PERFMON_WRITE_PMCS, EINVAL, 1, QUIPU_EUNAVAILABLE, "refused a counter's setting"},
        {QP_PERFMON_WRITE_PMCS, E2BIG, 1, QUIPU_ELIMIT, "fewer registers"},
        {QP_PERFMON_WRITE_PMDS, EINVAL, 0, QUIPU_EUNAVAILABLE, "does not know a counter"},
        {QP_PERFMON_WRITE_PMDS, EFAULT, 0, QUIPU_ESYSTEM, "could not reach"},
        {QP_PERFMON_WRITE_PMDS, EBADF, 0, QUIPU_ESYSTEM, "closed"},
        {QP_PERFMON_LOAD_CONTEXT, EBUSY, 0, QUIPU_EBUSY, "context already"},
        {QP_PERFMON_LOAD_CONTEXT, EPERM, 0, QUIPU_EPERM, "may not"},
        {QP_PERFMON_LOAD_CONTEXT, ESRCH, 0, QUIPU_EUNAVAILABLE, "no such thread"},
        {QP_PERFMON_UNLOAD_CONTEXT, EBUSY, 0, QUIPU_EBUSY, "not stopped"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct quipu *context = boot_itanium2();
        const struct quipu_error *err;

        perfmon_model_machine()->failing_command = cases[i].command;
        perfmon_model_machine()->failure = cases[i].failure;
        perfmon_model_machine()->grace = cases[i].grace;
        err = refusal(context, CYCLES);
        CHECK_EQUAL(err->code, cases[i].code);
        CHECK_EQUAL(err->os_error, cases[i].failure);
        CHECK_CONTAINS(err->cause, cases[i].cause);
        shut_down(context);
    }
}

static void another_perfmon_is_refused(void)
{
    struct quipu *context = boot_itanium2();

    perfmon_model_machine()->version = 0x10005;
    CHECK_CONTAINS(refusal(context, CYCLES)->cause, "not version 2");
    shut_down(context);
}

static void only_the_refused_counter_is_lost(void)
{
    struct quipu *context = boot(PAL("high-only"), 4, 48);
    struct quipu_set *set;

    REQUIRE(quipu_set_create(context, CYCLES ",IA64_INST_RETIRED", NULL, &set, NULL) == 0);
    CHECK(!quipu_set_describe(set, 0)->problem);
    CHECK(quipu_set_describe(set, 1)->problem);
    shut_down(context);
}

static void a_cpu_that_the_kernel_does_not_know(void)
{
    struct quipu *context = boot(PAL("montecito"), 12, 47);
    struct quipu_value value;
    struct quipu_set *set;

    perfmon_model_machine()->unknown_to_kernel = 1;
    CHECK_CONTAINS(refusal(context, CYCLES ":k")->cause, "does not know");
    CHECK_EQUAL(
        refusal(context, "{cycles:u,cycles:plm=2,cycles:plm=4,cycles:plm=6,cycles:plm=10}")->code,
        QUIPU_EFULL);
    set = started(context, CYCLES);
    CHECK_BETWEEN(quipu_set_poll_interval(set), 1, 1000000000);
    for (int i = 0; i < 5; i++) {
        perfmon_model_work(USER, 3000000000, 0);
        quipu_set_poll(set);
    }
    quipu_set_stop(set, &value, NULL);
    CHECK_EQUAL(value.count, 15000000000);
    CHECK(value.quality & QUIPU_USER_ONLY);
    shut_down(context);
}

static void a_descriptor_that_was_reused_is_not_ours(void)
{
    struct quipu *context = boot_itanium2();
    const int stranger = open("/dev/null", O_RDONLY), number = dup(stranger);
    struct quipu_value value;
    struct quipu_set *set;

    close(number);
    set = started(context, CYCLES);
    CHECK_EQUAL(fcntl(number, F_GETFD), FD_CLOEXEC);
    perfmon_model_work(USER, 5, 0);
    REQUIRE(dup2(stranger, number) == number);
    quipu_set_read(set, &value);
    CHECK_EQUAL(value.quality, QUIPU_UNAVAILABLE | QUIPU_READ_FAILED);
    shut_down(context);
    CHECK_EQUAL(close(number), 0);
    close(stranger);
}

CU_TestInfo unit_tests[] = {
    TEST(levels_select_what_is_counted),
    TEST(user_level_reads_are_masked_and_need_no_call),
    TEST(events_that_do_not_fit_take_turns),
    TEST(more_registers_than_one_call_takes),
    TEST(a_thread_has_its_own_counts_and_one_context),
    TEST(another_thread_must_be_stopped),
    TEST(every_cpu_is_counted_system_wide),
    TEST(a_failed_start_leaves_the_cpu_free),
    TEST(each_errno_has_its_reason),
    TEST(another_perfmon_is_refused),
    TEST(only_the_refused_counter_is_lost),
    TEST(a_cpu_that_the_kernel_does_not_know),
    TEST(a_descriptor_that_was_reused_is_not_ours),
    CU_TEST_INFO_NULL,
};

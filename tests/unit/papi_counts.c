/* Known answers through PAPI's API. None needs a PMU. */
#include "framework/papi/include/papi_removed.h"
#include "tests/unit/papi_sets.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void page_faults_are_exact(void)
{
    int set;

    FRESH_LIBRARY();
    set = warmed(set_of(FAULTS, NULL));
    CHECK_FAULTS(count_faults(set, 1), 1);
    CHECK_FAULTS(count_faults(set, 5000), 5000);
}

/* It has to be the first test. */
static void the_first_empty_interval_has_no_faults(void)
{
    long long faults = -1;
    int set;

    FRESH_LIBRARY();
    set = set_of(FAULTS, NULL);
    PAPI_start(set);
    PAPI_stop(set, &faults);
    CHECK_FAULTS(faults, 0);
}

static void clocks_and_faults_count_together_in_either_order(void)
{
    FRESH_LIBRARY();
    for (int at = 0; at < 2; at++) {
        const int set = warmed(at ? set_of(CLOCK, FAULTS, NULL) : set_of(FAULTS, CLOCK, NULL));

        for (int run = 0; run < 50; run++) {
            long long values[2];

            count_faults(set, 100);
            OK(PAPI_read(set, values));
            CHECK_FAULTS(values[at], 100);
            CHECK(values[!at] > 0);
        }
    }
}

static void context_switches_count_in_the_default_domain(void)
{
    struct rusage before, after;
    long long switches = 0;
    int set;

    FRESH_LIBRARY();
    set = set_of("perf::CONTEXT-SWITCHES", NULL);
    getrusage(RUSAGE_THREAD, &before);
    OK(PAPI_start(set));
    sleep_often(20);
    OK(PAPI_stop(set, &switches));
    getrusage(RUSAGE_THREAD, &after);
    CHECK_BETWEEN(switches, 20,
                  after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
}

static void read_accum_reset_and_stop_mean_what_they_do_in_papi(void)
{
    static const long long wanted[] = {100, 300, 1350, 10, 7, 12, 12, 12, 0};
    long long got[] = {0, 0, 1000, 0, 0, 0, 0, 0, 0};
    int set;

    FRESH_LIBRARY();
    set = warmed(set_of(FAULTS, NULL));
    PAPI_start(set);
    take_faults(100);
    PAPI_read(set, &got[0]);
    take_faults(200);
    PAPI_read(set, &got[1]);
    take_faults(50);
    PAPI_accum(set, &got[2]);
    take_faults(10);
    PAPI_read(set, &got[3]);
    PAPI_reset(set);
    take_faults(7);
    PAPI_read(set, &got[4]);
    take_faults(5);
    PAPI_stop(set, &got[5]);
    take_faults(99);
    PAPI_read(set, &got[6]);
    PAPI_accum(set, &got[7]);
    PAPI_read(set, &got[8]);
    for (size_t i = 0; i < sizeof got / sizeof *got; i++)
        CHECK_FAULTS(got[i], wanted[i]);
}

/* The thread's own clock leaves out time that a hypervisor stole, so it is a lower bound. */
static void accum_loses_nothing_in_a_tight_loop(void)
{
    long long sum = 0, rest = 0, cpu, real;
    int set;

    FRESH_LIBRARY();
    set = warmed(set_of(CLOCK, NULL));
    real = PAPI_get_real_nsec();
    OK(PAPI_start(set));
    cpu = PAPI_get_virt_nsec();
    for (int i = 0; i < 200000; i++)
        PAPI_accum(set, &sum);
    cpu = PAPI_get_virt_nsec() - cpu;
    OK(PAPI_stop(set, &rest));
    CHECK_BETWEEN(sum + rest, 0.9L * cpu, 1.01L * (PAPI_get_real_nsec() - real));
}

static void write_sets_the_count(void)
{
    long long value = 5000;
    int set;

    FRESH_LIBRARY();
    set = warmed(set_of(FAULTS, NULL));
    PAPI_start(set);
    take_faults(30);
    PAPI_write(set, &value);
    take_faults(40);
    PAPI_stop(set, &value);
    CHECK_FAULTS(value, 5040);
    CHECK_FAULTS(count_faults(set, 3), 3);
}

static void *count_own_faults(void *arg)
{
    long long *faults = arg;

    *faults = count_faults(warmed(set_of(FAULTS, NULL)), (size_t)*faults);
    return NULL;
}

static void threads_that_never_registered_count_their_own(void)
{
    pthread_t threads[8];
    long long faults[8];

    FRESH_LIBRARY();
    for (int i = 0; i < 8; i++) {
        faults[i] = 200 * (i + 1);
        REQUIRE(pthread_create(&threads[i], NULL, count_own_faults, &faults[i]) == 0);
    }
    for (int i = 0; i < 8; i++) {
        pthread_join(threads[i], NULL);
        CHECK_FAULTS(faults[i], 200 * (i + 1));
    }
}

static void *count_with_given_set(void *arg)
{
    long long *set_then_faults = arg;

    *set_then_faults = count_faults(warmed((int)*set_then_faults), 300);
    return NULL;
}

static void a_set_counts_the_thread_that_starts_it(void)
{
    pthread_t thread;
    long long shared;
    int set;

    FRESH_LIBRARY();
    shared = set = warmed(set_of(FAULTS, NULL));
    REQUIRE(pthread_create(&thread, NULL, count_with_given_set, &shared) == 0);
    pthread_join(thread, NULL);
    CHECK_FAULTS(shared, 300);
    CHECK_FAULTS(count_faults(set, 70), 70);
}

static void inherit_adds_later_threads(void)
{
    long long own = 2000, total = 0;
    pthread_t thread;
    int set;

    FRESH_LIBRARY();
    set = set_of(FAULTS, NULL);
    OK(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    OK(PAPI_start(set));
    REQUIRE(pthread_create(&thread, NULL, count_own_faults, &own) == 0);
    pthread_join(thread, NULL);
    OK(PAPI_stop(set, &total));
    CHECK_BETWEEN(total, 2000, 2500);
}

static void take_faults_on(int cpu, size_t count)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)cpu, &one);
    CHECK_EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    take_faults(count);
}

static void a_set_on_a_cpu_counts_the_thread_while_it_is_there(void)
{
    PAPI_option_t option;
    cpu_set_t allowed;
    char name[PAPI_MAX_STR_LEN];
    int cpus[2], sets[2], found = 0;
    long long faults[2];

    FRESH_LIBRARY();
    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (size_t cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = (int)cpu;
    if (found < 2)
        SKIP("it takes two CPUs");
    option.cpu.eventset = sets[0] = set_of(FAULTS, NULL);
    option.cpu.cpu_num = 1 << 20;
    CHECK_EQUAL(PAPI_set_opt(PAPI_CPU_ATTACH, &option), PAPI_EINVAL);
    option.cpu.cpu_num = (unsigned)cpus[0];
    OK(PAPI_set_opt(PAPI_CPU_ATTACH, &option));
    CHECK(PAPI_add_named_event(sets[0], "os:::voluntary-switches") < 0);
    snprintf(name, sizeof name, FAULTS ":cpu=%d", cpus[1]);
    sets[1] = set_of(name, NULL);
    CHECK_EQUAL(PAPI_attach(sets[1], (unsigned long)getpid()), PAPI_EINVAL);

    for (int i = 0; i < 4; i++) { /* the first two warm the code */
        OK(PAPI_start(sets[i % 2]));
        take_faults_on(cpus[0], 300);
        take_faults_on(cpus[1], 700);
        OK(PAPI_stop(sets[i % 2], &faults[i % 2]));
    }
    CHECK_FAULTS(faults[0], 300);
    CHECK_FAULTS(faults[1], 700);
    CHECK_EQUAL(count_faults(sets[0], 100), 0);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

static void attach_counts_the_other_process_and_detach_ends_that(void)
{
    int go[2], done[2], set;
    long long faults = 0;
    char byte = 0;
    pid_t child;

    FRESH_LIBRARY();
    REQUIRE(pipe(go) == 0 && pipe(done) == 0 && (child = fork()) >= 0);
    if (child == 0) {
        close(go[1]);
        while (read(go[0], &byte, 1) == 1 && (take_faults(1000), write(done[1], &byte, 1) == 1))
            continue;
        _exit(0);
    }
    set = set_of(NULL);
    OK(PAPI_attach(set, (unsigned long)child));
    OK(PAPI_add_named_event(set, FAULTS));
    for (int pass = 0; pass < 3; pass++) {
        OK(PAPI_start(set));
        CHECK(write(go[1], &byte, 1) == 1 && read(done[0], &byte, 1) == 1);
        take_faults(300);
        OK(PAPI_stop(set, &faults));
    }
    CHECK_FAULTS(faults, 1000);
    OK(PAPI_detach(set));
    CHECK_FAULTS(count_faults(warmed(set), 300), 300);
    for (int i = 0; i < 2; i++) {
        close(go[i]);
        close(done[i]);
    }
    waitpid(child, NULL, 0);
}

static bool child_counts_afresh(int inherited, bool shut_down)
{
    long long faults;

    if (PAPI_read(inherited, &faults) != PAPI_ECLOST || faults != -1)
        return false;
    if (shut_down)
        PAPI_shutdown();
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return false;
    faults = count_faults(warmed(set_of(FAULTS, NULL)), 500);
    return faults >= 500 && faults <= (SANITIZED ? 564 : 500);
}

static void a_child_counts_for_itself_and_leaves_the_parent_counting(void)
{
    int set;

    FRESH_LIBRARY();
    set = warmed(set_of(FAULTS, NULL));
    OK(PAPI_start(set));
    for (int shut_down = 0; shut_down < 2; shut_down++) {
        long long before = 0, after = 0;
        const pid_t child = fork();
        int status = -1;

        if (child == 0)
            _exit(!child_counts_afresh(set, shut_down));
        waitpid(child, &status, 0);
        CHECK_EQUAL(status, 0);
        for (int pass = 0; pass < 2; pass++) {
            PAPI_read(set, &before);
            take_faults(400);
            PAPI_read(set, &after);
        }
        CHECK_FAULTS(after - before, 400);
    }
}

static void multiplexing_needs_no_pmu(void)
{
    int set;

    FRESH_LIBRARY();
    OK(PAPI_multiplex_init());
    set = set_of(NULL);
    OK(PAPI_set_multiplex(set));
    OK(PAPI_add_named_event(set, FAULTS));
    OK(PAPI_add_named_event(set, CLOCK));
    CHECK_FAULTS(count_faults(warmed(set), 2000), 2000);
}

static void a_set_holds_many_events_of_several_components(void)
{
    long long values[10];
    int set;

    FRESH_LIBRARY();
    set = warmed(set_of(FAULTS, MINOR_FAULTS, "perf::MAJOR-FAULTS", CLOCK, "perf::CPU-CLOCK",
                        "perf::CONTEXT-SWITCHES", "perf::FAULTS", "perf::PAGE-FAULTS:u=1:k=0:h=0",
                        "os:::duration_time", "os:::minor-faults", NULL));
    CHECK_FAULTS(count_faults(set, 1000), 1000);
    OK(PAPI_read(set, values));
    CHECK_FAULTS(values[7], 1000);
    CHECK(values[8] > 0);
    CHECK_FAULTS(values[9], 1000);
    OK(PAPI_remove_named_event(set, FAULTS));
    CHECK_FAULTS(count_faults(warmed(set), 77), 77);
}

static volatile int overflows;
static volatile long long vectors;

static void on_overflow(int set, void *address, long long vector, void *context)
{
    long long values[2];

    overflows += address && context && PAPI_read(set, values) == PAPI_OK;
    vectors |= vector;
}

static void overflow_calls_once_a_threshold(void)
{
    int set, indexes[2] = {-1, -1}, count = 2;
    long long values[2];

    FRESH_LIBRARY();
    set = set_of(CLOCK, FAULTS, NULL);
    OK(PAPI_overflow(set, code_of(FAULTS), 100, 0, on_overflow));
    count_faults(set, 1000);
    overflows = 0;
    count_faults(set, 5000);
    OK(PAPI_read(set, values));
    CHECK_FAULTS(values[1], 5000);
    CHECK_EQUAL(overflows, 50);
    OK(PAPI_get_overflow_event_index(set, vectors, indexes, &count));
    CHECK_EQUAL(count, 1);
    CHECK_EQUAL(indexes[0], 1);

    OK(PAPI_overflow(set, code_of(FAULTS), 0, 0, NULL));
    count_faults(set, 1000);
    CHECK_EQUAL(overflows, 50);
}

/* A bucket is 4,096 bytes of code here, and the faulting store is near the function's start. */
static void profil_puts_each_sample_at_its_address(void)
{
    const volatile uintptr_t workload = (uintptr_t)pages_touch;
    char *const start = (char *)(workload - 3 * 4096);
    uint32_t buckets[8] = {0};
    uint16_t elsewhere[4] = {0}, rest = UINT16_MAX - 5;
    PAPI_sprofil_t regions[] = {{elsewhere, sizeof elsewhere, start, 32}, {&rest, 2, NULL, 2}};
    int set;

    FRESH_LIBRARY();
    set = warmed(set_of(FAULTS, NULL));
    OK(PAPI_profil(buckets, sizeof buckets, start, 32, set, code_of(FAULTS), 100,
                   PAPI_PROFIL_BUCKET_32));
    count_faults(set, 3050);
    CHECK_BETWEEN(buckets[3], SANITIZED ? 25 : 30, 31);
    CHECK_EQUAL(buckets[2] + buckets[4], 0);

    regions[0].pr_size = 3 * sizeof *elsewhere;
    OK(PAPI_sprofil(regions, 2, set, code_of(FAULTS), 100, PAPI_PROFIL_POSIX));
    count_faults(set, 3050);
    CHECK_EQUAL(elsewhere[3], 0);
    CHECK_EQUAL(rest, UINT16_MAX);
}

static void a_preset_is_listed_only_if_it_can_be_added_and_is_no_clock(void)
{
    int code = PAPI_PRESET_MASK, presets = 0;

    FRESH_LIBRARY();
    for (int rc = PAPI_enum_event(&code, PAPI_ENUM_FIRST); rc == PAPI_OK;
         rc = PAPI_enum_event(&code, PAPI_ENUM_EVENTS), presets++) {
        PAPI_event_info_t info;

        OK(PAPI_get_event_info(code, &info));
        CHECK(info.long_descr[0]);
        CHECK_EQUAL(info.count > 0, PAPI_add_event(set_of(NULL), code) == PAPI_OK);
        CHECK_EQUAL(info.count > 0, PAPI_query_event(code) == PAPI_OK);
        CHECK(!strcasestr(info.name[0], "-clock"));
    }
    CHECK_EQUAL(presets, 108);
}

static void user_events_do_their_arithmetic(void)
{
    long long values[5];
    PAPI_event_info_t info;
    int set;

    FRESH_LIBRARY();
    OK(define_events("CPU,no_such_pmu\nEVENT,ABSENT,NOT_DERIVED," FAULTS "\n"
                     "CPU no_such_pmu\nCPU perf\n"
                     "EVENT,BOTH,DERIVED_ADD," FAULTS "," MINOR_FAULTS ",LDESC,'Two, added'\n"
                     "EVENT,NONE,DERIVED_SUB," FAULTS "," MINOR_FAULTS "\n"
                     "EVENT,BYTES,DERIVED_INFIX,(N0+N1)*4096/3,BOTH," FAULTS "\n"
                     "EVENT,HALF,DERIVED_POSTFIX,N0|0.5|*|," FAULTS "\n"
                     "EVENT,RATIO,DERIVED_INFIX,N0/N1," FAULTS ",NONE\n"));
    CHECK_EQUAL(PAPI_query_named_event("ABSENT"), PAPI_ENOEVNT);
    set = warmed(set_of("BOTH", "NONE", "BYTES", "HALF", FAULTS, NULL));
    count_faults(set, 600);
    OK(PAPI_read(set, values));
    CHECK_FAULTS(values[4], 600);
    CHECK_EQUAL(values[0], 2 * values[4]);
    CHECK_EQUAL(values[1], 0);
    CHECK_EQUAL(values[2], 4096 * values[4]);
    CHECK(values[3] == values[4] / 2);
    CHECK_EQUAL(count_faults(set_of("RATIO", NULL), 10), -1);

    OK(PAPI_get_event_info(code_of("BYTES"), &info));
    CHECK_TEXT(info.postfix, "N0|N1|+|N0|+|4096|*|3|/|");
    OK(PAPI_get_event_info(code_of("BOTH"), &info));
    CHECK_TEXT(info.derived, "DERIVED_ADD");
    CHECK_TEXT(info.long_descr, "Two, added");
}

static void presets_from_faults(void)
{
    OK(define_events("PRESET,PAPI_TOT_CYC,NOT_DERIVED," FAULTS "\n"
                     "PRESET,PAPI_TOT_INS,DERIVED_INFIX,N0*3," MINOR_FAULTS "\n"
                     "PRESET,PAPI_REF_CYC,DERIVED_INFIX,N0*2," FAULTS "\n"
                     "PRESET,PAPI_FP_OPS,NOT_DERIVED," FAULTS "\n"
                     "PRESET,PAPI_FP_INS,NOT_DERIVED," FAULTS "\n"));
}

static void rates_cover_the_time_since_the_last_call(void)
{
    long long count = -1, core = 0, reference = 0;
    float real = -1, cpu = -1, rate = -1;

    FRESH_LIBRARY();
    presets_from_faults();
    OK(PAPI_ipc(&real, &cpu, &count, &rate));
    CHECK(count == 0 && real == 0 && cpu == 0 && rate == 0);
    for (int pass = 0; pass < 3; pass++) {
        take_faults(500);
        PAPI_ipc(&real, &cpu, &count, &rate);
    }
    CHECK_BETWEEN(count, 1500, SANITIZED ? 1700 : 1500);
    CHECK_BETWEEN(rate, 2.99, 3.01);

    for (int pass = 0; pass < 3; pass++) {
        take_faults(500);
        PAPI_epc(0, &real, &cpu, &reference, &core, &count, &rate);
    }
    CHECK_FAULTS(core, 500);
    CHECK_EQUAL(reference, 2 * core);

    for (int pass = 0; pass < 3; pass++) {
        take_faults(500);
        PAPI_flops_rate(PAPI_FP_OPS, &real, &cpu, &count, &rate);
    }
    CHECK_FAULTS(count, 500);
    CHECK_BETWEEN(rate * cpu * 1e6F / (float)count, 0.99, 1.01);
    OK(PAPI_rate_stop());
    CHECK_EQUAL(PAPI_rate_stop(), PAPI_ENOEVNT);
}

static void the_calls_that_papi_6_removed_work(void)
{
    long long read = -1, sum = 1000, last = -1;
    float real, cpu, rate;
    int code;

    FRESH_LIBRARY();
    presets_from_faults();
    code = code_of(FAULTS);
    CHECK_EQUAL(PAPI_num_counters(), PAPI_num_hwctrs());
    OK(PAPI_start_counters(&code, 1));
    CHECK_EQUAL(PAPI_start_counters(&code, 1), PAPI_EINVAL);
    PAPI_read_counters(&read, 1);
    take_faults(100);
    PAPI_read_counters(&read, 1);
    take_faults(20);
    PAPI_accum_counters(&sum, 1);
    take_faults(3);
    OK(PAPI_stop_counters(&last, 1));
    CHECK_FAULTS(read, 100);
    CHECK_FAULTS(sum, 1020);
    CHECK_FAULTS(last, 3);
    CHECK_EQUAL(PAPI_stop_counters(&last, 1), PAPI_ENOTRUN);

    for (int pass = 0; pass < 3; pass++) {
        take_faults(500);
        PAPI_flips(&real, &cpu, &sum, &rate);
    }
    CHECK_BETWEEN(sum, 1000, 1100);
    OK(PAPI_stop_counters(NULL, 0));
}

CU_TestInfo unit_tests[] = {
    TEST(the_first_empty_interval_has_no_faults),
    TEST(page_faults_are_exact),
    TEST(clocks_and_faults_count_together_in_either_order),
    TEST(context_switches_count_in_the_default_domain),
    TEST(read_accum_reset_and_stop_mean_what_they_do_in_papi),
    TEST(accum_loses_nothing_in_a_tight_loop),
    TEST(write_sets_the_count),
    TEST(threads_that_never_registered_count_their_own),
    TEST(a_set_counts_the_thread_that_starts_it),
    TEST(inherit_adds_later_threads),
    TEST(attach_counts_the_other_process_and_detach_ends_that),
    TEST(a_set_on_a_cpu_counts_the_thread_while_it_is_there),
    TEST(a_child_counts_for_itself_and_leaves_the_parent_counting),
    TEST(multiplexing_needs_no_pmu),
    TEST(a_set_holds_many_events_of_several_components),
    TEST(overflow_calls_once_a_threshold),
    TEST(profil_puts_each_sample_at_its_address),
    TEST(a_preset_is_listed_only_if_it_can_be_added_and_is_no_clock),
    TEST(user_events_do_their_arithmetic),
    TEST(rates_cover_the_time_since_the_last_call),
    TEST(the_calls_that_papi_6_removed_work),
    CU_TEST_INFO_NULL,
};

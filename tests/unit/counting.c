/* Known answers for a thread that counts itself, whichever component serves it. */
#include "tests/unit/live_sets.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define THREADS 8

struct toucher {
    pthread_t thread;
    size_t pages;
    pthread_barrier_t *together;
    struct quipu_value values[VALUES_MAX];
};

static void *count_own_faults(void *arg)
{
    struct toucher *toucher = arg;
    struct quipu_set *set = make_set("page-faults,task-clock,context-switches", SELF);
    struct pages pages = pages_map(toucher->pages);

    pages_touch(&pages, 0);
    pthread_barrier_wait(toucher->together);
    quipu_set_start(set, NULL);
    pages_touch(&pages, toucher->pages);
    quipu_set_stop(set, toucher->values, NULL);
    pthread_barrier_wait(toucher->together);
    quipu_set_destroy(set);
    pages_unmap(&pages);
    return NULL;
}

static void each_thread_counts_exactly_its_own_fresh_pages(void)
{
    struct toucher touchers[THREADS];
    pthread_barrier_t together;

    pthread_barrier_init(&together, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        touchers[i] = (struct toucher){.pages = i % 2 ? 1000 : 100, .together = &together};
        REQUIRE(pthread_create(&touchers[i].thread, NULL, count_own_faults, &touchers[i]) == 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(touchers[i].thread, NULL);
        CHECK_FAULTS(touchers[i].values[0].count, touchers[i].pages);
        CHECK_EQUAL(touchers[i].values[0].quality & ~(uint32_t)QUIPU_USER_ONLY, QUIPU_EXACT);
    }
    pthread_barrier_destroy(&together);
}

/* The later ones are really turned off in between. */
static void many_sets_count_only_while_they_run(void)
{
    enum { SETS = 20, ROUNDS = 3, PAGES = 10 };
    struct pages pages = pages_map((size_t)2 * SETS * ROUNDS * PAGES);
    struct quipu_value values[VALUES_MAX] = {{0}};
    struct quipu_set *sets[SETS];

    pages_touch(&pages, 0);
    for (size_t i = 0; i < SETS; i++)
        sets[i] = make_set("page-faults,task-clock", SELF);
    for (size_t turn = 0; turn < (size_t)SETS * ROUNDS; turn++) {
        quipu_set_start(sets[turn % SETS], NULL);
        for (size_t i = 0; i < PAGES; i++) {
            pages_touch(&pages, 1);
            quipu_set_read(sets[turn % SETS], values);
        }
        quipu_set_stop(sets[turn % SETS], values, NULL);
        CHECK_FAULTS(values[0].count, PAGES);
        CHECK_EQUAL(values[1].quality, QUIPU_EXACT);
        pages_touch(&pages, PAGES);
    }
    for (size_t i = 0; i < SETS; i++)
        quipu_set_destroy(sets[i]);
    pages_unmap(&pages);
}

/* Runs of reads arm the ring, and runs of faults exhaust it. */
static void check_mix_of_faults_and_reads(const char *events)
{
    struct quipu_set *set = make_set(events, SELF);
    struct pages pages = pages_map(6000);
    struct quipu_value values[VALUES_MAX] = {{0}};
    uint64_t worst = 0;

    pages_touch(&pages, random_below(1));
    quipu_set_start(set, NULL);
    while (pages.touched < pages.count - 100) {
        pages_touch(&pages, random_below(random_below(16) ? 3 : 100));
        for (uint64_t reads = random_below(24); reads > 0; reads--) {
            quipu_set_read(set, values);
            if (values[0].count - pages.touched > worst)
                worst = values[0].count - pages.touched;
        }
    }
    CHECK_FAULTS(worst, 0);
    quipu_set_destroy(set);
    pages_unmap(&pages);
}

static void faults_are_exact_however_they_mix_with_reads(void)
{
    check_mix_of_faults_and_reads("page-faults");
    check_mix_of_faults_and_reads("page-faults,task-clock,cs");
    check_mix_of_faults_and_reads("minor-faults,major-faults,page-faults");
    check_mix_of_faults_and_reads("page-faults:u,page-faults");
}

static uint64_t switches_so_far(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
}

static void each_sleep_is_a_context_switch_in_any_domain(void)
{
    const uint64_t before = switches_so_far();
    struct quipu_set *set = start_set("context-switches,cs:u,perf::CS:u=1:k=1,task-clock", SELF);
    struct quipu_value values[VALUES_MAX];

    for (int i = 0; i < 100; i++) {
        sleep_often(1);
        quipu_set_read(set, values);
    }
    for (size_t i = 0; i < 3; i++) {
        CHECK_BETWEEN(values[i].count, 100, switches_so_far() - before);
        CHECK_EQUAL(values[i].quality, QUIPU_EXACT);
    }
    quipu_set_destroy(set);
}

static void migrations_are_counted(void)
{
    struct quipu_set *set;
    cpu_set_t allowed, others;

    REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    if (CPU_COUNT(&allowed) < 2 || !can_count("cpu-migrations"))
        SKIP("there is one CPU, or the kernel does not show migrations");
    set = start_set("cpu-migrations", SELF);
    for (int i = 0; i < 10; i++) {
        others = allowed;
        CPU_CLR((size_t)sched_getcpu(), &others);
        sched_setaffinity(0, sizeof others, &others);
        read_first(set);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    CHECK_BETWEEN(read_first(set).count, 10, 19);
    quipu_set_destroy(set);
}

static void task_clock_leaves_out_sleep(void)
{
    struct quipu_set *set = start_set("task-clock,duration_time", SELF);
    struct quipu_value values[VALUES_MAX];

    burn_cpu(10 * MS);
    for (int i = 0; i < 100; i++)
        quipu_set_read(set, values);
    usleep(30000);
    quipu_set_read(set, values);
    CHECK_BETWEEN(values[0].count, 9 * MS, values[1].count - 25 * MS);
    quipu_set_destroy(set);
}

/* A set that names the thread by its id is always read by system call. */
static void carried_time_never_goes_back_or_ahead_of_the_kernel(void)
{
    const struct quipu_target by_id = {.kind = QUIPU_TARGET_THREAD, .id = (int32_t)gettid()};
    struct quipu_set *kernel, *carried;
    uint64_t last = 0, faults = 0;

    NEED_PERF_EVENTS();
    kernel = start_set("task-clock", by_id);
    carried = start_set("task-clock", SELF);
    for (int i = 0; i < 200000; i++) {
        const uint64_t time = read_first(carried).count;

        faults += time < last || (i % 64 == 0 && time > read_first(kernel).count + time / 1000);
        last = time;
        if (i % 4096 == 0)
            sleep_often(1);
    }
    CHECK_EQUAL(faults, 0);
    CHECK(last > 0);
    quipu_set_destroy(carried);
    quipu_set_destroy(kernel);
}

static uint64_t read_calls_so_far(void)
{
    FILE *io = fopen("/proc/thread-self/io", "re");
    uint64_t calls = UINT64_MAX;
    char line[64];

    while (io && fgets(line, sizeof line, io))
        if (strncmp(line, "syscr:", 6) == 0)
            calls = strtoull(line + 6, NULL, 10);
    if (io)
        fclose(io);
    return calls;
}

static void frequent_reads_take_no_system_call(void)
{
    struct quipu_set *set;
    uint64_t calls = read_calls_so_far();

    NEED_PERF_EVENTS();
    if (calls == UINT64_MAX)
        SKIP("the kernel does not count system calls");
    set = start_set("task-clock,page-faults,context-switches", SELF);
    calls = read_calls_so_far();
    for (int i = 0; i < 100000; i++)
        read_first(set);
    CHECK_BETWEEN(read_calls_so_far() - calls, 0, 2000);
    quipu_set_destroy(set);
}

static volatile long watched[8];

static void a_breakpoint_counts_each_write(void)
{
    struct quipu_set *set;
    char name[64];

    snprintf(name, sizeof name, "mem:%p/%zu:w:u", (void *)watched, sizeof *watched);
    if (!can_count(name))
        SKIP("breakpoints cannot be set here");
    set = start_set(name, SELF);
    for (long i = 0; i < 1000; i++)
        watched[0] = watched[1] = i;
    CHECK_EQUAL(read_first(set).count, 1000);
    quipu_set_destroy(set);
}

static void breakpoints_past_the_last_register_are_unavailable(void)
{
    struct quipu_value values[VALUES_MAX];
    char names[512] = "";
    struct quipu_set *set;

    for (size_t i = 0; i < 8; i++)
        snprintf(names + strlen(names), 64, "mem:%p/4:w,", (void *)&watched[i]);
    set = start_set(names, SELF);
    for (size_t i = 0; i < 8; i++)
        watched[i] = 1;
    quipu_set_read(set, values);
    for (size_t i = 0; i < 8; i++)
        CHECK(quipu_set_describe(set, i)->problem ? values[i].quality & QUIPU_UNAVAILABLE
                                                  : values[i].count == 1);
    quipu_set_destroy(set);
}

static void kernel_faults_are_counted_or_their_absence_is_flagged(void)
{
    struct quipu_set *set = make_set("page-faults", SELF);
    struct pages pages = pages_map(200);
    struct quipu_value value;

    quipu_set_start(set, NULL);
    for (size_t i = 0; i < pages.count; i++)
        syscall(SYS_getcwd, pages.start + i * pages.page_size, pages.page_size);
    value = read_first(set);
    if (value.quality == QUIPU_USER_ONLY)
        CHECK_BETWEEN(value.count, 0, 100);
    else
        CHECK_BETWEEN(value.count, 200, 300);
    quipu_set_destroy(set);
    pages_unmap(&pages);
}

static void count_call(const struct quipu_overflow *overflow, void *calls)
{
    ((volatile uint64_t *)calls)[overflow->index]++;
}

static void overflow_calls_once_for_each_period(void)
{
    struct quipu_value values[VALUES_MAX];
    uint64_t calls[2] = {0, 0};
    struct quipu_set *set;
    struct pages pages;

    NEED_PERF_EVENTS();
    set = make_set("page-faults,task-clock", SELF);
    pages = pages_map(1050);
    REQUIRE(quipu_set_on_overflow(set, 0, 100, count_call, calls, NULL) == 0);
    REQUIRE(quipu_set_on_overflow(set, 1, MS, count_call, calls, NULL) == 0);
    quipu_set_start(set, NULL);
    burn_cpu(20 * MS);
    pages_touch(&pages, 1010);
    quipu_set_stop(set, values, NULL);
    CHECK_EQUAL(calls[0], 10);
    CHECK_BETWEEN(calls[1] * MS, 19 * MS, values[1].count + MS);
    quipu_set_destroy(set);
    pages_unmap(&pages);
}

static struct quipu_set *interrupted_set;
static volatile uint64_t seen_outside, handler_reads, handler_faults;

static void read_in_handler(int signal)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler): reading is what is promised to be safe. */
    const struct quipu_value value = read_first(interrupted_set);

    (void)signal;
    handler_faults += value.count < seen_outside || value.quality != QUIPU_EXACT;
    handler_reads++;
}

static void interrupt_often(void (*handler)(int))
{
    const suseconds_t period = handler == SIG_IGN ? 0 : 200;
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, period}, {0, period}}, NULL);
}

static void check_interrupted_reads(const char *events, struct quipu_target target)
{
    struct quipu_value values[VALUES_MAX];
    struct pages pages = pages_map(4000);
    uint64_t faults = 0;

    seen_outside = handler_reads = handler_faults = 0;
    interrupted_set = start_set(events, target);
    interrupt_often(read_in_handler);
    while (handler_reads < 500) {
        if (pages.touched < pages.count && random_below(64) == 0)
            pages_touch(&pages, 1);
        quipu_set_read(interrupted_set, values);
        faults += values[0].count < seen_outside || values[1].count < pages.touched ||
                  values[1].count > pages.touched + 100;
        seen_outside = values[0].count;
    }
    interrupt_often(SIG_IGN);
    CHECK_EQUAL(faults + handler_faults, 0);
    quipu_set_destroy(interrupted_set);
    pages_unmap(&pages);
}

static void a_signal_handler_may_interrupt_a_read_with_another(void)
{
    check_interrupted_reads("task-clock,page-faults,cs,duration_time", SELF);
    check_interrupted_reads("task-clock,page-faults",
                            (struct quipu_target){.kind = QUIPU_TARGET_THREAD, .id = gettid()});
    check_interrupted_reads("os:::task-clock,os:::page-faults", SELF);
}

/* One at a time, so that slow reads cannot keep the thread in its handler for ever. */
static void read_and_ask_again(int signal)
{
    read_in_handler(signal);
    ualarm(50, 0);
}

static void reads_of_proc_in_a_handler_are_not_counted_as_the_programs(void)
{
    uint64_t bytes = 0;

    if (SANITIZED || !can_count("read-bytes"))
        SKIP("the kernel does not count I/O, or a sanitizer adds its own");
    seen_outside = handler_reads = handler_faults = 0;
    interrupted_set = start_set("read-bytes,resident-memory", SELF);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = read_and_ask_again}, NULL);
    ualarm(50, 0);
    while (handler_reads < 500)
        bytes |= read_first(interrupted_set).count;
    interrupt_often(SIG_IGN);
    CHECK_EQUAL(bytes + handler_faults, 0);
    quipu_set_destroy(interrupted_set);
}

static void the_time_stamp_counter_counts_through_sysfs(void)
{
    struct quipu_set *set;

    if (!can_count("msr/tsc/"))
        SKIP("msr/tsc/ cannot be counted here");
    set = start_set("MSR/Tsc/", SELF);
    burn_cpu(5 * MS);
    CHECK_BETWEEN(read_first(set).count, 2 * MS, 10000 * MS);
    quipu_set_destroy(set);
}

CU_TestInfo unit_tests[] = {
    TEST(each_thread_counts_exactly_its_own_fresh_pages),
    TEST(many_sets_count_only_while_they_run),
    TEST(faults_are_exact_however_they_mix_with_reads),
    TEST(each_sleep_is_a_context_switch_in_any_domain),
    TEST(migrations_are_counted),
    TEST(task_clock_leaves_out_sleep),
    TEST(carried_time_never_goes_back_or_ahead_of_the_kernel),
    TEST(frequent_reads_take_no_system_call),
    TEST(a_breakpoint_counts_each_write),
    TEST(breakpoints_past_the_last_register_are_unavailable),
    TEST(kernel_faults_are_counted_or_their_absence_is_flagged),
    TEST(overflow_calls_once_for_each_period),
    TEST(a_signal_handler_may_interrupt_a_read_with_another),
    TEST(reads_of_proc_in_a_handler_are_not_counted_as_the_programs),
    TEST(the_time_stamp_counter_counts_through_sysfs),
    CU_TEST_INFO_NULL,
};

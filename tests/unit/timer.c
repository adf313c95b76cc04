/* quipu_bench on this machine. x86_direct.c has it on modelled hardware counters. */
#include "tests/unit/harness.h"

#include <quipu.h>

#include <math.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static struct quipu_bench_result *result;
static struct quipu_error err;

static void fault_twice(void *arg, uint64_t iterations)
{
    const size_t size = (size_t)sysconf(_SC_PAGESIZE);

    for (uint64_t i = 0; i < 2 * iterations; i++) {
        madvise(arg, size, MADV_DONTNEED);
        *(volatile char *)arg = 1;
    }
}

static uint64_t now_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

static void wait_a_microsecond(void *arg, uint64_t iterations)
{
    const uint64_t end = now_ns() + 1000 * iterations;

    ++*(uint64_t *)arg;
    while (now_ns() < end)
        ;
}

static void counts_are_for_one_iteration(void)
{
    const struct quipu_bench_options options = {.size = sizeof options,
                                                .events = "page-faults, peak-memory,",
                                                .iterations = 4,
                                                .samples = 10,
                                                .warm_up_ms = 1};
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    REQUIRE(page != MAP_FAILED && quipu_bench(fault_twice, page, &options, &result, &err) == 0);
    CHECK_TEXT(result->figures[3]->name, "page-faults");
    CHECK_EQUAL(result->figures[3]->minimum, 2);
    CHECK_EQUAL(result->figures[3]->median, 2);
    CHECK(isnan(result->figures[4]->median));
    CHECK_CONTAINS(result->figures[4]->reason, "level");
    CHECK_CONTAINS(quipu_bench_text(result), "10 samples of 4 iterations");
    quipu_bench_free(result);
    munmap(page, 1);
}

/* Load can lengthen a sample but not shorten it, so only lower bounds are checked. */
static void time_and_ticks_are_never_called_cycles(void)
{
    uint64_t calls = 0;

    REQUIRE(quipu_bench(wait_a_microsecond, &calls, NULL, &result, &err) == 0);
    CHECK(result->samples == 101 && calls > result->samples);
    CHECK_BETWEEN(result->iterations, 1, 128);
    CHECK_TEXT(result->time->unit, "ns");
    CHECK_BETWEEN(result->time->minimum, 900, result->time->median);
    CHECK_TEXT(result->ticks->name, "tsc-ticks");
    CHECK_EQUAL(isnan(result->tsc_hz) != 0, isnan(result->ticks->median) != 0);
    if (!isnan(result->tsc_hz))
        CHECK(result->ticks->minimum > 0.5e-6 * result->tsc_hz);
    if (result->cycles->quality & QUIPU_UNAVAILABLE) {
        CHECK(isnan(result->cycles->median) && isnan(result->core_hz) && *result->cycles->reason);
        CHECK_CONTAINS(quipu_bench_text(result), "core frequency not measured");
    } else {
        CHECK(result->cycles->minimum > 0 && result->core_hz > 0);
    }
    quipu_bench_free(result);
}

static void mistakes_are_refused_before_the_body_runs(void)
{
    struct quipu_bench_options options = {.size = sizeof options, .events = "page-faultz"};
    uint64_t calls = 0;

    CHECK_EQUAL(quipu_bench(wait_a_microsecond, &calls, &options, &result, &err), QUIPU_ENOEVENT);
    CHECK_TEXT(err.subject, "page-faultz");
    options.samples = UINT32_MAX;
    CHECK_EQUAL(quipu_bench(wait_a_microsecond, &calls, &options, &result, &err), QUIPU_ELIMIT);
    options.size = 0;
    CHECK_EQUAL(quipu_bench(wait_a_microsecond, &calls, &options, &result, NULL), QUIPU_EINVAL);
    CHECK_EQUAL(quipu_bench(NULL, NULL, NULL, &result, &err), QUIPU_EINVAL);
    CHECK(calls == 0 && !result);
}

CU_TestInfo unit_tests[] = {
    TEST(counts_are_for_one_iteration),
    TEST(time_and_ticks_are_never_called_cycles),
    TEST(mistakes_are_refused_before_the_body_runs),
    CU_TEST_INFO_NULL,
};

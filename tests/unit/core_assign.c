#include "framework/core/assign.h"
#include "tests/unit/harness.h"

#define COUNT_MAX 65

static struct quipu_counter counters[COUNT_MAX];

static bool assign(size_t count)
{
    struct quipu_counter *pointers[COUNT_MAX];

    for (size_t i = 0; i < count; i++)
        pointers[i] = &counters[i];
    return qp_assign(pointers, count);
}

/* Tries assignments in lexicographic order, so the first that it finds is the smallest. */
static bool brute_force(size_t next, size_t count, uint64_t taken, int32_t *slots)
{
    if (next == count)
        return true;
    for (slots[next] = 0; slots[next] < 10; slots[next]++) {
        const uint64_t width = counters[next].flags & QUIPU_COUNTER_PAIRED ? 3 : 1;

        if ((counters[next].slots >> slots[next] & 1) && !(taken & width << slots[next]) &&
            brute_force(next + 1, count, taken | width << slots[next], slots))
            return true;
    }
    return false;
}

static void agrees_with_brute_force(void)
{
    unsigned fitted = 0, refused = 0;

    for (int round = 0; round < 5000; round++) {
        const size_t count = 1 + random_below(8);
        int32_t want[8];
        bool fits;

        for (size_t i = 0; i < count; i++) {
            const uint64_t some = random_bits(), others = random_bits();

            counters[i].slots = (some & others & 0xff) | UINT64_C(1) << random_below(8);
            counters[i].flags = random_below(8) ? 0 : QUIPU_COUNTER_PAIRED;
        }
        fits = brute_force(0, count, 0, want);
        CHECK_EQUAL(assign(count), fits);
        for (size_t i = 0; i < count && fits; i++)
            CHECK_EQUAL(counters[i].slot, want[i]);
        *(fits ? &fitted : &refused) += 1;
    }
    CHECK(fitted > 500 && refused > 200);
}

/* Backtracking would need 63! steps to find that the first counter must take the last register. */
static void a_case_that_defeats_backtracking(void)
{
    for (size_t i = 0; i < COUNT_MAX; i++)
        counters[i] = (struct quipu_counter){.slots = i ? UINT64_MAX >> 1 : UINT64_MAX};
    CHECK(!assign(65));
    REQUIRE(assign(64));
    CHECK_EQUAL(counters[0].slot, 63);
    CHECK_EQUAL(counters[63].slot, 62);
}

CU_TestInfo unit_tests[] = {
    TEST(agrees_with_brute_force),
    TEST(a_case_that_defeats_backtracking),
    CU_TEST_INFO_NULL,
};

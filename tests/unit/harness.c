#include "tests/unit/harness.h"

#include <CUnit/Basic.h>

#include <stdio.h>
#include <string.h>

#define EXIT_SKIPPED 77

static unsigned skipped;
static uint64_t random_state = 1;

void check_between(long double got, long double least, long double most, const char *what,
                   const char *file, unsigned line)
{
    char text[512];

    snprintf(text, sizeof text, "%s is %.20Lg, not %.20Lg..%.20Lg", what, got, least, most);
    CU_assertImplementation(got >= least && got <= most, line, text, file, "", CU_FALSE);
}

void check_text(const char *got, const char *want, int whole, const char *file, unsigned line)
{
    const int holds = got && (whole ? strcmp(got, want) == 0 : strstr(got, want) != NULL);
    char text[2048];

    snprintf(text, sizeof text, "\"%s\" %s \"%s\"", got ? got : "(null)",
             whole ? "is not" : "lacks", want);
    CU_assertImplementation(holds, line, text, file, "", CU_FALSE);
}

void end_test(const char *what, const char *file, unsigned line)
{
    CU_assertImplementation(CU_FALSE, line, what, file, "", CU_TRUE);
    abort();
}

void note_skip(const char *test, const char *reason)
{
    printf("\nskipped %s: %s\n", test, reason);
    skipped++;
}

/* SplitMix64. */
uint64_t random_bits(void)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15U;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

uint64_t random_below(uint64_t bound)
{
    return random_bits() % bound;
}

/* An argument runs only the tests whose name contains it. */
int main(int argc, char **argv)
{
    const char *seed = getenv("TEST_SEED");
    CU_pSuite suite;
    unsigned failed, run;

    if (seed)
        random_state = strtoull(seed, NULL, 0);
    if (CU_initialize_registry() != CUE_SUCCESS || !(suite = CU_add_suite(argv[0], NULL, NULL)))
        return EXIT_FAILURE;
    for (const CU_TestInfo *test = unit_tests; test->pName; test++)
        if (argc < 2 || strstr(test->pName, argv[1]))
            CU_add_test(suite, test->pName, test->pTestFunc);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    failed = CU_get_number_of_tests_failed();
    run = CU_get_number_of_tests_run();
    CU_cleanup_registry();
    printf("%u passed, %u failed, %u skipped\n", run - failed - skipped, failed, skipped);
    if (failed || run == 0)
        return EXIT_FAILURE;
    return skipped == run ? EXIT_SKIPPED : EXIT_SUCCESS;
}

/* A unit test file defines `unit_tests`; the harness runs them under CUnit. */
#ifndef UNIT_HARNESS_H
#define UNIT_HARNESS_H

#include <CUnit/CUnit.h>

#include <stdint.h>
#include <stdlib.h>

/* clang-format off */
#define TEST(function) {#function, function}
/* clang-format on */

/* Ends with CU_TEST_INFO_NULL. */
extern CU_TestInfo unit_tests[];

/* Assertions that show what they got. REQUIRE ends the test, and the static analyser knows. */
#define CHECK(condition)                                                                           \
    CU_assertImplementation(!!(condition), __LINE__, #condition, __FILE__, "", 0)
#define CHECK_EQUAL(got, want) CHECK_BETWEEN(got, want, want)
#define CHECK_BETWEEN(got, least, most)                                                            \
    check_between((long double)(got), (long double)(least), (long double)(most), #got, __FILE__,   \
                  __LINE__)
#define CHECK_TEXT(got, want) check_text(got, want, 1, __FILE__, __LINE__)
#define CHECK_CONTAINS(got, part) check_text(got, part, 0, __FILE__, __LINE__)
#define REQUIRE(condition) ((condition) ? (void)CHECK(1) : end_test(#condition, __FILE__, __LINE__))

#define SKIP(reason)                                                                               \
    do {                                                                                           \
        note_skip(__func__, reason);                                                               \
        return;                                                                                    \
    } while (0)

void check_between(long double got, long double least, long double most, const char *what,
                   const char *file, unsigned line);
void check_text(const char *got, const char *want, int whole, const char *file, unsigned line);
__attribute__((noreturn)) void end_test(const char *what, const char *file, unsigned line);
void note_skip(const char *test, const char *reason);

/* Seeded, so a property test fails the same way each time. TEST_SEED picks another sequence. */
uint64_t random_bits(void);
uint64_t random_below(uint64_t bound);

#endif

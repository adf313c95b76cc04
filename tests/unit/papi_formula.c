/* The formulas of PAPI's event files. */
#include "framework/papi/formula.h"
#include "tests/unit/harness.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define TEXT_MAX 2048

static const long double terms[] = {7, 11, 100, LLONG_MAX - 2};

static qp_steps steps;

static const char *parse(const char *(*notation)(const char *, qp_steps *), const char *text)
{
    steps.count = 0;
    return notation(text, &steps);
}

static long long value_of(const char *infix)
{
    long long value = LLONG_MIN;

    REQUIRE(!parse(qp_papi_parse_infix, infix));
    qp_papi_evaluate(&steps, terms, &value);
    return value;
}

static void operators_bind_as_in_arithmetic(void)
{
    CHECK_EQUAL(value_of("N0+N1*3"), 40);
    CHECK_EQUAL(value_of(" ( n0 + N1 ) * 3 "), 54);
    CHECK_EQUAL(value_of("N2-N1-N0"), 82);
    CHECK_EQUAL(value_of("N2/5/2"), 10);
    CHECK_EQUAL(value_of("N0/2*2"), 7);
    CHECK_EQUAL(value_of("N2*0.25"), 25);
}

static void counts_of_63_bits_stay_exact(void)
{
    if (LDBL_MANT_DIG < 64)
        SKIP("long double is narrower than a count here");
    CHECK_EQUAL(value_of("N3-N0"), LLONG_MAX - 9);
    CHECK_EQUAL(value_of("N3+1-N3"), 1);
}

static void rounding_takes_nothing_from_a_whole_result(void)
{
    CHECK_EQUAL(value_of("N2*0.7"), 70);
    CHECK_EQUAL(value_of("N2*0.29"), 29);
    CHECK_EQUAL(value_of("0-N2*0.29"), -29);
    CHECK_EQUAL(value_of("N2*0.6999999"), 69);
    for (int hundredths = 1; hundredths < 10000; hundredths++) {
        char text[32];

        snprintf(text, sizeof text, "N2*%d.%02d", hundredths / 100, hundredths % 100);
        CHECK_EQUAL(value_of(text), hundredths);
    }
}

static void constants_keep_their_digits_in_postfix_text(void)
{
    static const char text[] = "N0|2.32830643e-10|*|4096|*|0|+|12.5|+|";
    char again[TEXT_MAX];

    REQUIRE(!parse(qp_papi_parse_postfix, text));
    qp_papi_postfix_text(&steps, again, sizeof again);
    CHECK(strcmp(again, text) == 0);
}

static void there_is_no_answer_after_division_by_zero_or_past_64_bits(void)
{
    CHECK_EQUAL(value_of("N0/(N1-11)"), LLONG_MIN);
    CHECK_EQUAL(value_of("N2*1000000000000000000"), LLONG_MIN);
}

static void malformed_formulas_are_refused(void)
{
    static const char *const infix[] = {"",    "N4294967295", "N0+", "+N0", "(N0",
                                        "N0)", "N0 N1",       "()",  "x"};
    static const char *const postfix[] = {"", "N0x1|", "N0|+|", "N0|N1|", "+|N0|N1|", "N|"};

    for (size_t i = 0; i < sizeof infix / sizeof *infix; i++)
        CHECK(parse(qp_papi_parse_infix, infix[i]));
    for (size_t i = 0; i < sizeof postfix / sizeof *postfix; i++)
        CHECK(parse(qp_papi_parse_postfix, postfix[i]));
}

/* Appends a random expression, and returns its value. */
static long long grow(char *text, int depth)
{
    const uint64_t pick = random_below(3);
    long long left, right;

    if (depth == 0 || random_below(4) == 0) {
        snprintf(text + strlen(text), 8, "N%d", (int)pick);
        return (long long)terms[pick];
    }
    snprintf(text + strlen(text), 2, "(");
    left = grow(text, depth - 1);
    snprintf(text + strlen(text), 2, "%c", "+-*"[pick]);
    right = grow(text, depth - 1);
    snprintf(text + strlen(text), 2, ")");
    if (pick == 2)
        return left * right;
    return pick ? left - right : left + right;
}

static void infix_and_its_postfix_text_agree_with_c(void)
{
    for (int i = 0; i < 2000; i++) {
        char infix[TEXT_MAX] = "", postfix[TEXT_MAX];
        const long long wanted = grow(infix, 3);
        long long got = 0;

        CHECK_EQUAL(value_of(infix), wanted);
        parse(qp_papi_parse_infix, infix);
        qp_papi_postfix_text(&steps, postfix, sizeof postfix);
        REQUIRE(!parse(qp_papi_parse_postfix, postfix));
        CHECK(qp_papi_evaluate(&steps, terms, &got) && got == wanted);
    }
}

static void random_text_is_refused_or_well_formed(void)
{
    static const char alphabet[] = "N012N+-*/()|. #";

    for (int i = 0; i < 50000; i++) {
        char text[400] = "", postfix[4 * TEXT_MAX];

        for (uint64_t at = random_below(i % 100 ? 10 : sizeof text); at-- > 0;)
            text[at] = alphabet[random_below(sizeof alphabet - 1)];
        if (parse(i % 2 ? qp_papi_parse_infix : qp_papi_parse_postfix, text))
            continue;
        qp_papi_postfix_text(&steps, postfix, sizeof postfix);
        CHECK(!parse(qp_papi_parse_postfix, postfix));
    }
}

CU_TestInfo unit_tests[] = {
    TEST(operators_bind_as_in_arithmetic),
    TEST(counts_of_63_bits_stay_exact),
    TEST(rounding_takes_nothing_from_a_whole_result),
    TEST(constants_keep_their_digits_in_postfix_text),
    TEST(there_is_no_answer_after_division_by_zero_or_past_64_bits),
    TEST(malformed_formulas_are_refused),
    TEST(infix_and_its_postfix_text_agree_with_c),
    TEST(random_text_is_refused_or_well_formed),
    CU_TEST_INFO_NULL,
};

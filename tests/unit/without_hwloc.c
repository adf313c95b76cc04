/* The glue as --without-hwloc builds it. */
#include "hwloc_glue/places.h"
#include "tests/unit/harness.h"

static void a_cpu_list_works(void)
{
    struct qp_cpuset allowed;
    struct qp_places places;
    char *text;

    REQUIRE(qp_cpuset_get_affinity(0, &allowed) == 0 && (text = qp_cpuset_text(&allowed)));
    CHECK_EQUAL(qp_places_resolve(text, 0, 1, &places, NULL), 0);
    CHECK_EQUAL(places.count, qp_cpuset_count(&allowed));
    qp_places_free(&places);
    free(text);
}

static void a_location_says_what_is_missing(void)
{
    struct qp_places places;
    struct quipu_error err;

    CHECK_EQUAL(qp_places_resolve("scatter", 0, 1, &places, &err), QUIPU_EUNAVAILABLE);
    CHECK_CONTAINS(err.cause, "without hwloc");
    CHECK_CONTAINS(err.remedy, "CPU list");
}

CU_TestInfo unit_tests[] = {
    TEST(a_cpu_list_works),
    TEST(a_location_says_what_is_missing),
    CU_TEST_INFO_NULL,
};

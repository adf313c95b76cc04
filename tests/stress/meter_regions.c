#include "tests/stress/meter.h"

#include <quipu.h>

#define PATHS 300 /* enough that the file of counts has to grow */

static void open_regions(void)
{
    const struct quipu_regions_config config = {
        .size = sizeof config, .events = "page-faults,task-clock,context-switches"};
    const int rc = quipu_regions_configure(&config, NULL);

    EXPECT(rc == 0 || rc == QUIPU_ESTATE);
}

static void close_regions(void)
{
}

static void *start(void)
{
    char name[] = "metered";

    EXPECT(quipu_region_begin(name) == 0);
    return quipu_regions_set();
}

static int64_t read_faults(void *unused)
{
    struct quipu_value values[3];
    const int rc = quipu_region_read(NULL, values);

    (void)unused;
    EXPECT(rc == 0 || rc == QUIPU_EBUSY);
    return rc < 0 || values[0].quality & (QUIPU_UNAVAILABLE | QUIPU_CLOSED)
               ? NO_COUNT
               : (int64_t)values[0].count;
}

static void stop(void *unused)
{
    (void)unused;
    EXPECT(quipu_region_end("metered") == 0);
}

static void use_the_rest(void)
{
    quipu_regions_resume();
    EXPECT(quipu_regions_join_job(0, 1) == 0);
    for (int i = 0; i < PATHS; i++) {
        const struct quipu_region *region;
        char name[32];

        snprintf(name, sizeof name, "path %d", i);
        region = quipu_region_handle(name);
        EXPECT(quipu_region_enter(region) == 0 && quipu_region_add_message(0, 8) == 0);
        EXPECT(quipu_region_leave(region) == 0);
    }
    quipu_regions_leave_job();
    EXPECT(quipu_regions_flush(NULL) == 0);
}

const struct meter meter = {open_regions, close_regions, start, read_faults, stop, use_the_rest};

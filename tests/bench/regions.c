/* What a region costs in time, and whether its memory is constant. Writes to QUIPU_OUTPUT. */
#include "tests/bench/bench.h"

#include <quipu.h>
#include <quipu/text.h>

#include <stdio.h>
#include <stdlib.h>

#define NAMES 1000
#define MANY_CALLS 10000000

static char names[NAMES][24];

static void call_by_name(void *unused, size_t count)
{
    (void)unused;
    for (size_t i = 0, next = 0; i < count; i++) {
        quipu_region_begin(names[next]);
        quipu_region_end(names[next]);
        next = next + 1 < NAMES ? next + 1 : 0;
    }
}

static double resident_megabytes(void)
{
    FILE *const in = fopen("/proc/self/status", "re");
    double kilobytes = -1;
    char line[256];

    while (in && fgets(line, sizeof line, in))
        if (quipu_text_after(line, "VmRSS:"))
            kilobytes = strtod(line + sizeof "VmRSS:", NULL);
    if (!in || fclose(in) != 0 || kilobytes < 0)
        exit(EXIT_FAILURE);
    return kilobytes / 1000;
}

int main(void)
{
    const struct quipu_regions_config config = {.size = sizeof config,
                                                .events = "task-clock,page-faults"};
    double before;

    for (int i = 0; i < NAMES; i++)
        snprintf(names[i], sizeof *names, "region_%d", i);
    if (quipu_regions_configure(&config, NULL) < 0 || !quipu_regions_set())
        return EXIT_FAILURE;
    call_by_name(NULL, 1);
    before = resident_megabytes();
    call_by_name(NULL, MANY_CALLS);
    bench_report("memory after 10 million region calls", resident_megabytes() - before, 1, "MB",
                 "more than after one; 1,000 names");
    bench_report_ratio(
        "region begin + end by name, 2 events, 1,000 names",
        bench_compare((struct bench_side){call_by_name, NULL}, bench_clock_gettime, 5000, 201), 6,
        "clock_gettime");
    return bench_status();
}

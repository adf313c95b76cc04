/* Regions of a known length: `long` has 100,000,000 instructions, and each `brief-N` 200,000. */
#include "measure.h"

#include <stdio.h>

static void loop_in(const char *region, unsigned long trips)
{
    quipu_region_begin(region);
    lab_loop(trips);
    quipu_region_end(region);
}

int main(void)
{
    for (int i = 0; i < 10; i++) {
        char name[16];

        snprintf(name, sizeof name, "brief-%d", i);
        loop_in("long", 5000000);
        loop_in(name, 100000);
    }
    return 0;
}

/* What a region costs in an x86 guest. The first of QUIPU_EVENTS must count instructions. */
#include "x86_loop.h"

#include <quipu.h>

int main(void)
{
    struct quipu_value values[16];
    uint64_t least = UINT64_MAX;

    PRINT_COST("pair", (quipu_region_begin("r"), quipu_region_end("r")));
    for (int i = 0; i < COST_CALLS; i++) {
        quipu_region_begin("r");
        quipu_region_end("r");
        if (quipu_region_last(NULL, values) == 0 && values[0].count < least)
            least = values[0].count;
    }
    printf("counted %llu\n", (unsigned long long)least);
    return 0;
}

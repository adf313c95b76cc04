/* Lets three steps of the model's clock pass, and measures only the second. */
#include <quipu.h>

#include <stdio.h>
#include <stdlib.h>

#ifdef WITH_PAPI
#include <papi.h>
#endif

static void reach_step(long long step)
{
    FILE *clock = fopen("clock", "w");

    if (!clock || fprintf(clock, "%lld\n", step * 840000000) < 0 || fclose(clock) != 0)
        abort();
}

int main(void)
{
#ifdef WITH_PAPI
    int set = PAPI_NULL;
    long long bytes;

    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
        PAPI_add_named_event(set, "pcie-read-bytes"))
        return 1;
    reach_step(1);
    if (PAPI_start(set))
        return 2;
    reach_step(2);
    if (PAPI_stop(set, &bytes))
        return 3;
    printf("%lld\n", bytes);
#else
    reach_step(1);
    quipu_region_begin("copy");
    reach_step(2);
    quipu_region_end("copy");
#endif
    reach_step(3);
    return 0;
}

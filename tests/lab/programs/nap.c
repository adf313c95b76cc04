/* Sleeps for three halves of a second, and measures only the middle one. */
#include <stdio.h>
#include <unistd.h>

#ifdef WITH_PAPI
#include <papi.h>
#else
#include <quipu.h>
#endif

#define HALF_A_SECOND 500000

int main(void)
{
#ifdef WITH_PAPI
    int set = PAPI_NULL;
    long long bytes;

    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
        PAPI_multiplex_init() || PAPI_assign_eventset_component(set, 0) ||
        PAPI_set_multiplex(set) || PAPI_add_named_event(set, "pcie-read-bytes"))
        return 1;
    usleep(HALF_A_SECOND);
    if (PAPI_start(set))
        return 2;
    usleep(HALF_A_SECOND);
    if (PAPI_stop(set, &bytes))
        return 3;
    printf("%lld\n", bytes);
#else
    usleep(HALF_A_SECOND);
    quipu_region_begin("nap");
    usleep(HALF_A_SECOND);
    quipu_region_end("nap");
#endif
    usleep(HALF_A_SECOND);
    return 0;
}

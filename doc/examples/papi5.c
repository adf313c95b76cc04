/* A program written for PAPI 5. It builds on quipu without an edit:
 *
 *     cc -include papi_removed.h papi5.c $(pkg-config --cflags --libs quipu-papi)
 *
 * lint-flags: -include framework/papi/include/papi_removed.h */
#include <papi.h>

#include <stdio.h>

#define PAGES 1000
#define LARGEST_PAGE 65536

int main(void)
{
    static volatile char memory[PAGES][LARGEST_PAGE];
    long long faults;
    int event;

    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_event_name_to_code("perf::PAGE-FAULTS", &event) != PAPI_OK ||
        PAPI_start_counters(&event, 1) != PAPI_OK) {
        PAPI_perror("papi5");
        return 1;
    }
    for (int page = 0; page < PAGES; page++)
        memory[page][0]++;
    if (PAPI_stop_counters(&faults, 1) != PAPI_OK)
        return 1;
    printf("%lld page faults\n", faults);
    return 0;
}

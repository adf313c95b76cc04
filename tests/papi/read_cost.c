/* Prints the instructions that one PAPI_read of PAPI_TOT_INS takes: the least difference between
 * two reads in a row. The kernel's share is counted too. */
#include <papi.h>

#include <stdio.h>

int main(void)
{
    long long first = 0, second = 0, least = LLONG_MAX;
    int set = PAPI_NULL;

    if (PAPI_library_init(PAPI_VER_CURRENT) < 0 || PAPI_set_domain(PAPI_DOM_ALL) != PAPI_OK ||
        PAPI_create_eventset(&set) != PAPI_OK || PAPI_add_event(set, PAPI_TOT_INS) != PAPI_OK ||
        PAPI_start(set) != PAPI_OK) {
        PAPI_perror("read_cost");
        return 1;
    }
    for (int i = 0; i < 100; i++) {
        PAPI_read(set, &first);
        PAPI_read(set, &second);
        if (second - first < least)
            least = second - first;
    }
    printf("%lld\n", least);
    return 0;
}

/* A PAPI program whose work is done on a model. Prints PAPI_TOT_INS, then the events named. */
#include "tests/system/model_work.h"

#include <papi.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EVENTS_MAX 32

static int succeeded(int rc, const char *what)
{
    if (rc < 0)
        fprintf(stderr, "%s: %s\n", what, PAPI_strerror(rc));
    return rc >= 0;
}

/* Each way to a value must refuse one that is 50 ms late. */
static int read_late(int set)
{
    int (*const ways[])(int, long long *) = {PAPI_read, PAPI_accum, PAPI_stop};
    long long counts[EVENTS_MAX] = {0};

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        usleep(50000);
        if (ways[i](set, counts) != PAPI_ECLOST || counts[0] != -1)
            return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    long long counts[EVENTS_MAX];
    int set = PAPI_NULL;

    prepare_model();
    if (argc > EVENTS_MAX || !succeeded(PAPI_library_init(PAPI_VER_CURRENT), "init") ||
        !succeeded(PAPI_create_eventset(&set), "create") ||
        !succeeded(PAPI_add_event(set, PAPI_TOT_INS), "PAPI_TOT_INS"))
        return 1;
    for (int i = 1; i < argc; i++)
        if (!succeeded(PAPI_add_named_event(set, argv[i]), argv[i]))
            return 1;
    if (!succeeded(PAPI_start(set), "start"))
        return 1;
    work(1000000);
    if (getenv("LATE"))
        return read_late(set);
    if (!succeeded(PAPI_stop(set, counts), "stop"))
        return 1;
    for (int i = 0; i < argc; i++)
        printf("%lld\n", counts[i]);
    return 0;
}

/* Hands places to a command: OpenMP reads its variables, and preload.c does the other threads. */
#include "hwloc_glue/failure.h"
#include "hwloc_glue/places.h"

#include <quipu/text.h>

#include <stdio.h>
#include <stdlib.h>

int qp_places_bind(const struct qp_places *places, int32_t index, struct quipu_error *err)
{
    const struct qp_cpuset cpus = qp_places_cpus(places, index);
    int os_error;

    if (places->replayed)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, "places", "the topology is another machine's",
                          "unset HWLOC_XMLFILE, HWLOC_SYNTHETIC and HWLOC_FSROOT; or, if they "
                          "describe this machine, set HWLOC_THISSYSTEM=1");
    if ((os_error = qp_cpuset_bind(&cpus)) == 0)
        return 0;
    return qp_glue_fail(err, "sched_setaffinity", os_error,
                        "see whether the CPUs are still online and in this job's cpuset");
}

/* "{0,4},{1,5}" */
static char *openmp_places(const struct qp_places *places)
{
    const size_t size = places->starts[places->count] * sizeof "{8191}," + 1;
    char *text = calloc(1, size);
    size_t length = 0;

    for (size_t place = 0; text && place < places->count; place++)
        for (size_t at = places->starts[place]; at < places->starts[place + 1]; at++)
            length += (size_t)snprintf(text + length, size - length, "%s%s%d%s", at ? "," : "",
                                       at == places->starts[place] ? "{" : "", places->cpus[at],
                                       at + 1 == places->starts[place + 1] ? "}" : "");
    return text;
}

static bool describe_places(const struct qp_places *places)
{
    char *text = openmp_places(places);
    char count[24];
    bool done;

    snprintf(count, sizeof count, "%zu", places->count);
    done = text && setenv(QP_PLACES_VARIABLE, text, 1) == 0 && setenv("OMP_PLACES", text, 1) == 0 &&
           setenv("OMP_PROC_BIND", "close", 1) == 0 && setenv("OMP_NUM_THREADS", count, 0) == 0;
    free(text);

    /* Each of these would overrule OMP_PLACES. */
    unsetenv("GOMP_CPU_AFFINITY");
    unsetenv("KMP_AFFINITY");
    return done;
}

int qp_places_apply(const struct qp_places *places, struct quipu_error *err)
{
    const int rc = qp_places_bind(places, QUIPU_ALL, err);

    if (rc != 0)
        return rc;
    if (!describe_places(places))
        return quipu_fail(err, QUIPU_ENOMEM, "places", "out of memory", NULL);
    return 0;
}

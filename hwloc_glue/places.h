/* PLACES: where a command's threads go, one to a place. See doc/placement.md. */
#ifndef QP_PLACES_H
#define QP_PLACES_H

#include "hwloc_glue/cpuset.h"

#include <quipu/topology.h>

#define QP_PLACES_TEXT_MAX 65536
#define QP_PLACES_VARIABLE "QUIPU_PIN_PLACES" /* from qp_places_apply to the preload */
#define QP_SKIP_VARIABLE "QUIPU_PIN_SKIP"

/* Place n is cpus[starts[n]] up to cpus[starts[n + 1]]. None is empty, and no two share a CPU. */
struct qp_places {
    size_t count;
    size_t *starts;
    int32_t *cpus;
    bool scattered; /* in the order of "scatter" */
    bool replayed;  /* on another machine's topology: nothing can be bound to them */
    bool crowded;   /* there were fewer places than ranks, so another rank may have this one */
};

/* Resolves `text` on this node, inside the CPUs that the process is allowed, and keeps the share
 * of local rank `rank` of `ranks` (0 of 1: all). A CPU list does not load the topology. After a
 * failure there is nothing to free. */
int qp_places_resolve(const char *text, size_t rank, size_t ranks, struct qp_places *places,
                      struct quipu_error *err);
void qp_places_free(struct qp_places *places);

/* The CPUs of place `index`, or of QUIPU_ALL. */
struct qp_cpuset qp_places_cpus(const struct qp_places *places, int32_t index);

/* Binds the calling thread to them. */
int qp_places_bind(const struct qp_places *places, int32_t index, struct quipu_error *err);

/* For a process of one thread that is about to exec: confines it to the places, and sets the
 * environment so that OpenMP and libquipu-pin give the command's threads one each. */
int qp_places_apply(const struct qp_places *places, struct quipu_error *err);

#endif

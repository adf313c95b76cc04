/* How a program reaches a cluster, and keeps others off the counters that it uses. Firmware has
 * access_bare.c, and a Linux host access_linux.c. */
#ifndef QP_SNITCH_ACCESS_H
#define QP_SNITCH_ACCESS_H

#include <quipu/component.h>

struct qp_snitch_access {
    const char *device; /* Linux: the file to map */
    uint32_t map;       /* Linux: which of a UIO device's maps */
    uintptr_t base;     /* the block's address, or its offset in the map */
    uintptr_t block;    /* set by attach: where the registers are */
    uint32_t cluster;   /* set by attach in firmware: below QP_SNITCH_CLUSTERS_MAX */
};

#define QP_SNITCH_CLUSTERS_MAX 32 /* that one firmware image uses */

/* Whether the program runs on the cluster's own harts. */
extern const int qp_snitch_on_cluster;

/* Touches no register. */
int qp_snitch_attach(struct qp_snitch_access *access, struct quipu_error *err);
void qp_snitch_detach(const struct qp_snitch_access *access);

/* Bit n: someone, the caller too, holds counter n at this instant. */
uint32_t qp_snitch_claimed(const struct qp_snitch_access *access);

/* QUIPU_EAGAIN when it is held already. A forked child does not inherit a claim. */
int qp_snitch_claim(const struct qp_snitch_access *access, uint32_t counter, void **claim,
                    struct quipu_error *err);
void qp_snitch_release(const struct qp_snitch_access *access, uint32_t counter, void *claim);

#endif

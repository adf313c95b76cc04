/* Firmware: the harts share one image, so a word of it can say which counters are taken. */
#include "components/snitch/access.h"

#include <stdatomic.h>

const int qp_snitch_on_cluster = 1;

/* The clusters of a chip may share the image too. An entry is never given back. */
static struct {
    _Atomic uintptr_t base;
    _Atomic uint32_t claimed;
} clusters[QP_SNITCH_CLUSTERS_MAX];

int qp_snitch_attach(struct qp_snitch_access *access, struct quipu_error *err)
{
    /* No default is safe: the address depends on the cluster's configuration. */
    if (!access->base)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "no Snitch cluster is named",
                          "set snitch.base to the address of the cluster's counters");

    for (uint32_t i = 0; i < QP_SNITCH_CLUSTERS_MAX; i++) {
        uintptr_t found = atomic_load(&clusters[i].base);

        if ((!found && atomic_compare_exchange_strong(&clusters[i].base, &found, access->base)) ||
            found == access->base) {
            access->cluster = i;
            access->block = access->base;
            return 0;
        }
    }
    return quipu_fail(err, QUIPU_ELIMIT, NULL, "this image has used 32 clusters already",
                      "count on fewer clusters");
}

void qp_snitch_detach(const struct qp_snitch_access *access)
{
    (void)access;
}

uint32_t qp_snitch_claimed(const struct qp_snitch_access *access)
{
    return atomic_load(&clusters[access->cluster].claimed);
}

int qp_snitch_claim(const struct qp_snitch_access *access, uint32_t counter, void **claim,
                    struct quipu_error *err)
{
    const uint32_t bit = UINT32_C(1) << counter;

    *claim = NULL;
    if (atomic_fetch_or(&clusters[access->cluster].claimed, bit) & bit)
        return quipu_fail(err, QUIPU_EAGAIN, NULL, "another hart took the counter first", NULL);
    return 0;
}

void qp_snitch_release(const struct qp_snitch_access *access, uint32_t counter, void *claim)
{
    (void)claim;
    atomic_fetch_and(&clusters[access->cluster].claimed, ~(UINT32_C(1) << counter));
}

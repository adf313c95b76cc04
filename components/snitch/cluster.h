/* The component's state: one cluster, as the settings describe it. */
#ifndef QP_SNITCH_CLUSTER_H
#define QP_SNITCH_CLUSTER_H

#include "components/snitch/access.h"
#include "components/snitch/metrics.h"

#define QP_SNITCH_CALLING_HART UINT32_MAX

/* A counter that this context has claimed. The banks of one set take turns on it. */
struct qp_snitch_hold {
    const void *owner;
    void *claim;
    uint32_t banks;
};

struct qp_snitch_cluster {
    const struct quipu_host *host;
    struct qp_snitch_access access;
    enum qp_snitch_variant variant; /* unknown until a counter is free to try */
    uint32_t harts;
    uint32_t first_hart; /* the mhartid of hart 0 */
    uint32_t hart;       /* for a name without :hart, or QP_SNITCH_CALLING_HART */
    uint32_t dma_channels;
    uint32_t dma_width; /* bytes */
    uint32_t mhz;
    uint32_t usable;            /* bit n: quipu may use counter n */
    int wanted;                 /* this is firmware, or a cluster is named */
    struct quipu_error problem; /* why nothing can be counted; its code is 0 otherwise */
    struct qp_snitch_hold holds[QP_SNITCH_COUNTERS];
};

/* cluster.c: the probe, and what follows from it. */
extern const struct quipu_setting qp_snitch_settings[];
int qp_snitch_probe(const struct quipu_host *host, void **state, struct quipu_error *err);
void qp_snitch_shutdown(void *state);

/* Makes sure of the variant, and gives the counters that nobody holds. QUIPU_EBUSY for none. */
int qp_snitch_free_counters(struct qp_snitch_cluster *cluster, uint32_t *counters,
                            struct quipu_error *err);

/* names.c. A counter's config[0] is its metric, and config[1] its hart or channel. */
int qp_snitch_list(void *state, quipu_name_visitor *visit, void *arg);
int qp_snitch_resolve(void *state, struct quipu_query *query, struct quipu_event *event,
                      struct quipu_error *err);

#endif

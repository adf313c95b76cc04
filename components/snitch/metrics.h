/* What a counter can count, and which of it the hardware gets wrong. */
#ifndef QP_SNITCH_METRICS_H
#define QP_SNITCH_METRICS_H

#include "components/snitch/registers.h"

#include <stddef.h>

#define QP_SNITCH_METRICS 31

/* Those that the code names. A metric's number is its index in qp_snitch_metrics. */
enum {
    QP_SNITCH_CYCLE = 0,
    QP_SNITCH_ISSUE_FPU = 3,
    QP_SNITCH_RETIRED_INSTR = 6,
    QP_SNITCH_DMA_R_DONE = 20,
    QP_SNITCH_ICACHE_MISS = 26,
    QP_SNITCH_ICACHE_HIT = 27
};

enum qp_snitch_source {
    QP_SNITCH_CLOCK,
    QP_SNITCH_TCDM,
    QP_SNITCH_HART,     /* the select word picks which */
    QP_SNITCH_DMA,      /* from 2024, the select word picks the channel */
    QP_SNITCH_DMA_BYTES /* the same, counting bytes */
};

enum qp_snitch_fault {
    QP_SNITCH_SOUND,
    QP_SNITCH_MIXED,        /* the DMA wires another kind of stall to it */
    QP_SNITCH_UNDRIVEN,     /* the DMA wires nothing to it */
    QP_SNITCH_UNGATED,      /* from 2024, it grows without a handshake */
    QP_SNITCH_UNGATED_BEATS /* the same, but it equals read beats times the bus width */
};

struct qp_snitch_metric {
    const char *name;
    enum qp_snitch_source source;
    enum qp_snitch_fault fault;
    const char *summary;
    const char *remedy; /* for a fault that refuses it */
};

extern const struct qp_snitch_metric qp_snitch_metrics[QP_SNITCH_METRICS];

/* A metric's value is `weight` times the count of `metric`. */
struct qp_snitch_term {
    uint32_t metric;
    uint32_t weight;
    const char *refusal; /* why there is no sound way to count it; NULL when there is */
};

struct qp_snitch_term qp_snitch_sound_term(enum qp_snitch_variant variant, uint32_t metric,
                                           uint32_t dma_width);

#endif

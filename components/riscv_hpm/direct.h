/* On Linux: counter CSRs that the kernel leaves open to every program. */
#ifndef RISCV_HPM_DIRECT_H
#define RISCV_HPM_DIRECT_H

#include "cores.h"

struct hpm_direct {
    const struct quipu_host *host;
    uint32_t idle;  /* the counters that may stand still */
    uint32_t width; /* of the programmable ones */
};

/* Tries counter `n` on each hart that the query's target may use, and answers with their sum. */
int qp_hpm_direct_resolve(const struct hpm_direct *direct, uint32_t n, struct quipu_query *query,
                          struct quipu_event *event, struct quipu_error *err);

int qp_hpm_direct_open(const struct hpm_direct *direct, struct quipu_request *request,
                       struct quipu_bank *opened, struct quipu_error *err);
void qp_hpm_direct_close(void *self);

#endif

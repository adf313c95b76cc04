/* Banks: one perfmon context each, loaded while the bank is enabled. */
#ifndef QP_IA64_BANK_H
#define QP_IA64_BANK_H

#include "components/ia64_generic/pal.h"

#include <quipu/component.h>

/* What banks need of the component's state. */
struct qp_ia64_pmu {
    const struct quipu_host *host;
    struct qp_ia64_pal pal;

    /* The kernel does not know this CPU. It then offers counters 4 to 7, keeps 32 bits of each,
     * and takes a PMC's bit 0, which asks for the kernel's share, as the system-wide bit. */
    int unknown_to_kernel;
};

/* A counter's config[0] is its PMC's value. */
int qp_ia64_bank_open(const struct qp_ia64_pmu *pmu, struct quipu_request *request,
                      struct quipu_bank *opened, struct quipu_error *err);
int qp_ia64_bank_enable(void *self, int on, struct quipu_error *err);
void qp_ia64_bank_close(void *self);
void qp_ia64_bank_abandon(void *self);

#endif

/* quipu's events in stock PAPI, as sde:::quipu::NAME. */
#ifndef SDE_SDE_H
#define SDE_SDE_H

#include <quipu.h>

#include <stdbool.h>

struct qp_sde_event {
    struct qp_sde_event *next;
    struct quipu *context;
    char name[];
};

/* counts.c. Each acts on the calling thread's count, and returns false when there is none. */
bool qp_sde_restart(const struct qp_sde_event *event);
bool qp_sde_read(const struct qp_sde_event *event, long long *result);

#endif

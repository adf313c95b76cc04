/* The MSR driver: programs the counters of the one CPU that the calling thread is pinned to. */
#ifndef QP_X86_DIRECT_H
#define QP_X86_DIRECT_H

#include "components/x86_pmc/machine.h"

/* Whether this CPU has counters, and this user may reach them. It writes no register. */
int qp_x86_direct_check(const struct qp_x86_machine *machine, struct quipu_error *err);

int qp_x86_direct_open(struct qp_x86_machine *machine, struct quipu_request *request,
                       struct quipu_bank *opened, struct quipu_error *err);
int qp_x86_direct_enable(void *self, int on, struct quipu_error *err);
void qp_x86_direct_close(void *self);
void qp_x86_direct_abandon(void *self);

#endif

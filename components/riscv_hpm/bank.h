/* The bare-metal driver's banks. `state` is a struct hpm_hart. */
#ifndef RISCV_HPM_BANK_H
#define RISCV_HPM_BANK_H

#include <quipu/component.h>

int qp_hpm_open(void *state, struct quipu_request *request, struct quipu_bank *opened,
                struct quipu_error *err);
int qp_hpm_enable(void *self, int on, struct quipu_error *err);
void qp_hpm_close(void *self);
void qp_hpm_acknowledge(void *self);

#endif

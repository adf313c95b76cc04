/* Why a counter cannot be had. */
#ifndef RISCV_HPM_PROBLEMS_H
#define RISCV_HPM_PROBLEMS_H

#include <quipu/component.h>

enum hpm_problem {
    HPM_FINE,
    HPM_TRAPS,
    HPM_TIED_TO_ZERO,
    HPM_FROZEN,
    HPM_IDLE,
    HPM_NOT_PROGRAMMED,
    HPM_NOT_MACHINE_MODE,
    HPM_NO_FREE_COUNTER,
    HPM_NO_SUCH_EVENT,
    HPM_NO_FILTER,
    HPM_BAD_SELECTOR,
    HPM_BAD_SETTING,
    HPM_CANNOT_PROBE,
    HPM_OTHER_HART,
    HPM_BUSY,
    HPM_EVENT_TWICE,
    HPM_NO_MEMORY
};

/* Fills in `err` and returns its code; 0 for HPM_FINE. */
int qp_hpm_fail(struct quipu_error *err, enum hpm_problem problem, const char *subject);

#endif

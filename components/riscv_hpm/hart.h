/* A hart's counters on bare metal: which exist, and how to reach their controls. */
#ifndef RISCV_HPM_HART_H
#define RISCV_HPM_HART_H

#include "names.h"
#include "readers.h"

struct hpm_hart {
    const struct quipu_host *host;
    const struct hpm_core *core;
    quipu_bank_reader *const *readers;
    hpm_word id;
    char mode;        /* 'm', 's' or 'u' */
    bool can_inhibit; /* it has mcountinhibit */
    bool sscofpmf;
    uint32_t programmable;
    uint32_t were_inhibited; /* when they were taken */
    uint32_t interrupting;
    uint8_t problem[HPM_COUNTERS]; /* enum hpm_problem */
    uint8_t width[HPM_COUNTERS];
    uint16_t users[HPM_COUNTERS];
};

/* Fills in a zeroed hart that has its host. It leaves the registers as it found them. */
int qp_hpm_discover(struct hpm_hart *hart, struct quipu_error *err);

/* The rest are for M-mode only. */
hpm_word qp_hpm_selector(uint32_t n);
hpm_word qp_hpm_select(uint32_t n, hpm_word selector); /* returns what the register kept */
void qp_hpm_write(uint32_t n, uint64_t count);
uint32_t qp_hpm_inhibited(const struct hpm_hart *hart);

/* A counter runs from its first user's take to its last user's release. */
void qp_hpm_take(struct hpm_hart *hart, uint32_t n);
void qp_hpm_release(struct hpm_hart *hart, uint32_t n);

#endif

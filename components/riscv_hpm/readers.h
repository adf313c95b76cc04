/* Reading counter n. */
#ifndef RISCV_HPM_READERS_H
#define RISCV_HPM_READERS_H

#include "cores.h"
#include "port.h"
#include "problems.h"

/* Each is the whole reader of a bank with one counter. `self` points at a pointer to that reader,
 * so that a torn read can be tried again. Machine mode has its own, because a small core may lack
 * the unprivileged copies of its counters. */
extern quipu_bank_reader *const qp_hpm_user_readers[HPM_COUNTERS];
extern quipu_bank_reader *const qp_hpm_machine_readers[HPM_COUNTERS];

/* For a bank whose counter may change: it calls the reader that `self` points at. */
quipu_bank_reader qp_hpm_read_through;

uint64_t qp_hpm_read(quipu_bank_reader *reader);

/* Does some work, and says whether counter `n` moved. The read may trap. */
enum hpm_problem qp_hpm_try_counter(quipu_bank_reader *reader, uint32_t n);

/* Half the time that a counter takes to wrap, at four events a nanosecond. */
static inline uint64_t hpm_safe_interval(uint32_t width)
{
    return width >= 64 ? 0 : UINT64_C(1) << (width > 3 ? width - 3 : 0);
}

#endif

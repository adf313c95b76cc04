/* All that the driver does to the hardware. A build for a model defines QP_SNITCH_MODEL, and
 * supplies these functions. */
#ifndef QP_SNITCH_PORT_H
#define QP_SNITCH_PORT_H

#include <stdint.h>

#ifdef QP_SNITCH_MODEL

uint32_t qp_snitch_load(uintptr_t address);
void qp_snitch_store(uintptr_t address, uint32_t value);
uint32_t qp_snitch_hart_id(void);

#else

/* Aligned 32-bit words are the only accesses that all three variants take. */
static inline uint32_t qp_snitch_load(uintptr_t address)
{
    return *(const volatile uint32_t *)address;
}

static inline void qp_snitch_store(uintptr_t address, uint32_t value)
{
    *(volatile uint32_t *)address = value;
}

/* The caller's mhartid. Only firmware asks. */
static inline uint32_t qp_snitch_hart_id(void)
{
    uintptr_t id = 0;

#if defined(__riscv) && !defined(__linux__)
    /* csrr id, mhartid; as a number, so that -march need not name Zicsr. */
    __asm__ volatile(".insn i 0x73, 2, %0, x0, -236" : "=r"(id));
#endif
    return (uint32_t)id;
}

#endif
#endif

/* The register port. Tests name a model's header in HPM_MODEL, which defines the same.
 *
 * A CSR's number is part of the instruction, so `csr` and `base` must be constants. */
#ifndef RISCV_HPM_PORT_H
#define RISCV_HPM_PORT_H

#include <stdbool.h>
#include <stdint.h>

enum hpm_csr {
    CSR_MIE = 0x304,
    CSR_MCOUNTINHIBIT = 0x320,
    CSR_MHPMEVENT = 0x320, /* plus n, from 3 */
    CSR_MIP = 0x344,
    CSR_MCOUNTER = 0xb00, /* plus n */
    CSR_COUNTER = 0xc00,  /* plus n */
    CSR_HIGH_HALF = 0x80, /* added to either, on RV32 */
    CSR_SCOUNTOVF = 0xda0,
    CSR_MVENDORID = 0xf11,
    CSR_MARCHID = 0xf12,
    CSR_MHARTID = 0xf14
};

enum hpm_attempt { HPM_ATTEMPT_TRAPPED, HPM_ATTEMPT_DONE, HPM_ATTEMPT_IMPOSSIBLE };

/* Calls `body` with interrupts off, and abandons it if it traps. The trap vector and every other
 * trap register are left as they were. Impossible where the vector cannot be moved. */
enum hpm_attempt qp_hpm_attempt_in_m_mode(void (*body)(void *), void *arg);
enum hpm_attempt qp_hpm_attempt_in_s_mode(void (*body)(void *), void *arg);

#if defined(HPM_MODEL)
#include HPM_MODEL
#elif defined(__riscv)
#define HPM_XLEN __riscv_xlen
typedef unsigned long hpm_word;

/* GCC 12 took the CSR instructions out of the base set, which is all that -march may name. */
#if !defined(__clang__) && __GNUC__ >= 12
#define HPM_ASM(text) ".option push\n.option arch, +zicsr\n" text "\n.option pop"
#else
#define HPM_ASM(text) ".option push\n" text "\n.option pop"
#endif

#define HPM_READ(csr, value) __asm__ volatile(HPM_ASM("csrr %0, %1") : "=r"(value) : "i"(csr))
#define HPM_SET(csr, bits) __asm__ volatile(HPM_ASM("csrs %0, %1") : : "i"(csr), "r"(bits))
#define HPM_CLEAR(csr, bits) __asm__ volatile(HPM_ASM("csrc %0, %1") : : "i"(csr), "r"(bits))

#ifdef __riscv_compressed
#define HPM_JUMP_SIZE 2
#define HPM_ENTRY_END "c.j 2f"
#else
#define HPM_JUMP_SIZE 4
#define HPM_ENTRY_END "j 2f"
#endif

/* Jumps into a table that has `count` instructions for each n from 3 to 31, and skips the first
 * `skipped` of them. They have `value` as %0, and `other` as %4. */
#define HPM_INDEXED(instructions, count, skipped, base, n, value, other)                           \
    do {                                                                                           \
        hpm_word entry,                                                                            \
            offset = (4 * (count) + HPM_JUMP_SIZE) * ((hpm_word)(n)-3) + 4 * (skipped);            \
        __asm__ volatile(HPM_ASM("lla %1, 1f\n add %1, %1, %2\n jr %1\n"                           \
                                 ".set .Lcsr, %3 + 3\n"                                            \
                                 "1: .rept 29\n" instructions "\n" HPM_ENTRY_END "\n"              \
                                 ".set .Lcsr, .Lcsr + 1\n .endr\n 2:")                             \
                         : "+r"(value), "=&r"(entry)                                               \
                         : "r"(offset), "i"(base), "r"(other));                                    \
    } while (0)
#define HPM_WRITE_AT(base, n, value) HPM_INDEXED("csrw .Lcsr, %0", 1, 0, base, n, value, n)
#define HPM_WRITE_HALVES_AT(base, n, high, low)                                                    \
    HPM_INDEXED("csrw .Lcsr + 0x80, %4\n csrw .Lcsr, %0", 2, 0, base, n, low, high)

/* Writes `value` unless `only_read`, and then reads the register into it. */
#define HPM_ACCESS_AT(base, n, value, only_read)                                                   \
    HPM_INDEXED("csrw .Lcsr, %0\n csrr %0, .Lcsr", 2, only_read, base, n, value, n)
#endif

#endif

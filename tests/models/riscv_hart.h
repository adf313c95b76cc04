/* A RISC-V hart's counter CSRs, as the privileged specification describes them. This is the port
 * that components/riscv_hpm is compiled against, with HPM_XLEN 32 or 64. */
#ifndef MODEL_RISCV_HART_H
#define MODEL_RISCV_HART_H

#include <stdbool.h>
#include <stdint.h>

#if HPM_XLEN == 32
typedef uint32_t hpm_word;
#else
typedef uint64_t hpm_word;
#endif

#define HPM_READ(csr, value) ((value) = hart_read(csr))
#define HPM_SET(csr, bits) hart_write(csr, hart_read(csr) | (hpm_word)(bits))
#define HPM_CLEAR(csr, bits) hart_write(csr, hart_read(csr) & ~(hpm_word)(bits))
#define HPM_ACCESS_AT(base, n, value, only_read)                                                   \
    ((only_read) ? (void)0 : hart_write((base) + (n), value), (value) = hart_read((base) + (n)))
#define HPM_WRITE_AT(base, n, value) hart_write((base) + (n), value)
#define HPM_WRITE_HALVES_AT(base, n, high, low)                                                    \
    (hart_write((base) + CSR_HIGH_HALF + (n), high), hart_write((base) + (n), low))

enum hart_fault { HART_ABSENT, HART_WORKS, HART_TIED_TO_ZERO, HART_STUCK };

struct hart_counter {
    enum hart_fault fault;
    uint32_t width;
    uint64_t selector_bits; /* those that mhpmevent keeps */
    uint64_t selector, value;
};

/* Each CSR access takes one cycle, and retires one instruction. */
struct hart {
    char mode;
    uint64_t vendor, architecture, id;
    bool has_inhibit, has_sscofpmf, fixed_trap_vector;
    uint64_t busy_selector; /* an event that happens in every cycle; 0: none */
    uint32_t inhibit, open_to_lower_modes, mie, mip;
    uint64_t cycles;
    struct hart_counter counters[32];
};

extern struct hart model;

/* An M-mode hart with the fixed counters, and these programmable ones. */
void hart_reset(uint32_t programmable, uint32_t width);
void hart_run(uint64_t cycles);
void hart_event(uint64_t selector, uint64_t times);

/* An illegal access ends the attempt that it is in, or else raises SIGILL. */
hpm_word hart_read(uint32_t csr);
void hart_write(uint32_t csr, hpm_word value);

#endif

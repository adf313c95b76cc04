/* lint-flags: -DHPM_XLEN=64 -DHPM_MODEL="tests/models/riscv_hart.h" */
/* Reads outside the read path, which can afford shared prologues. */
#include "readers.h"

#ifdef HPM_XLEN

uint64_t qp_hpm_read(quipu_bank_reader *reader)
{
    uint64_t reading[QUIPU_READING_COUNTS + 1];

    reader(&reader, reading, 0);
    return reading[QUIPU_READING_COUNTS];
}

/* Loads, stores, arithmetic, and branches that are hard to predict. */
static void work(void)
{
    volatile uint32_t noise = 1;

    for (int i = 0; i < 64; i++)
        noise = noise & 1 ? noise >> 1 ^ 0xa3000000 : noise / 2;
}

enum hpm_problem qp_hpm_try_counter(quipu_bank_reader *reader, uint32_t n)
{
    /* A 32 kHz timer ticks once in 100,000 cycles of a fast core. */
    int rounds = n == HPM_TIME ? 1000 : 16;
    uint64_t first = qp_hpm_read(reader);

    while (rounds-- > 0) {
        work();
        if (qp_hpm_read(reader) != first)
            return HPM_FINE;
    }
    if (n >= HPM_FIRST_PROGRAMMABLE)
        return HPM_IDLE;
    return first ? HPM_FROZEN : HPM_TIED_TO_ZERO;
}

#endif

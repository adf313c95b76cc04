/* lint-flags: -DHPM_XLEN=64 -DHPM_MODEL="tests/models/riscv_hart.h" */
#include "hart.h"

/* These four stay out of line, because each copy would bring its table. */
__attribute__((noinline)) hpm_word qp_hpm_selector(uint32_t n)
{
    hpm_word selector = 0;

    HPM_READ_AT(CSR_MHPMEVENT, n, selector);
    return selector;
}

__attribute__((noinline)) void qp_hpm_select(uint32_t n, hpm_word selector)
{
    HPM_WRITE_AT(CSR_MHPMEVENT, n, selector);
}

__attribute__((noinline)) static void write_low(uint32_t n, hpm_word low)
{
    HPM_WRITE_AT(CSR_MCOUNTER, n, low);
}

__attribute__((noinline)) void qp_hpm_write(uint32_t n, uint64_t count)
{
#if HPM_XLEN == 32
    hpm_word high = (hpm_word)(count >> 32);

    /* Or the old low half might carry into the new high one. */
    write_low(n, 0);
    HPM_WRITE_AT(CSR_MCOUNTER + CSR_HIGH_HALF, n, high);
#endif
    write_low(n, (hpm_word)count);
}

uint32_t qp_hpm_inhibited(const struct hpm_hart *hart)
{
    hpm_word inhibited = 0;

    if (hart->can_inhibit)
        HPM_READ(CSR_MCOUNTINHIBIT, inhibited);
    return (uint32_t)inhibited;
}

void qp_hpm_take(struct hpm_hart *hart, uint32_t n)
{
    if (hart->users[n]++ == 0 && qp_hpm_inhibited(hart) & HPM_BIT(n)) {
        hart->were_inhibited |= HPM_BIT(n);
        HPM_CLEAR(CSR_MCOUNTINHIBIT, HPM_BIT(n));
    }
}

void qp_hpm_release(struct hpm_hart *hart, uint32_t n)
{
    if (--hart->users[n] > 0)
        return;
    if (n >= HPM_FIRST_PROGRAMMABLE)
        qp_hpm_select(n, 0);
    if (hart->were_inhibited & HPM_BIT(n))
        HPM_SET(CSR_MCOUNTINHIBIT, HPM_BIT(n));
    hart->were_inhibited &= ~HPM_BIT(n);
}

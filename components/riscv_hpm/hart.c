/* lint-flags: -DHPM_XLEN=64 -DHPM_MODEL="tests/models/riscv_hart.h" */
#include "hart.h"

/* It stays out of line, as the counters' writer does, because each copy would bring its table. */
__attribute__((noinline)) static hpm_word access_selector(uint32_t n, hpm_word selector,
                                                          bool only_read)
{
    HPM_ACCESS_AT(CSR_MHPMEVENT, n, selector, only_read);
    return selector;
}

hpm_word qp_hpm_selector(uint32_t n)
{
    return access_selector(n, 0, true);
}

hpm_word qp_hpm_select(uint32_t n, hpm_word selector)
{
    return access_selector(n, selector, false);
}

#if HPM_XLEN == 32
__attribute__((noinline)) static void write_halves(uint32_t n, hpm_word low, hpm_word high)
{
    HPM_WRITE_HALVES_AT(CSR_MCOUNTER, n, high, low);
}

void qp_hpm_write(uint32_t n, uint64_t count)
{
    /* Or the old low half might carry into the new high one. */
    write_halves(n, 0, 0);
    write_halves(n, (hpm_word)count, (hpm_word)(count >> 32));
}
#else
__attribute__((noinline)) void qp_hpm_write(uint32_t n, uint64_t count)
{
    HPM_WRITE_AT(CSR_MCOUNTER, n, count);
}
#endif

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

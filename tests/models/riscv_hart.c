/* lint-flags: -DHPM_XLEN=64 -DHPM_MODEL="tests/models/riscv_hart.h" */
#include "components/riscv_hpm/port.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

#define OVERFLOWED (UINT64_C(1) << 63)
#define NOT_IN_M_MODE (UINT64_C(1) << 62)
#define EVENT_BITS (UINT64_MAX >> 8)

struct hart model;
static jmp_buf *trap_vector;

void hart_reset(uint32_t programmable, uint32_t width)
{
    model = (struct hart){.mode = 'm', .has_inhibit = true};
    for (uint32_t n = 0; n < 32; n++)
        if (n < 3 || programmable >> n & 1)
            model.counters[n] =
                (struct hart_counter){HART_WORKS, n < 3 ? 64 : width, UINT64_MAX, 0, 0};
}

static uint64_t mask_of(const struct hart_counter *counter)
{
    return UINT64_MAX >> (64 - counter->width);
}

static void advance(uint32_t n, uint64_t times)
{
    struct hart_counter *counter = &model.counters[n];

    if (counter->fault != HART_WORKS || (n != 1 && model.inhibit >> n & 1))
        return;
    if (model.has_sscofpmf && n >= 3 && times > mask_of(counter) - counter->value) {
        if (!(counter->selector & OVERFLOWED))
            model.mip |= 1 << 13;
        counter->selector |= OVERFLOWED;
    }
    counter->value = (counter->value + times) & mask_of(counter);
}

void hart_event(uint64_t selector, uint64_t times)
{
    for (uint32_t n = 3; n < 32 && selector; n++)
        if ((model.counters[n].selector & (EVENT_BITS | NOT_IN_M_MODE)) == selector)
            advance(n, times);
}

void hart_run(uint64_t cycles)
{
    model.cycles += cycles;
    for (uint32_t n = 0; n < 3; n++)
        advance(n, cycles);
    hart_event(model.busy_selector, cycles);
}

static void require(bool legal)
{
    if (!legal && trap_vector)
        longjmp(*trap_vector, 1);
    if (!legal)
        raise(SIGILL);
}

/* NULL when `csr` is not a counter. */
static struct hart_counter *counter_at(uint32_t csr)
{
    uint32_t n = csr % 32, base = (csr - n) & ~(uint32_t)CSR_HIGH_HALF;

    if (base != CSR_COUNTER && base != CSR_MCOUNTER)
        return NULL;
    require(model.counters[n].fault != HART_ABSENT && (HPM_XLEN == 32 || !(csr & CSR_HIGH_HALF)));
    require(base == CSR_COUNTER ? model.mode == 'm' || model.open_to_lower_modes >> n & 1
                                : model.mode == 'm' && n != 1);
    return &model.counters[n];
}

static struct hart_counter *selector_at(uint32_t csr)
{
    require(csr >= CSR_MHPMEVENT + 3 && csr < CSR_MHPMEVENT + 32);
    require(model.counters[csr % 32].fault != HART_ABSENT);
    return &model.counters[csr % 32];
}

static uint64_t read_control(uint32_t csr)
{
    require(model.mode == 'm');
    switch (csr) {
    case CSR_MCOUNTINHIBIT:
        require(model.has_inhibit);
        return model.inhibit;
    case CSR_SCOUNTOVF:
        require(model.has_sscofpmf);
        return 0;
    case CSR_MIE:
        return model.mie;
    case CSR_MIP:
        return model.mip;
    case CSR_MVENDORID:
        return model.vendor;
    case CSR_MARCHID:
        return model.architecture;
    case CSR_MHARTID:
        return model.id;
    default:
        return selector_at(csr)->selector;
    }
}

hpm_word hart_read(uint32_t csr)
{
    const struct hart_counter *counter = counter_at(csr);
    uint64_t value = counter ? counter->value >> (csr & CSR_HIGH_HALF ? 32 : 0) : read_control(csr);

    hart_run(1);
    return (hpm_word)value;
}

static void write_counter(struct hart_counter *counter, uint32_t csr, uint64_t value)
{
    require(csr < CSR_COUNTER);
    if (HPM_XLEN == 32)
        value = csr & CSR_HIGH_HALF ? value << 32 | (uint32_t)counter->value
                                    : counter->value >> 32 << 32 | value;
    if (counter->fault == HART_WORKS)
        counter->value = value & mask_of(counter);
}

void hart_write(uint32_t csr, hpm_word value)
{
    struct hart_counter *counter = counter_at(csr);

    hart_run(1);
    if (counter) {
        write_counter(counter, csr, value);
        return;
    }
    read_control(csr);
    if (csr == CSR_MCOUNTINHIBIT)
        model.inhibit = (uint32_t)value;
    else if (csr == CSR_MIE)
        model.mie = (uint32_t)value;
    else if (csr == CSR_MIP)
        model.mip = (uint32_t)value;
    else
        selector_at(csr)->selector = value & selector_at(csr)->selector_bits;
}

static enum hpm_attempt attempt(char mode, void (*body)(void *), void *arg)
{
    jmp_buf here;
    volatile enum hpm_attempt result = HPM_ATTEMPT_TRAPPED;

    require(model.mode == mode);
    if (model.fixed_trap_vector)
        return HPM_ATTEMPT_IMPOSSIBLE;
    trap_vector = &here;
    if (setjmp(here) == 0) {
        body(arg);
        result = HPM_ATTEMPT_DONE;
    }
    trap_vector = NULL;
    return result;
}

enum hpm_attempt qp_hpm_attempt_in_m_mode(void (*body)(void *), void *arg)
{
    return attempt('m', body, arg);
}

enum hpm_attempt qp_hpm_attempt_in_s_mode(void (*body)(void *), void *arg)
{
    return attempt('s', body, arg);
}

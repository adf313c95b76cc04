/* lint-flags: -DHPM_XLEN=64 -DHPM_MODEL="tests/models/riscv_hart.h" */
/* The core plans one set at a time. So that several can run, a bank treats its plan as a wish:
 * when enabled it shares a counter that has its event already, or else takes any that is free. */
#include "bank.h"

#include "hart.h"

#define OVERFLOW_INTERRUPT HPM_BIT(13) /* LCOFI, in mie and mip */
#define CAN_INTERRUPT (HPM_XLEN == 64)

struct member {
    quipu_bank_reader *read;
    hpm_word selector; /* 0: counter `n` as it is */
    uint32_t allowed;
    uint32_t n;
#if CAN_INTERRUPT
    uint64_t period;
    uint64_t offset; /* the count, less what the register holds */
    uint32_t width;
#endif
};

struct bank {
    quipu_bank_reader *first_read; /* for qp_hpm_read_through */
    struct hpm_hart *hart;
    uint32_t count;
    uint32_t held; /* how many members, from the first, have their counter */
    struct member members[];
};

__attribute__((noinline)) static uint32_t narrowest(const struct hpm_hart *hart, uint32_t counters)
{
    uint32_t width = 64;

    for (uint32_t n = 0; n < HPM_COUNTERS; n++)
        if (counters & HPM_BIT(n) && hart->width[n] < width)
            width = hart->width[n];
    return width;
}

#if CAN_INTERRUPT
static bool interrupts(const struct member *member)
{
    return member->period != 0;
}

/* A counter that interrupts counts up to 0, and is then wound back. */
static uint64_t signed_count(const struct member *member)
{
    uint32_t spare = 64 - member->width;

    return (uint64_t)((int64_t)(qp_hpm_read(member->read) << spare) >> spare);
}

/* It stands still while the bank is off, so that the core's periods keep step with its own. */
static uint64_t unwound_count(const struct bank *bank, const struct member *member)
{
    const volatile uint64_t *offset = &member->offset;
    uint64_t seen, count;

    do {
        seen = *offset;
        count = seen + (bank->held ? signed_count(member) : 0);
    } while (seen != *offset);
    return count;
}

static void wind(struct member *member, uint64_t count)
{
    uint64_t start = count % member->period - member->period;

    qp_hpm_write(member->n, start);
    member->offset = count - start;
}

/* A fixed counter cannot interrupt, but a programmable one can count the same. */
static bool accept_period(const struct hpm_hart *hart, struct member *member, uint64_t period)
{
    uint32_t width = narrowest(hart, hart->programmable);

    if (!hart->sscofpmf || !hart->programmable || period >> (width - 1))
        return false;
    if (!member->selector) {
        if ((member->n != HPM_CYCLE && member->n != HPM_INSTRET) ||
            !(hart->core->flags & HPM_SBI_NUMBERS))
            return false;
        member->selector = hpm_sbi_selector(member->n);
        member->allowed = hart->programmable;
    }
    member->period = period;
    member->width = width;
    return true;
}

static void arm(struct hpm_hart *hart, struct member *member)
{
    wind(member, member->offset);
    hart->interrupting |= HPM_BIT(member->n);
    HPM_SET(CSR_MIE, OVERFLOW_INTERRUPT);
}

static void disarm(struct hpm_hart *hart, struct member *member)
{
    member->offset += signed_count(member);
    hart->interrupting &= ~HPM_BIT(member->n);
    if (!hart->interrupting) {
        HPM_CLEAR(CSR_MIE, OVERFLOW_INTERRUPT);
        HPM_CLEAR(CSR_MIP, OVERFLOW_INTERRUPT);
    }
}

void qp_hpm_acknowledge(void *self)
{
    struct bank *bank = self;

    HPM_CLEAR(CSR_MIP, OVERFLOW_INTERRUPT);
    for (struct member *member = bank->members; member < bank->members + bank->held; member++)
        if (interrupts(member) && qp_hpm_selector(member->n) & HPM_OVERFLOWED) {
            qp_hpm_select(member->n, member->selector);
            wind(member, unwound_count(bank, member));
        }
}
#else
#define interrupts(member) false
#define unwound_count(bank, member) 0
#define accept_period(hart, member, period) false
#define arm(hart, member) ((void)0)
#define disarm(hart, member) ((void)0)

void qp_hpm_acknowledge(void *self)
{
    (void)self;
}
#endif

/* A reader zeroes the two words before its count, hence the order. */
static uint32_t read_all(void *self, uint64_t *reading, uint64_t now)
{
    struct bank *bank = self;

    for (uint32_t i = bank->count; i-- > 0;) {
        bank->members[i].read(&bank->members[i].read, reading + i, now);
        if (interrupts(&bank->members[i]))
            reading[QUIPU_READING_COUNTS + i] = unwound_count(bank, &bank->members[i]);
    }
    return QUIPU_EXACT;
}

static bool same_event(hpm_word a, hpm_word b)
{
    return !((a ^ b) & HPM_EVENT_BITS);
}

/* Returns 0 when there is none. */
static uint32_t find_counter(const struct hpm_hart *hart, const struct member *member)
{
    uint32_t found = 0;

    for (uint32_t n = HPM_FIRST_PROGRAMMABLE; n < HPM_COUNTERS; n++) {
        bool allowed = member->allowed & HPM_BIT(n);
        hpm_word selector;

        if (!(hart->programmable & HPM_BIT(n)))
            continue;
        selector = qp_hpm_selector(n);
        if (allowed && selector == member->selector && hart->users[n] && !interrupts(member) &&
            !(hart->interrupting & HPM_BIT(n)))
            return n;
        if (hart->core->flags & HPM_QEMU && same_event(selector, member->selector))
            return 0;
        if (allowed && !selector && (!found || n == member->n))
            found = n;
    }
    return found;
}

static bool hold(struct hpm_hart *hart, struct member *member)
{
    if (member->selector) {
        uint32_t n = find_counter(hart, member);

        if (!n)
            return false;
        member->n = n;
        member->read = hart->readers[n];
        if (!hart->users[n])
            qp_hpm_select(n, member->selector);
    }
    if (member->selector || member->n < HPM_FIRST_PROGRAMMABLE)
        qp_hpm_take(hart, member->n);
    if (interrupts(member))
        arm(hart, member);
    return true;
}

static void let_go(struct bank *bank)
{
    while (bank->held > 0) {
        struct member *member = &bank->members[--bank->held];

        if (interrupts(member))
            disarm(bank->hart, member);
        if (member->selector || member->n < HPM_FIRST_PROGRAMMABLE)
            qp_hpm_release(bank->hart, member->n);
    }
}

int qp_hpm_enable(void *self, int on, struct quipu_error *err)
{
    struct bank *bank = self;
    hpm_word id = 0;

    if (bank->hart->mode == 'm')
        HPM_READ(CSR_MHARTID, id);
    if (id != bank->hart->id)
        return qp_hpm_fail(err, HPM_OTHER_HART, NULL);
    while (on && bank->held < bank->count && hold(bank->hart, &bank->members[bank->held]))
        bank->held++;
    bank->first_read = bank->members->read;
    if (on && bank->held == bank->count)
        return 0;
    let_go(bank);
    return qp_hpm_fail(err, on ? HPM_BUSY : HPM_FINE, NULL);
}

void qp_hpm_close(void *self)
{
    struct bank *bank = self;

    let_go(bank);
    bank->hart->host->release(bank->hart->host, bank);
}

/* Whether the member needs a second counter for the event of an earlier one. */
static bool repeats_event(const struct bank *bank, const struct member *member)
{
    for (const struct member *other = bank->members; member->selector && other < member; other++)
        if (other->selector && same_event(other->selector, member->selector) &&
            (other->selector != member->selector || other->allowed != member->allowed ||
             interrupts(other) || interrupts(member)))
            return true;
    return false;
}

int qp_hpm_open(void *state, struct quipu_request *request, struct quipu_bank *opened,
                struct quipu_error *err)
{
    struct hpm_hart *hart = state;
    struct bank *bank =
        hart->host->allocate(hart->host, sizeof *bank + request->count * sizeof *bank->members);
    uint32_t used = 0;

    if (!bank)
        return qp_hpm_fail(err, HPM_NO_MEMORY, NULL);
    bank->hart = hart;
    opened->flags = QUIPU_BANK_INTERRUPTS;
    for (; bank->count < request->count; bank->count++) {
        struct quipu_counter *counter = request->counters[bank->count];
        struct member *member = &bank->members[bank->count];

        member->selector = (hpm_word)counter->config[0];
        member->allowed = (uint32_t)counter->slots;
        member->n = (uint32_t)counter->slot;
        if (counter->period && !accept_period(hart, member, counter->period))
            opened->flags = 0;
        if (hart->core->flags & HPM_QEMU && repeats_event(bank, member)) {
            request->culprit = bank->count;
            qp_hpm_close(bank);
            return qp_hpm_fail(err, HPM_EVENT_TWICE, NULL);
        }
        member->read = hart->readers[member->n];
        counter->width = narrowest(hart, member->allowed);
        used |= member->allowed;
    }
    bank->first_read = bank->members->read;
    opened->self = bank;
    opened->max_interval_ns = hpm_safe_interval(narrowest(hart, used));
    if (bank->count > 1 || interrupts(bank->members))
        opened->read = read_all;
    else
        opened->read = bank->members->selector ? qp_hpm_read_through : bank->members->read;
    return 0;
}

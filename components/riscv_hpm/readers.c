/* lint-flags: -DHPM_XLEN=64 -DHPM_MODEL="tests/models/riscv_hart.h" */
#include "readers.h"

#ifdef HPM_XLEN

#if __has_attribute(noipa)
#define SHARED_ENDING __attribute__((noipa))
#else
#define SHARED_ENDING __attribute__((noinline))
#endif

__attribute__((always_inline)) static inline uint32_t fill(uint64_t *reading, uint64_t count)
{
    /* Word by word, the times are stored straight from the zero register. */
    typedef volatile hpm_word __attribute__((may_alias)) time_word;
    time_word *times = (time_word *)reading;

    times[0] = 0;
    times[1] = 0;
    if (HPM_XLEN == 32) {
        times[2] = 0;
        times[3] = 0;
    }
    reading[QUIPU_READING_COUNTS] = count;
    return QUIPU_EXACT;
}

/* `deliver` starts with a reader's arguments, so that each reader ends in a plain jump to it. */
#if HPM_XLEN == 64
SHARED_ENDING static uint32_t deliver(void *self, uint64_t *reading, uint64_t count)
{
    (void)self;
    return fill(reading, count);
}

#define READER(name, csr)                                                                          \
    static uint32_t name(void *self, uint64_t *reading, uint64_t now)                              \
    {                                                                                              \
        hpm_word count;                                                                            \
                                                                                                   \
        (void)now;                                                                                 \
        HPM_READ(csr, count);                                                                      \
        return deliver(self, reading, count);                                                      \
    }
#else
/* The low half may carry between the reads. */
SHARED_ENDING static uint32_t deliver(void *self, uint64_t *reading, hpm_word low, hpm_word high,
                                      hpm_word high_before)
{
    if (__builtin_expect(high != high_before, 0))
        return qp_hpm_read_through(self, reading, 0);
    return fill(reading, (uint64_t)high << 32 | low);
}

#define READER(name, csr)                                                                          \
    static uint32_t name(void *self, uint64_t *reading, uint64_t now)                              \
    {                                                                                              \
        hpm_word high_before, low, high;                                                           \
                                                                                                   \
        (void)now;                                                                                 \
        HPM_READ((csr) + CSR_HIGH_HALF, high_before);                                              \
        HPM_READ(csr, low);                                                                        \
        HPM_READ((csr) + CSR_HIGH_HALF, high);                                                     \
        return deliver(self, reading, low, high, high_before);                                     \
    }
#endif

/* clang-format off */
#define EACH_FROM_INSTRET(X)                                                                       \
    X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18)  \
    X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
#define DEFINE_USER(n) READER(user_##n, CSR_COUNTER + (n))
#define DEFINE_MACHINE(n) READER(machine_##n, CSR_MCOUNTER + (n))
#define USER(n) user_##n,
#define MACHINE(n) machine_##n,

DEFINE_USER(0) DEFINE_USER(1) EACH_FROM_INSTRET(DEFINE_USER)
DEFINE_MACHINE(0) EACH_FROM_INSTRET(DEFINE_MACHINE)

quipu_bank_reader *const qp_hpm_user_readers[HPM_COUNTERS] = {
    user_0, user_1, EACH_FROM_INSTRET(USER)};

/* The timer has no machine-mode CSR. */
quipu_bank_reader *const qp_hpm_machine_readers[HPM_COUNTERS] = {
    machine_0, user_1, EACH_FROM_INSTRET(MACHINE)};
/* clang-format on */

uint32_t qp_hpm_read_through(void *self, uint64_t *reading, uint64_t now)
{
    return (*(quipu_bank_reader *const *)self)(self, reading, now);
}

#endif

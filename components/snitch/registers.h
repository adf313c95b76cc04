/* The counter block of a cluster's peripheral. `block` is the address of its first register. */
#ifndef QP_SNITCH_REGISTERS_H
#define QP_SNITCH_REGISTERS_H

#include "components/snitch/port.h"

#define QP_SNITCH_COUNTERS 16
#define QP_SNITCH_ALL_COUNTERS UINT32_C(0xffff)

/* Three arrays of 64-bit slots. What follows them is not ours. */
#define QP_SNITCH_ENABLE 0x000U
#define QP_SNITCH_SELECT 0x080U
#define QP_SNITCH_COUNT 0x100U
#define QP_SNITCH_BLOCK_SIZE 0x180U

enum qp_snitch_variant {
    QP_SNITCH_UNKNOWN = 0,
    QP_SNITCH_2023 = 2023, /* one enable bit for each metric */
    QP_SNITCH_2024 = 2024, /* one enable bit, and the metric in the select word */
    QP_SNITCH_2026 = 2026  /* the same, and a slot's upper word can be read */
};

struct qp_snitch_words {
    uint32_t enable;
    uint32_t select;
};

/* `source` is a hart or a DMA channel. */
struct qp_snitch_words qp_snitch_encode(enum qp_snitch_variant variant, uint32_t metric,
                                        uint32_t source);

/* Whoever writes to a counter must have claimed it. */

/* QP_SNITCH_UNKNOWN when the registers answer as no variant does. It disturbs the count. */
enum qp_snitch_variant qp_snitch_identify(uintptr_t block, uint32_t counter);

/* Leaves the counter stopped, at zero, and ready for its enable word. */
void qp_snitch_prepare(uintptr_t block, uint32_t counter, uint32_t select);

static inline uintptr_t qp_snitch_slot(uintptr_t block, uint32_t array, uint32_t counter)
{
    return block + array + 8 * (uintptr_t)counter;
}

static inline void qp_snitch_set_enable(uintptr_t block, uint32_t counter, uint32_t enable)
{
    qp_snitch_store(qp_snitch_slot(block, QP_SNITCH_ENABLE, counter), enable);
}

/* How many of a count's 48 bits a 32-bit core can read. */
static inline uint32_t qp_snitch_width(enum qp_snitch_variant variant)
{
    return variant == QP_SNITCH_2026 ? 48 : 32;
}

static inline uint64_t qp_snitch_count(uintptr_t block, enum qp_snitch_variant variant,
                                       uint32_t counter)
{
    const uintptr_t slot = qp_snitch_slot(block, QP_SNITCH_COUNT, counter);
    uint32_t high, low, high_before;

    /* The older buses answer all ones for an upper word. */
    if (variant != QP_SNITCH_2026)
        return qp_snitch_load(slot);

    /* Nothing latches the halves together. */
    high = qp_snitch_load(slot + 4);
    do {
        high_before = high;
        low = qp_snitch_load(slot);
        high = qp_snitch_load(slot + 4);
    } while (high != high_before);
    return (uint64_t)high << 32 | low;
}

#endif

#include "components/snitch/registers.h"

#define SELECT_METRIC_SHIFT 16

struct qp_snitch_words qp_snitch_encode(enum qp_snitch_variant variant, uint32_t metric,
                                        uint32_t source)
{
    if (variant == QP_SNITCH_2023)
        return (struct qp_snitch_words){UINT32_C(1) << metric, source};
    return (struct qp_snitch_words){1, metric << SELECT_METRIC_SHIFT | source};
}

static uint32_t echo(uintptr_t address, uint32_t value)
{
    qp_snitch_store(address, value);
    return qp_snitch_load(address);
}

/* There is no version register, and reset values prove nothing once other software has run. */
enum qp_snitch_variant qp_snitch_identify(uintptr_t block, uint32_t counter)
{
    const uintptr_t enable = qp_snitch_slot(block, QP_SNITCH_ENABLE, counter);
    const uint32_t saved = qp_snitch_load(enable);
    const uint32_t upper = qp_snitch_load(enable + 4);
    uint32_t bit_0, bit_1;

    /* A wrong address may hold someone's data, or a ROM: write only to what could be the block. */
    if (upper != UINT32_MAX && (upper != 0 || saved > 1))
        return QP_SNITCH_UNKNOWN;
    bit_0 = echo(enable, 1);
    bit_1 = echo(enable, 2);
    qp_snitch_store(enable, saved);
    if (bit_0 != 1)
        return QP_SNITCH_UNKNOWN;
    if (bit_1 == 0)
        return upper == 0 ? QP_SNITCH_2026 : QP_SNITCH_2024;
    return bit_1 == 2 && upper != 0 ? QP_SNITCH_2023 : QP_SNITCH_UNKNOWN;
}

void qp_snitch_prepare(uintptr_t block, uint32_t counter, uint32_t select)
{
    qp_snitch_set_enable(block, counter, 0);
    qp_snitch_store(qp_snitch_slot(block, QP_SNITCH_SELECT, counter), select);
    qp_snitch_store(qp_snitch_slot(block, QP_SNITCH_COUNT, counter), 0);
}

/* Reads and laps as bare numbers, for callers that have no place for flags. */
#include "framework/core/set.h"

#if !QP_BARE_METAL

/* Partial at full coverage means that counts were lost, and not that the target was elsewhere. */
static bool has_count(const struct quipu_value *value)
{
    return !(value->quality & (QUIPU_UNAVAILABLE | QUIPU_UNCERTAIN)) &&
           !((value->quality & QUIPU_PARTIAL) && value->coverage == QUIPU_FULL_COVERAGE);
}

__attribute__((noinline)) static int give_counts(const struct quipu_set *set, const uint64_t *now,
                                                 bool adds, uint64_t *counts)
{
    const size_t whole = set->changing ? 0 : qp_whole_bank(set, set->base, now);
    int rc = 0;

    if (whole && !adds) {
        for (size_t i = 0, word = whole + QP_BANK_HEADER_WORDS; i < set->value_count; i++)
            counts[i] = now[word + i] - set->base[word + i];
        return 0;
    }
    for (size_t i = 0; i < set->value_count; i++) {
        const struct quipu_value value = qp_set_value(set, i, now);

        if (has_count(&value))
            counts[i] = value.count + (adds ? counts[i] : 0);
        else if (!adds)
            counts[i] = QUIPU_NO_COUNT;
        rc = has_count(&value) ? rc : QUIPU_EUNAVAILABLE;
    }
    return rc;
}

__attribute__((noinline)) static int take_in_full(struct quipu_set *set, bool adds,
                                                  uint64_t *counts)
{
    uint64_t on_stack[QP_STACK_WORDS];
    const uint64_t *now;
    int rc;

    if (!set || !counts)
        return QUIPU_EINVAL;
    if (qp_set_only_plans(set))
        return QUIPU_ESTATE;
    now = qp_set_latest(set, on_stack);
    rc = give_counts(set, now, adds, counts);
    if (adds)
        qp_set_rebase(set, now);
    return rc;
}

QP_UNPROTECTED int quipu_set_counts(struct quipu_set *set, uint64_t *counts)
{
    uint64_t now[QP_STACK_WORDS];
    const uint64_t *base;
    uint32_t quality;
    size_t i;

    if (__builtin_expect(!set || !counts || !set->flat_read, 0))
        return take_in_full(set, false, counts);
    quality = set->flat_read(set->flat_self, now + QP_FIRST_BANK_WORD + 1, 0);
    if (__builtin_expect(quality != 0, 0)) {
        now[QP_FIRST_BANK_WORD] = quality;
        return give_counts(set, now, false, counts);
    }
    base = set->base + QP_FLAT_COUNTS;
    i = set->value_count;
    do
        counts[i - 1] = now[QP_FLAT_COUNTS + i - 1] - base[i - 1];
    while (--i);
    return 0;
}

QP_UNPROTECTED int quipu_set_accumulate(struct quipu_set *set, uint64_t *sums)
{
    uint64_t now[QP_STACK_WORDS];
    struct quipu_value *flat;
    uint64_t *base;

    if (__builtin_expect(!set || !sums || !set->flat_read, 0))
        return take_in_full(set, true, sums);
    if (!qp_set_capture_flat(set, now))
        qp_set_capture(set, now);
    base = set->base;
    if (__builtin_expect(!qp_ran_throughout(QP_FIRST_BANK_WORD, base, now), 0)) {
        const int rc = give_counts(set, now, true, sums);

        qp_set_rebase(set, now);
        return rc;
    }
    base[0] = now[0];
    __builtin_memcpy(base + QP_FIRST_BANK_WORD + 1, now + QP_FIRST_BANK_WORD + 1,
                     QUIPU_READING_COUNTS * sizeof *now);
    flat = set->flat_base;
    for (size_t i = 0, count = set->value_count; i < count; i++, flat++) {
        sums[i] += now[QP_FLAT_COUNTS + i] - flat->count;
        base[QP_FLAT_COUNTS + i] = flat->count = now[QP_FLAT_COUNTS + i];
    }
    return 0;
}

#endif

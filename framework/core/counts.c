/* Reads and laps as bare numbers, for callers that have no place for flags. */
#include "framework/core/hot.h"
#include "framework/core/set.h"

#if !QP_BARE_METAL

__attribute__((noinline)) static int give_counts(const struct quipu_set *set, const uint64_t *now,
                                                 bool adds, uint64_t *counts)
{
    int rc = 0;

    for (size_t i = 0; i < set->value_count; i++) {
        const struct quipu_value value = qp_set_value(set, i, now);

        if (qp_has_count(&value))
            counts[i] = value.count + (adds ? counts[i] : 0);
        else if (!adds)
            counts[i] = QUIPU_NO_COUNT;
        rc = qp_has_count(&value) ? rc : QUIPU_EUNAVAILABLE;
    }
    return rc;
}

__attribute__((always_inline)) static inline int
subtract(const struct quipu_set *set, size_t bank_word, const uint64_t *now, uint64_t *counts)
{
    const uint64_t *const base = set->base + bank_word + QP_BANK_HEADER_WORDS;
    size_t i = set->value_count;

    now += bank_word + QP_BANK_HEADER_WORDS;
    do
        counts[i - 1] = now[i - 1] - base[i - 1];
    while (--i);
    return 0;
}

__attribute__((noinline)) static int take_in_full(struct quipu_set *set, bool adds,
                                                  uint64_t *counts)
{
    uint64_t on_stack[QP_STACK_WORDS];
    const uint64_t *now;
    size_t whole;
    int rc;

    if (!set || !counts)
        return QUIPU_EINVAL;
    if (qp_set_only_plans(set))
        return QUIPU_ESTATE;
    now = qp_set_latest(set, on_stack);
    if (!adds && !set->changing && (whole = qp_whole_bank(set, set->base, now)))
        return subtract(set, whole, now, counts);
    rc = give_counts(set, now, adds, counts);
    if (adds)
        qp_set_rebase(set, now);
    return rc;
}

QP_UNPROTECTED int quipu_set_counts(struct quipu_set *set, uint64_t *counts)
{
    uint64_t now[QP_STACK_WORDS];
    uint32_t quality;
    size_t whole;

    if (__builtin_expect(!set || !counts || !set->flat_read || qp_in_unseen_child(), 0)) {
        if (set && counts && !set->running && !set->changing &&
            (whole = qp_whole_bank(set, set->base, set->last)))
            return subtract(set, whole, set->last, counts);
        return take_in_full(set, false, counts);
    }
    quality = set->flat_read(set->flat_self, now + QP_FIRST_BANK_WORD + 1, 0);
    if (__builtin_expect(quality != 0, 0)) {
        now[0] = 0; /* nobody has read the clock */
        now[QP_FIRST_BANK_WORD] = quality;
        return give_counts(set, now, false, counts);
    }
    return subtract(set, QP_FIRST_BANK_WORD, now, counts);
}

QP_UNPROTECTED int quipu_set_accumulate(struct quipu_set *set, uint64_t *sums)
{
    uint64_t now[QP_STACK_WORDS];
    uint64_t *base;
    size_t word;

    if (__builtin_expect(!set || !sums || !set->running || set->words > QP_STACK_WORDS ||
                             qp_in_unseen_child(),
                         0))
        return take_in_full(set, true, sums);
    if (!qp_capture_flat(set->flat_read_timed, set->flat_self, now))
        qp_set_capture(set, now);
    base = set->base;
    if (__builtin_expect(!(word = qp_whole_bank(set, base, now)), 0)) {
        const int rc = give_counts(set, now, true, sums);

        qp_set_rebase(set, now);
        return rc;
    }
    word += QP_BANK_HEADER_WORDS;
    for (size_t i = set->value_count; i-- > 0;) {
        sums[i] += now[word + i] - base[word + i];
        base[word + i] = now[word + i];
    }
    if (set->flat)
        __builtin_memcpy(base, now, QP_FLAT_COUNTS * sizeof *now);
    else
        qp_set_rebase(set, now);
    return 0;
}

#endif

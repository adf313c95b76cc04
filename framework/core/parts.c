/* Keeps parts from exceeding their whole. The scheduler accounts a switch and an exit to a thread
 * for longer than its perf events run, and no two banks are read at one instant. */
#include "framework/core/set.h"

#if !QP_BARE_METAL

static bool is_called(const struct qp_value *value, const char *name)
{
    return value->terms && quipu_text_equal(value->terms->counter->native_name, name);
}

void qp_parts_find(struct quipu_set *set)
{
    set->parts = set->parts_end = (struct qp_part *)set->flat_end;
    for (uint32_t i = 0; i < set->value_count; i++) {
        const struct qp_counter *counter =
            set->values[i].terms ? set->values[i].terms->counter : NULL;
        const char *whole = counter ? counter->first_user->event.part_of : NULL;
        struct qp_part part = {.value = i};

        while (whole && part.whole < set->value_count &&
               !is_called(&set->values[part.whole], whole))
            part.whole++;
        if (!whole || part.whole == set->value_count)
            continue;
        for (const struct qp_part *earlier = set->parts; earlier < set->parts_end; earlier++)
            part.is_repeated |= is_called(&set->values[earlier->value], counter->native_name);
        *set->parts_end++ = part;
    }
    set->bounds_parts = set->parts_end > set->parts && qp_set_is_own(set);
}

/* Tallies and values differ in their size, and in where they have their quality. */
static void bound(const struct quipu_set *set, char *items, size_t size, size_t quality_at)
{
#define COUNT(index) (*(uint64_t *)(void *)(items + (index)*size))
#define QUALITY(index) (*(uint32_t *)(void *)(items + (index)*size + quality_at))
    for (const struct qp_part *first = set->parts; first < set->parts_end; first++) {
        const uint64_t whole = COUNT(first->whole);
        uint64_t sum = 0, given = 0;

        for (const struct qp_part *part = first; part < set->parts_end; part++)
            if (part->whole == first->whole && !part->is_repeated &&
                !(QUALITY(part->value) & QUIPU_UNAVAILABLE))
                sum += COUNT(part->value);
        if (QUALITY(first->whole) != QUIPU_EXACT || sum <= whole)
            continue;
        for (const struct qp_part *part = first; part < set->parts_end; part++)
            if (part->whole == first->whole && !(QUALITY(part->value) & QUIPU_UNAVAILABLE)) {
                const uint64_t share = qp_scale(COUNT(part->value), whole, sum);
                const uint64_t most = part->is_repeated ? whole : whole - given;

                COUNT(part->value) = share < most ? share : most;
                QUALITY(part->value) |= QUIPU_ESTIMATE;
                given += part->is_repeated ? 0 : COUNT(part->value);
            }
    }
}

void quipu_bound_parts(const struct quipu_set *set, struct quipu_tally *tallies)
{
    bound(set, (char *)tallies, sizeof *tallies, offsetof(struct quipu_tally, quality));
}

void qp_parts_bound_values(const struct quipu_set *set, struct quipu_value *values)
{
    bound(set, (char *)values, sizeof *values, offsetof(struct quipu_value, quality));
}

#endif

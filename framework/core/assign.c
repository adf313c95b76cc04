#include "framework/core/assign.h"

#include <quipu/set.h>

#define SLOT_COUNT 64

struct matching {
    const struct quipu_counter *holder[SLOT_COUNT];
    uint64_t closed; /* taken for good, or tried on the present path */
};

/* The registers that `counter` would fill from `slot`; 0 when it cannot go there. */
static uint64_t footprint(const struct quipu_counter *counter, unsigned slot, uint64_t taken)
{
    const bool paired = counter->flags & QUIPU_COUNTER_PAIRED;
    const uint64_t all = (uint64_t)(paired ? 3 : 1) << slot;

    if (!(counter->slots >> slot & 1) || (all & taken) || (paired && slot == SLOT_COUNT - 1))
        return 0;
    return all;
}

/* Kuhn's augmenting path: takes a free register, or moves its holder on. */
static bool augment(struct matching *matching, const struct quipu_counter *counter)
{
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        const uint64_t bit = footprint(counter, slot, matching->closed);

        if (!bit)
            continue;
        matching->closed |= bit;
        if (!matching->holder[slot] || augment(matching, matching->holder[slot])) {
            matching->holder[slot] = counter;
            return true;
        }
    }
    return false;
}

static bool singles_fit(struct quipu_counter *const *counters, size_t count, uint64_t taken)
{
    struct matching matching = {0};

    for (size_t i = 0; i < count; i++) {
        if (!counters[i]->slots || (counters[i]->flags & QUIPU_COUNTER_PAIRED))
            continue;
        matching.closed = taken;
        if (!augment(&matching, counters[i]))
            return false;
    }
    return true;
}

/* Tries each place for the paired counters from `next` on, then matches the others. */
static bool fit(struct quipu_counter *const *counters, size_t count, size_t next, uint64_t taken)
{
    while (next < count &&
           !(counters[next]->slots && (counters[next]->flags & QUIPU_COUNTER_PAIRED)))
        next++;
    if (next == count)
        return singles_fit(counters, count, taken);
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        const uint64_t bits = footprint(counters[next], slot, taken);

        if (bits && fit(counters, count, next + 1, taken | bits))
            return true;
    }
    return false;
}

bool qp_assign(struct quipu_counter *const *counters, size_t count)
{
    uint64_t taken = 0;

    if (!fit(counters, count, 0, 0))
        return false;
    for (size_t i = 0; i < count; i++) {
        counters[i]->slot = QUIPU_NO_SLOT;
        for (unsigned slot = 0; slot < SLOT_COUNT && counters[i]->slots; slot++) {
            const uint64_t bits = footprint(counters[i], slot, taken);

            if (bits && fit(counters + i + 1, count - i - 1, 0, taken | bits)) {
                counters[i]->slot = (int32_t)slot;
                taken |= bits;
                break;
            }
        }
    }
    return true;
}

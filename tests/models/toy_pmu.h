/* An imaginary PMU that tests drive by hand, to exercise the core through the component ABI.
 *
 * Its events are a to h, which toy_advance moves by 1 to 8 a step, and:
 *   gauge          the level in `level`
 *   sum, diff      a + 2b, and a - b
 *   split          a - b, with the two behind different filters
 *   boxes          c on each of 2 boxes of 2 packages
 *   hybrid, big    a on both kinds of core, and on the first alone
 *   denied, absent refused when opened, and when resolved
 *   loop           defined as itself */
#ifndef TOY_PMU_H
#define TOY_PMU_H

#include <quipu.h>
#include <quipu/component.h>

#include <stdbool.h>

#define TOY_PMUS 4

struct toy {
    uint32_t capacity; /* counters in a bank; 0: any number */
    uint64_t slots;
    uint32_t width;
    uint64_t max_interval_ns;
    uint64_t origin; /* what a counter holds when it opens */
    uint64_t level;
    uint32_t share[TOY_PMUS]; /* the percentage of the time that each PMU's banks run */
    bool reads_fail;
    unsigned races_to_lose;

    unsigned open_banks, enabled_banks, abandoned_banks, shutdowns;
};

extern struct toy toy;

/* Resets `toy`, and opens a context that has it. */
struct quipu *toy_open(uint32_t component_flags);

/* Each step takes 100 units of time. */
void toy_advance(uint64_t steps);

/* A set that has been started; the test ends if there is none. */
struct quipu_set *toy_start(struct quipu *context, const char *events, uint32_t flags);

#endif

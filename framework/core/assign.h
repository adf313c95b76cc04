/* Gives each counter a register of its own. */
#ifndef QP_ASSIGN_H
#define QP_ASSIGN_H

#include <quipu/component.h>

#include <stdbool.h>

/* Sets each `slot` to the lexicographically smallest assignment that `slots` allows. False when
 * there is none, which leaves the slots undefined. The time is polynomial in all but the paired
 * counters, of which hardware takes three at most. */
bool qp_assign(struct quipu_counter *const *counters, size_t count);

#endif

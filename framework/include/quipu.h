/* quipu: performance counters. This header brings in the whole API.
 *
 * Calls return 0 or a negative QUIPU_E* code. Each takes an optional struct quipu_error, which
 * says what failed and what to do about it. Structs that the caller fills start with their size:
 * zero them, set `size`, and every member that you leave alone has its default. */
#ifndef QUIPU_H
#define QUIPU_H

#include <quipu/bench.h>
#include <quipu/context.h>
#include <quipu/regions.h>
#include <quipu/set.h>
#include <quipu/topology.h>
#include <quipu/types.h>

#endif

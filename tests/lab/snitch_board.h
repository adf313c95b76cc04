/* A Snitch cluster on QEMU's virt board. Nothing is at the counters' address there, so each load
 * and store of the unmodified library traps, and the model answers it. */
#ifndef LAB_SNITCH_BOARD_H
#define LAB_SNITCH_BOARD_H

#include "tests/models/snitch.h"

/* The firmware's. Every hart runs it, and hart 0's result is the exit status. */
int hart_main(uint32_t hart);

void board_barrier(void);

/* Resets the model, and returns the address at which it now answers. */
uint32_t board_power_on(uint32_t variant);
void board_tick(const struct snitch_inputs *inputs, uint64_t clocks);

/* The cluster runs at 1 GHz. */
uint64_t board_nanoseconds(void);
uint32_t board_abuses(void);

#endif

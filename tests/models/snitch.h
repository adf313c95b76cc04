/* The counter block of a Snitch cluster with 9 harts and one DMA channel of 64 bytes, clock by
 * clock. It copies the hardware's faults, shares no code with the driver, and needs no libc. */
#ifndef MODELS_SNITCH_H
#define MODELS_SNITCH_H

#include <stdint.h>

#define SNITCH_MODEL_HARTS 9
#define SNITCH_MODEL_COUNTERS 16

/* What the cluster does in a clock. In a mask, bit m is the input of metric m. */
struct snitch_inputs {
    uint32_t harts[SNITCH_MODEL_HARTS];
    uint32_t dma;
    uint32_t tcdm_accessed, tcdm_congested;
    uint32_t aw_len, aw_size, ar_len, ar_size, written_bytes;
};

struct snitch_model {
    uint32_t variant; /* 2023, 2024 or 2026 */
    uint32_t enable[SNITCH_MODEL_COUNTERS];
    uint32_t select[SNITCH_MODEL_COUNTERS];
    uint64_t count[SNITCH_MODEL_COUNTERS];
    uint64_t clocks;

    /* Bus errors, accesses past the counters, and counts of a hart or channel that is absent. */
    uint32_t abuses;
};

void snitch_model_reset(struct snitch_model *model, uint32_t variant);
void snitch_model_tick(struct snitch_model *model, const struct snitch_inputs *inputs,
                       uint64_t clocks);

/* Each takes two idle clocks. `size` is 1, 2, 4 or 8. A write gives -1 for a bus error. */
uint64_t snitch_model_read(struct snitch_model *model, uint32_t offset, uint32_t size);
int snitch_model_write(struct snitch_model *model, uint32_t offset, uint32_t size, uint64_t value);

#endif

/* The Snitch model behind the driver's port, on a Linux host. */
#ifndef MODELS_SNITCH_PORT_H
#define MODELS_SNITCH_PORT_H

#include "tests/models/snitch.h"

#include <quipu/types.h>

struct snitch_rig {
    struct snitch_model model; /* the 2026 variant, until a test resets it */
    uint32_t hart_id;          /* the caller's mhartid */
    uint64_t accesses;
};

/* For one thread at a time. */
QUIPU_API struct snitch_rig *snitch_rig(void);
QUIPU_API void snitch_rig_reset(uint32_t variant);

/* Any thread may let the cluster work. */
QUIPU_API void snitch_rig_tick(const struct snitch_inputs *inputs, uint64_t clocks);

#endif

/* lint-flags: -DQP_SNITCH_MODEL */
#include "tests/models/snitch_port.h"

#include "components/snitch/port.h"

#include <pthread.h>

/* The block decodes only these bits, so it answers wherever the driver has mapped it. */
#define OFFSET(address) ((uint32_t)((address)&0x1ff))

static struct snitch_rig rig;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct snitch_rig *snitch_rig(void)
{
    return &rig;
}

void snitch_rig_reset(uint32_t variant)
{
    snitch_model_reset(&rig.model, variant);
}

__attribute__((constructor)) static void power_on(void)
{
    snitch_rig_reset(2026);
}

void snitch_rig_tick(const struct snitch_inputs *inputs, uint64_t clocks)
{
    pthread_mutex_lock(&lock);
    snitch_model_tick(&rig.model, inputs, clocks);
    pthread_mutex_unlock(&lock);
}

uint32_t qp_snitch_load(uintptr_t address)
{
    uint64_t value;

    pthread_mutex_lock(&lock);
    rig.accesses++;
    value = snitch_model_read(&rig.model, OFFSET(address), 4);
    pthread_mutex_unlock(&lock);
    return (uint32_t)value;
}

void qp_snitch_store(uintptr_t address, uint32_t value)
{
    pthread_mutex_lock(&lock);
    rig.accesses++;
    snitch_model_write(&rig.model, OFFSET(address), 4, value);
    pthread_mutex_unlock(&lock);
}

uint32_t qp_snitch_hart_id(void)
{
    return rig.hart_id;
}

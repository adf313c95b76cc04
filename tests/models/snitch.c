#include "tests/models/snitch.h"

#define COUNT_MASK ((UINT64_C(1) << 48) - 1)
#define DECODED_BITS 0x1ffU
#define DMA_WIDTH 64

enum array { ENABLE, SELECT, COUNT, OTHER };

enum metric {
    CYCLE = 0,
    TCDM_ACCESSED = 1,
    TCDM_CONGESTED = 2,
    FIRST_DMA = 10,
    AW_BYTES = 17,
    AR_BYTES = 19,
    R_BYTES = 21,
    W_BYTES = 23,
    LAST_DMA = 25,
    NO_METRIC = 31
};

static const struct snitch_inputs idle;

void snitch_model_reset(struct snitch_model *model, uint32_t variant)
{
    static const uint32_t first_metrics[SNITCH_MODEL_COUNTERS] = {0, 6, 1, 26, 27, 28, 30};

    *model = (struct snitch_model){.variant = variant};
    for (uint32_t i = 0; variant != 2023 && i < SNITCH_MODEL_COUNTERS; i++) {
        model->enable[i] = 1;
        model->select[i] = first_metrics[i] << 16;
    }
}

static uint64_t dma_increment(const struct snitch_inputs *inputs, uint32_t metric)
{
    switch (metric) {
    case AW_BYTES:
        return ((uint64_t)inputs->aw_len + 1) << inputs->aw_size;
    case AR_BYTES:
        return ((uint64_t)inputs->ar_len + 1) << inputs->ar_size;
    case R_BYTES:
        return DMA_WIDTH;
    case W_BYTES:
        return inputs->written_bytes;
    default:
        return inputs->dma >> metric & 1;
    }
}

static uint64_t increment(struct snitch_model *model, const struct snitch_inputs *inputs,
                          uint32_t metric, uint32_t source)
{
    const int is_dma = metric >= FIRST_DMA && metric <= LAST_DMA;

    if (metric == CYCLE || metric == NO_METRIC)
        return metric == CYCLE;
    if (metric == TCDM_ACCESSED || metric == TCDM_CONGESTED)
        return metric == TCDM_ACCESSED ? inputs->tcdm_accessed : inputs->tcdm_congested;
    if (is_dma && (source == 0 || model->variant == 2023))
        return dma_increment(inputs, metric);
    if (!is_dma && source < SNITCH_MODEL_HARTS)
        return inputs->harts[source] >> metric & 1;
    model->abuses++;
    return 0;
}

/* The lowest bit wins, but a count of bytes yields in a clock without its handshake. */
static uint32_t one_hot_metric(uint32_t enable, const struct snitch_inputs *inputs)
{
    for (uint32_t metric = 0; enable >> metric != 0; metric++) {
        const int counts_bytes =
            metric == AW_BYTES || metric == AR_BYTES || metric == R_BYTES || metric == W_BYTES;

        if (enable >> metric & 1 && (!counts_bytes || inputs->dma >> (metric - 1) & 1))
            return metric;
    }
    return NO_METRIC;
}

void snitch_model_tick(struct snitch_model *model, const struct snitch_inputs *inputs,
                       uint64_t clocks)
{
    for (uint32_t i = 0; i < SNITCH_MODEL_COUNTERS; i++) {
        uint32_t metric = model->select[i] >> 16;

        if (!model->enable[i])
            continue;
        if (model->variant == 2023)
            metric = one_hot_metric(model->enable[i], inputs);
        model->count[i] += clocks * increment(model, inputs, metric, model->select[i] & 0xffff);
        model->count[i] &= COUNT_MASK;
    }
    model->clocks += clocks;
}

static enum array array_at(uint32_t offset)
{
    return (enum array)((offset & DECODED_BITS) / 0x80);
}

static uint32_t counter_at(uint32_t offset)
{
    return offset / 8 % SNITCH_MODEL_COUNTERS;
}

static uint64_t byte_mask(uint32_t size)
{
    return size >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * size) - 1;
}

static uint64_t slot_value(struct snitch_model *model, uint32_t offset)
{
    switch (array_at(offset)) {
    case ENABLE:
        return model->enable[counter_at(offset)];
    case SELECT:
        return model->select[counter_at(offset)];
    case COUNT:
        return model->count[counter_at(offset)];
    default:
        model->abuses++;
        return 0;
    }
}

uint64_t snitch_model_read(struct snitch_model *model, uint32_t offset, uint32_t size)
{
    uint64_t value;

    snitch_model_tick(model, &idle, 1);
    value = slot_value(model, offset) >> 8 * (offset % 8);
    snitch_model_tick(model, &idle, 1);

    /* The older decoders compare the whole byte address. */
    return (model->variant != 2026 && offset % 8 != 0 ? UINT64_MAX : value) & byte_mask(size);
}

static uint32_t narrowest_store(uint32_t variant, enum array array)
{
    if (variant == 2023)
        return array == SELECT ? 2 : 4;
    return variant == 2024 && array != ENABLE ? 4 : 1;
}

int snitch_model_write(struct snitch_model *model, uint32_t offset, uint32_t size, uint64_t value)
{
    const enum array array = array_at(offset);
    const uint32_t i = counter_at(offset), shift = 8 * (offset % 8);
    const int one_hot = model->variant == 2023;
    uint64_t merged;

    snitch_model_tick(model, &idle, 2);
    if (model->variant != 2026 && shift != 0)
        return 0;
    if (size < narrowest_store(model->variant, array)) {
        model->abuses++;
        return -1;
    }
    value &= byte_mask(size);
    merged = (slot_value(model, offset) & ~(byte_mask(size) << shift)) | value << shift;
    if (array == ENABLE)
        model->enable[i] = (uint32_t)merged & (one_hot ? 0x7fffffffU : 1U);
    else if (array == SELECT)
        model->select[i] = (uint32_t)merged & (one_hot ? 0x3ffU : 0x1f000fU);
    else if (array == COUNT)
        model->count[i] = one_hot ? value & COUNT_MASK : 0;
    return 0;
}

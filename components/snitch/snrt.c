/* The calls behind perf_cnt.h. They share the claims with quipu's sets.
 *
 * Existing firmware ignores results, so a mistake has to show in the count: a hart whose start
 * was refused, or whose stopped counter was taken over, gets no count until it starts or resets
 * that counter. */
#include "components/snitch/perf_cnt.h"

#include "components/snitch/access.h"
#include "components/snitch/metrics.h"

#include <stdatomic.h>

_Static_assert(sizeof(perf_regs_t) == QP_SNITCH_BLOCK_SIZE, "the runtime's view of the block");
_Static_assert(SNRT_PERF_CNT_ICACHE_STALL + 1 == QP_SNITCH_METRICS, "a name for each metric");

enum phase { IDLE, RUNNING, STOPPED }; /* the last two hold the claim */

/* Harts are bits: those of one cluster have consecutive numbers. */
struct record {
    uint64_t total;
    uint32_t misled;
    atomic_uint locked;
    uint32_t starter;
    uint16_t variant;
    uint8_t weight;
    uint8_t phase;
};

static struct record records[QP_SNITCH_CLUSTERS_MAX][QP_SNITCH_COUNTERS];

/* One call's hold on a record. */
struct call {
    struct qp_snitch_access access;
    struct record *record;
    uint32_t counter;
    uint32_t caller;
};

static int enter(struct call *call, perf_regs_t *block, uint32_t counter)
{
    int rc;

    if (counter >= QP_SNITCH_COUNTERS)
        return QUIPU_EINVAL;
    call->access.base = (uintptr_t)block;
    rc = qp_snitch_attach(&call->access, NULL);
    if (rc != 0)
        return rc;
    call->record = &records[call->access.cluster][counter];
    call->counter = counter;
    call->caller = UINT32_C(1) << qp_snitch_hart_id() % 32;
    while (atomic_exchange_explicit(&call->record->locked, 1, memory_order_acquire))
        continue;
    return 0;
}

static int leave(const struct call *call, int rc)
{
    atomic_store_explicit(&call->record->locked, 0, memory_order_release);
    return rc;
}

/* Gets the right to write the counter. */
static int take(const struct call *call)
{
    const struct record *record = call->record;
    void *claim;

    if (record->phase == IDLE)
        return qp_snitch_claim(&call->access, call->counter, &claim, NULL) ? QUIPU_EBUSY : 0;
    return record->phase == RUNNING && record->starter != call->caller ? QUIPU_EBUSY : 0;
}

/* Undoes take, when nothing has changed. */
static void give_back(const struct call *call)
{
    if (call->record->phase == IDLE)
        qp_snitch_release(&call->access, call->counter, NULL);
}

/* The count is lost to whoever started it, unless that is the caller. */
static void overwrite(const struct call *call, uint32_t select)
{
    struct record *record = call->record;

    if (record->phase != IDLE)
        record->misled |= record->starter;
    record->misled &= ~call->caller;
    qp_snitch_prepare(call->access.block, call->counter, select);
}

static int start(const struct call *call, uint32_t metric, uint32_t hart, uint32_t dma_width)
{
    struct record *record = call->record;
    const enum qp_snitch_variant variant =
        record->variant ? record->variant : qp_snitch_identify(call->access.block, call->counter);
    const struct qp_snitch_term term = qp_snitch_sound_term(variant, metric, dma_width);
    const struct qp_snitch_words words = qp_snitch_encode(variant, term.metric, hart);

    if (!variant || term.refusal) {
        give_back(call);
        return QUIPU_EUNAVAILABLE;
    }
    overwrite(call, words.select);
    record->total = 0;
    record->starter = call->caller;
    record->variant = (uint16_t)variant;
    record->weight = (uint8_t)term.weight;
    record->phase = RUNNING;
    qp_snitch_set_enable(call->access.block, call->counter, words.enable);
    return 0;
}

int quipu_snitch_counter_start(perf_regs_t *block, uint32_t counter, uint32_t metric, uint32_t hart,
                               uint32_t harts, uint32_t dma_width)
{
    struct call call;
    int rc = enter(&call, block, counter);

    if (rc != 0)
        return rc;
    /* Firmware for the 2023 variant passes the DMA's hart, which later ones take for a channel. */
    if (metric < QP_SNITCH_METRICS && qp_snitch_metrics[metric].source != QP_SNITCH_HART)
        hart = 0;
    if (metric >= QP_SNITCH_METRICS || hart >= harts || dma_width == 0 || dma_width > 128)
        rc = QUIPU_EINVAL;
    if (rc == 0)
        rc = take(&call);
    if (rc == 0)
        rc = start(&call, metric, hart, dma_width);
    if (rc != 0)
        call.record->misled |= call.caller;
    return leave(&call, rc);
}

/* Any hart may stop what another started, unless it takes the counter for its own. */
int quipu_snitch_counter_stop(perf_regs_t *block, uint32_t counter)
{
    struct call call;
    int rc = enter(&call, block, counter);

    if (rc != 0)
        return rc;
    if (call.record->misled & call.caller)
        rc = QUIPU_ESTATE;
    else if (call.record->phase == IDLE)
        rc = take(&call);
    if (rc != 0)
        return leave(&call, rc);
    qp_snitch_set_enable(call.access.block, counter, 0);
    if (call.record->phase == RUNNING)
        call.record->phase = STOPPED;
    give_back(&call);
    return leave(&call, 0);
}

int quipu_snitch_counter_reset(perf_regs_t *block, uint32_t counter)
{
    struct call call;
    int rc = enter(&call, block, counter);

    if (rc != 0)
        return rc;
    rc = take(&call);
    if (rc == 0) {
        overwrite(&call, 0);
        call.record->phase = IDLE;
        give_back(&call);
    }
    return leave(&call, rc);
}

static int read_total(const struct call *call, uint64_t *count)
{
    struct record *record = call->record;
    const enum qp_snitch_variant variant = record->variant;
    const uint64_t mask = (UINT64_C(1) << qp_snitch_width(variant)) - 1;

    if (record->misled & call->caller || record->phase == IDLE)
        return QUIPU_ESTATE;
    record->total +=
        (qp_snitch_count(call->access.block, variant, call->counter) - record->total) & mask;
    *count = record->total * record->weight;
    return 0;
}

int quipu_snitch_counter_read(perf_regs_t *block, uint32_t counter, uint64_t *count)
{
    struct call call;
    const int rc = enter(&call, block, counter);

    *count = QUIPU_NO_COUNT;
    return rc != 0 ? rc : leave(&call, read_total(&call, count));
}

uint32_t quipu_snitch_counter_get(perf_regs_t *block, uint32_t counter)
{
    uint64_t count = QUIPU_SNITCH_NO_COUNT;
    struct call call;

    if (enter(&call, block, counter) != 0)
        return QUIPU_SNITCH_NO_COUNT;
    /* A counter that nobody holds has been reset, or is driven through snrt_perf_counters. */
    if (read_total(&call, &count) != 0 && !(call.record->misled & call.caller) &&
        !(qp_snitch_claimed(&call.access) >> counter & 1))
        count = qp_snitch_load(qp_snitch_slot(call.access.block, QP_SNITCH_COUNT, counter));
    leave(&call, 0);
    return (uint32_t)count;
}

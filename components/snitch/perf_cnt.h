/* The Snitch runtime's perf_cnt.h, on quipu. Put this folder before the runtime's on the include
 * path, and link with -lquipu. See doc/snitch.md.
 *
 * The runtime supplies snrt_cluster_perf_counters_addr(). Calls that return int give 0 or a
 * negative QUIPU_E* code, and change no register when they fail. None is for a trap handler. */
#ifndef QUIPU_SNRT_PERF_CNT_H
#define QUIPU_SNRT_PERF_CNT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Define these first when the cluster is not the default one. */
#ifndef QUIPU_SNITCH_HARTS
#ifdef SNRT_CLUSTER_CORE_NUM
#define QUIPU_SNITCH_HARTS SNRT_CLUSTER_CORE_NUM
#else
#define QUIPU_SNITCH_HARTS 9
#endif
#endif

#ifndef QUIPU_SNITCH_DMA_WIDTH
#define QUIPU_SNITCH_DMA_WIDTH 64 /* bytes */
#endif

/* What snrt_get_perf_counter gives when there is no count to give. */
#define QUIPU_SNITCH_NO_COUNT UINT32_MAX

enum snrt_perf_cnt {
    SNRT_PERF_CNT0,
    SNRT_PERF_CNT1,
    SNRT_PERF_CNT2,
    SNRT_PERF_CNT3,
    SNRT_PERF_CNT4,
    SNRT_PERF_CNT5,
    SNRT_PERF_CNT6,
    SNRT_PERF_CNT7,
    SNRT_PERF_CNT8,
    SNRT_PERF_CNT9,
    SNRT_PERF_CNT10,
    SNRT_PERF_CNT11,
    SNRT_PERF_CNT12,
    SNRT_PERF_CNT13,
    SNRT_PERF_CNT14,
    SNRT_PERF_CNT15,
    SNRT_PERF_N_CNT
};

enum snrt_perf_cnt_type {
    SNRT_PERF_CNT_CYCLES,
    SNRT_PERF_CNT_TCDM_ACCESSED,
    SNRT_PERF_CNT_TCDM_CONGESTED,
    SNRT_PERF_CNT_ISSUE_FPU,
    SNRT_PERF_CNT_ISSUE_FPU_SEQ,
    SNRT_PERF_CNT_ISSUE_CORE_TO_FPU,
    SNRT_PERF_CNT_RETIRED_INSTR,
    SNRT_PERF_CNT_RETIRED_LOAD,
    SNRT_PERF_CNT_RETIRED_I,
    SNRT_PERF_CNT_RETIRED_ACC,
    SNRT_PERF_CNT_DMA_AW_STALL,
    SNRT_PERF_CNT_DMA_AR_STALL,
    SNRT_PERF_CNT_DMA_R_STALL,
    SNRT_PERF_CNT_DMA_W_STALL,
    SNRT_PERF_CNT_DMA_BUF_W_STALL,
    SNRT_PERF_CNT_DMA_BUF_R_STALL,
    SNRT_PERF_CNT_DMA_AW_DONE,
    SNRT_PERF_CNT_DMA_AW_BW,
    SNRT_PERF_CNT_DMA_AR_DONE,
    SNRT_PERF_CNT_DMA_AR_BW,
    SNRT_PERF_CNT_DMA_R_DONE,
    SNRT_PERF_CNT_DMA_R_BW,
    SNRT_PERF_CNT_DMA_W_DONE,
    SNRT_PERF_CNT_DMA_W_BW,
    SNRT_PERF_CNT_DMA_B_DONE,
    SNRT_PERF_CNT_DMA_BUSY,
    SNRT_PERF_CNT_ICACHE_MISS,
    SNRT_PERF_CNT_ICACHE_HIT,
    SNRT_PERF_CNT_ICACHE_PREFETCH,
    SNRT_PERF_CNT_ICACHE_DOUBLE_HIT,
    SNRT_PERF_CNT_ICACHE_STALL
};

typedef union {
    uint32_t value __attribute__((aligned(8)));
} perf_reg32_t;

typedef struct {
    volatile perf_reg32_t enable[SNRT_PERF_N_CNT];
    volatile perf_reg32_t hart_select[SNRT_PERF_N_CNT];
    volatile perf_reg32_t perf_counter[SNRT_PERF_N_CNT];
} perf_regs_t;

/* The library's half of the calls below. */
int quipu_snitch_counter_start(perf_regs_t *block, uint32_t counter, uint32_t metric, uint32_t hart,
                               uint32_t harts, uint32_t dma_width);
int quipu_snitch_counter_stop(perf_regs_t *block, uint32_t counter);
int quipu_snitch_counter_reset(perf_regs_t *block, uint32_t counter);
uint32_t quipu_snitch_counter_get(perf_regs_t *block, uint32_t counter);

/* The whole count since the start. Before the 2026 variant, the hardware shows only 32 bits, so
 * get or read a running counter at least once in 2^32 counts. */
int quipu_snitch_counter_read(perf_regs_t *block, uint32_t counter, uint64_t *count);

#ifdef __cplusplus
}
#endif

/* Writes through this pointer pass by every check and claim. */
static inline perf_regs_t *snrt_perf_counters(void)
{
    /* At file scope, this would make each source file emit the runtime's inline definition. That
     * has no prototype, and GCC objects when one follows. */
#pragma GCC diagnostic push
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#endif
    extern uint32_t snrt_cluster_perf_counters_addr();
#pragma GCC diagnostic pop

    return (perf_regs_t *)(uintptr_t)snrt_cluster_perf_counters_addr();
}

/* Claims the counter for the calling hart, and counts from zero. `hart` is relative to the
 * cluster, and matters only for a hart's metric. */
static inline int snrt_start_perf_counter(enum snrt_perf_cnt counter,
                                          enum snrt_perf_cnt_type metric, uint32_t hart)
{
    return quipu_snitch_counter_start(snrt_perf_counters(), (uint32_t)counter, (uint32_t)metric,
                                      hart, QUIPU_SNITCH_HARTS, QUIPU_SNITCH_DMA_WIDTH);
}

/* Keeps the count. Another hart may now take the counter over. */
static inline int snrt_stop_perf_counter(enum snrt_perf_cnt counter)
{
    return quipu_snitch_counter_stop(snrt_perf_counters(), (uint32_t)counter);
}

/* Clears the counter's three registers, and gives up the claim. */
static inline int snrt_reset_perf_counter(enum snrt_perf_cnt counter)
{
    return quipu_snitch_counter_reset(snrt_perf_counters(), (uint32_t)counter);
}

/* The count's low 32 bits, which is what existing callers and their printf formats expect. */
static inline uint32_t snrt_get_perf_counter(enum snrt_perf_cnt counter)
{
    return quipu_snitch_counter_get(snrt_perf_counters(), (uint32_t)counter);
}

#endif

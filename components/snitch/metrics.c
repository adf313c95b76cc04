#include "components/snitch/metrics.h"

const struct qp_snitch_metric qp_snitch_metrics[QP_SNITCH_METRICS] = {
    {"cycle", QP_SNITCH_CLOCK, QP_SNITCH_SOUND, "Clock cycles of the cluster", NULL},
    {"tcdm_accessed", QP_SNITCH_TCDM, QP_SNITCH_SOUND,
     "Requests from the cores to the TCDM; a refused one counts again each clock", NULL},
    {"tcdm_congested", QP_SNITCH_TCDM, QP_SNITCH_SOUND, "Requests to the TCDM that were refused",
     NULL},
    {"issue_fpu", QP_SNITCH_HART, QP_SNITCH_SOUND, "Operations that entered a hart's FPU", NULL},
    {"issue_fpu_seq", QP_SNITCH_HART, QP_SNITCH_SOUND,
     "Instructions that a hart's FP sequencer sent on, loop replays included", NULL},
    {"issue_core_to_fpu", QP_SNITCH_HART, QP_SNITCH_SOUND,
     "FP instructions that a hart's integer core handed over", NULL},
    {"retired_instr", QP_SNITCH_HART, QP_SNITCH_SOUND,
     "Instructions of a hart, with offloaded ones but without sequencer replays", NULL},
    {"retired_load", QP_SNITCH_HART, QP_SNITCH_SOUND, "Integer loads of a hart", NULL},
    {"retired_i", QP_SNITCH_HART, QP_SNITCH_SOUND,
     "Base instructions of a hart that wrote a register", NULL},
    {"retired_acc", QP_SNITCH_HART, QP_SNITCH_SOUND,
     "Offloaded instructions that wrote a result to a hart", NULL},
    {"dma_aw_stall", QP_SNITCH_DMA, QP_SNITCH_SOUND,
     "Clocks in which the DMA's write address was not taken", NULL},
    {"dma_ar_stall", QP_SNITCH_DMA, QP_SNITCH_SOUND,
     "Clocks in which the DMA's read address was not taken", NULL},
    {"dma_r_stall", QP_SNITCH_DMA, QP_SNITCH_MIXED,
     "Clocks in which the DMA's read data stalled, on the bus or in its buffer", NULL},
    {"dma_w_stall", QP_SNITCH_DMA, QP_SNITCH_MIXED,
     "Clocks in which the DMA's write data stalled, on the bus or in its buffer", NULL},
    {"dma_buf_w_stall", QP_SNITCH_DMA, QP_SNITCH_UNDRIVEN,
     "Clocks in which the DMA had no write data for the bus",
     "use dma_w_stall, where these stalls end up"},
    {"dma_buf_r_stall", QP_SNITCH_DMA, QP_SNITCH_UNDRIVEN,
     "Clocks in which the DMA could not take read data",
     "use dma_r_stall, where these stalls end up"},
    {"dma_aw_done", QP_SNITCH_DMA, QP_SNITCH_SOUND, "Write bursts that the DMA began", NULL},
    {"dma_aw_bw", QP_SNITCH_DMA_BYTES, QP_SNITCH_UNGATED,
     "Bytes in the write bursts that the DMA began", "use dma_w_bw for the bytes written"},
    {"dma_ar_done", QP_SNITCH_DMA, QP_SNITCH_SOUND, "Read bursts that the DMA began", NULL},
    {"dma_ar_bw", QP_SNITCH_DMA_BYTES, QP_SNITCH_UNGATED,
     "Bytes in the read bursts that the DMA began", "use dma_r_bw for the bytes read"},
    {"dma_r_done", QP_SNITCH_DMA, QP_SNITCH_SOUND, "Beats of data that the DMA read", NULL},
    {"dma_r_bw", QP_SNITCH_DMA_BYTES, QP_SNITCH_UNGATED_BEATS,
     "Bytes that the DMA read, in whole beats", NULL},
    {"dma_w_done", QP_SNITCH_DMA, QP_SNITCH_SOUND, "Beats of data that the DMA wrote", NULL},
    {"dma_w_bw", QP_SNITCH_DMA_BYTES, QP_SNITCH_SOUND, "Bytes that the DMA wrote", NULL},
    {"dma_b_done", QP_SNITCH_DMA, QP_SNITCH_SOUND, "Write responses that the DMA received", NULL},
    {"dma_busy", QP_SNITCH_DMA, QP_SNITCH_SOUND, "Clocks in which the DMA was at work", NULL},
    {"icache_miss", QP_SNITCH_HART, QP_SNITCH_SOUND, "Misses in a hart's L0 instruction cache",
     NULL},
    {"icache_hit", QP_SNITCH_HART, QP_SNITCH_SOUND, "Hits in a hart's L0 instruction cache", NULL},
    {"icache_prefetch", QP_SNITCH_HART, QP_SNITCH_SOUND,
     "Prefetches into a hart's L0 instruction cache", NULL},
    {"icache_double_hit", QP_SNITCH_HART, QP_SNITCH_SOUND,
     "Fetches that matched two lines of a hart's L0 instruction cache", NULL},
    {"icache_stall", QP_SNITCH_HART, QP_SNITCH_SOUND,
     "Clocks in which a hart's instruction fetch was held up", NULL},
};

struct qp_snitch_term qp_snitch_sound_term(enum qp_snitch_variant variant, uint32_t metric,
                                           uint32_t dma_width)
{
    const enum qp_snitch_fault fault = qp_snitch_metrics[metric].fault;
    const int gated = variant == QP_SNITCH_2023;
    struct qp_snitch_term term = {metric, 1, NULL};

    if (fault == QP_SNITCH_UNDRIVEN)
        term.refusal = "the DMA never drives this metric, so it would always read 0";
    else if (fault == QP_SNITCH_UNGATED && !gated)
        term.refusal = "on the 2024 and 2026 variants this metric grows while the DMA is idle";
    else if (fault == QP_SNITCH_UNGATED_BEATS && !gated)
        term = (struct qp_snitch_term){QP_SNITCH_DMA_R_DONE, dma_width, NULL};
    return term;
}

#include "cores.h"

/* clang-format off */
#if HPM_DESCRIBES
#define EVENT(name, selector, flags, summary) {name, selector, flags, summary}
#else
#define EVENT(name, selector, flags, summary) {name, selector, flags}
#endif
/* clang-format on */

const struct hpm_event qp_hpm_fixed_events[] = {
    EVENT("cycles", HPM_CYCLE, HPM_FIXED | HPM_GENERIC, "Clock cycles"),
    EVENT("cpu-cycles", HPM_CYCLE, HPM_FIXED | HPM_GENERIC | HPM_ALIAS, "Clock cycles"),
    EVENT("instructions", HPM_INSTRET, HPM_FIXED | HPM_GENERIC, "Instructions retired"),
    EVENT("PAPI_TOT_CYC", HPM_CYCLE, HPM_FIXED, "Clock cycles"),
    EVENT("PAPI_TOT_INS", HPM_INSTRET, HPM_FIXED, "Instructions retired"),
    {0},
};

/* From the SBI specification, "Hardware general events" and "Hardware cache events". */
enum { L1D, L1I, LLC, DTLB, ITLB };
enum { READ, WRITE, PREFETCH };
#define ACCESSES(cache, operation) (0x10000 | (cache) << 3 | (operation) << 1)
#define MISSES(cache, operation) (ACCESSES(cache, operation) | 1)

static const struct hpm_event sbi_events[] = {
    EVENT("cache-references", 3, HPM_GENERIC, "Cache accesses, usually at the last level"),
    EVENT("cache-misses", 4, HPM_GENERIC, "Cache misses, usually at the last level"),
    EVENT("branches", 5, HPM_GENERIC, "Branches retired"),
    EVENT("branch-instructions", 5, HPM_GENERIC | HPM_ALIAS, "Branches retired"),
    EVENT("branch-misses", 6, HPM_GENERIC, "Mispredicted branches"),
    EVENT("bus-cycles", 7, HPM_GENERIC, "Bus cycles"),
    EVENT("stalled-cycles-frontend", 8, HPM_GENERIC, "Cycles stalled in the front end"),
    EVENT("stalled-cycles-backend", 9, HPM_GENERIC, "Cycles stalled in the back end"),
    EVENT("ref-cycles", 10, HPM_GENERIC, "Cycles at a fixed rate"),
    EVENT("L1-dcache-loads", ACCESSES(L1D, READ), HPM_GENERIC, "L1 data cache loads"),
    EVENT("L1-dcache-load-misses", MISSES(L1D, READ), HPM_GENERIC, "L1 data cache load misses"),
    EVENT("L1-dcache-stores", ACCESSES(L1D, WRITE), HPM_GENERIC, "L1 data cache stores"),
    EVENT("L1-dcache-store-misses", MISSES(L1D, WRITE), HPM_GENERIC, "L1 data cache store misses"),
    EVENT("L1-dcache-prefetches", ACCESSES(L1D, PREFETCH), HPM_GENERIC, "L1 data cache prefetches"),
    EVENT("L1-dcache-prefetch-misses", MISSES(L1D, PREFETCH), HPM_GENERIC,
          "L1 data cache prefetch misses"),
    EVENT("L1-icache-loads", ACCESSES(L1I, READ), HPM_GENERIC, "L1 instruction cache loads"),
    EVENT("L1-icache-load-misses", MISSES(L1I, READ), HPM_GENERIC,
          "L1 instruction cache load misses"),
    EVENT("LLC-loads", ACCESSES(LLC, READ), HPM_GENERIC, "Last-level cache loads"),
    EVENT("LLC-load-misses", MISSES(LLC, READ), HPM_GENERIC, "Last-level cache load misses"),
    EVENT("LLC-stores", ACCESSES(LLC, WRITE), HPM_GENERIC, "Last-level cache stores"),
    EVENT("LLC-store-misses", MISSES(LLC, WRITE), HPM_GENERIC, "Last-level cache store misses"),
    EVENT("dTLB-loads", ACCESSES(DTLB, READ), HPM_GENERIC, "Data TLB loads"),
    EVENT("dTLB-load-misses", MISSES(DTLB, READ), HPM_GENERIC | HPM_EMULATED,
          "Data TLB load misses"),
    EVENT("dTLB-stores", ACCESSES(DTLB, WRITE), HPM_GENERIC, "Data TLB stores"),
    EVENT("dTLB-store-misses", MISSES(DTLB, WRITE), HPM_GENERIC | HPM_EMULATED,
          "Data TLB store misses"),
    EVENT("iTLB-loads", ACCESSES(ITLB, READ), HPM_GENERIC, "Instruction TLB loads"),
    EVENT("iTLB-load-misses", MISSES(ITLB, READ), HPM_GENERIC | HPM_EMULATED,
          "Instruction TLB load misses"),
    EVENT("PAPI_BR_INS", 5, 0, "Branches retired"),
    EVENT("PAPI_BR_MSP", 6, 0, "Mispredicted branches"),
    EVENT("PAPI_L1_LDM", MISSES(L1D, READ), 0, "L1 data cache load misses"),
    EVENT("PAPI_L1_STM", MISSES(L1D, WRITE), 0, "L1 data cache store misses"),
    EVENT("PAPI_L1_ICM", MISSES(L1I, READ), 0, "L1 instruction cache misses"),
    EVENT("PAPI_L1_DCM", MISSES(L1D, READ), HPM_PLUS_NEXT, "L1 data cache misses"),
    EVENT("", MISSES(L1D, WRITE), 0, ""),
    EVENT("PAPI_TLB_IM", MISSES(ITLB, READ), HPM_EMULATED, "Instruction TLB misses"),
    EVENT("PAPI_TLB_DM", MISSES(DTLB, READ), HPM_EMULATED | HPM_PLUS_NEXT, "Data TLB misses"),
    EVENT("", MISSES(DTLB, WRITE), HPM_EMULATED, ""),
    {0},
};

/* The low byte is a class, and the bits above it are a mask of that class's events. */
static const struct hpm_event u74_events[] = {
    /* Class 0: instructions */
    EVENT("exception_taken", 0x100, 0, "Exceptions taken"),
    EVENT("integer_load_retired", 0x200, 0, "Integer loads retired"),
    EVENT("integer_store_retired", 0x400, 0, "Integer stores retired"),
    EVENT("atomic_memory_retired", 0x800, 0, "Atomic memory operations retired"),
    EVENT("system_instruction_retired", 0x1000, 0, "System instructions retired"),
    EVENT("integer_arithmetic_retired", 0x2000, 0, "Integer arithmetic instructions retired"),
    EVENT("conditional_branch_retired", 0x4000, 0, "Conditional branches retired"),
    EVENT("jal_instruction_retired", 0x8000, 0, "Direct jumps and calls retired"),
    EVENT("jalr_instruction_retired", 0x10000, 0, "Indirect jumps, calls and returns retired"),
    EVENT("integer_multiplication_retired", 0x20000, 0, "Integer multiplications retired"),
    EVENT("integer_division_retired", 0x40000, 0, "Integer divisions retired"),
    EVENT("fp_load_retired", 0x80000, 0, "Floating-point loads retired"),
    EVENT("fp_store_retired", 0x100000, 0, "Floating-point stores retired"),
    EVENT("fp_addition_retired", 0x200000, 0, "Floating-point additions retired"),
    EVENT("fp_multiplication_retired", 0x400000, 0, "Floating-point multiplications retired"),
    EVENT("fp_fusedmadd_retired", 0x800000, 0, "Fused multiply-adds retired"),
    EVENT("fp_div_sqrt_retired", 0x1000000, 0, "Floating-point divisions and square roots retired"),
    EVENT("other_fp_retired", 0x2000000, 0, "Other floating-point instructions retired"),

    /* Class 1: the pipeline */
    EVENT("addressgen_interlock", 0x101, 0, "Cycles waiting for an address operand"),
    EVENT("longlat_interlock", 0x201, 0, "Cycles waiting for a long-latency result"),
    EVENT("csr_read_interlock", 0x401, 0, "Cycles waiting for a CSR read"),
    EVENT("icache_itim_busy", 0x801, 0, "Cycles with the instruction cache busy"),
    EVENT("dcache_dtim_busy", 0x1001, 0, "Cycles with the data cache busy"),
    EVENT("branch_direction_misprediction", 0x2001, 0, "Branches whose direction was mispredicted"),
    EVENT("branch_target_misprediction", 0x4001, 0,
          "Branches and jumps whose target was mispredicted"),
    EVENT("pipe_flush_csr_write", 0x8001, 0, "Pipeline flushes after a CSR write"),
    EVENT("pipe_flush_other_event", 0x10001, 0, "Other pipeline flushes"),
    EVENT("integer_multiplication_interlock", 0x20001, 0, "Cycles waiting for the multiplier"),
    EVENT("fp_interlock", 0x40001, 0, "Cycles waiting for a floating-point result"),

    /* Class 2: memory */
    EVENT("icache_miss", 0x102, 0, "Instruction cache misses"),
    EVENT("dcache_miss_mmio_accesses", 0x202, 0, "Data cache misses, and accesses to devices"),
    EVENT("dcache_writeback", 0x402, 0, "Data cache write-backs"),
    EVENT("inst_tlb_miss", 0x802, 0, "Instruction TLB misses"),
    EVENT("data_tlb_miss", 0x1002, 0, "Data TLB misses"),
    EVENT("utlb_miss", 0x2002, 0, "Unified TLB misses"),

    /* Unions of the bits above */
    EVENT("branches", 0x1c000, HPM_GENERIC, "Branches and jumps retired"),
    EVENT("branch-misses", 0x6001, HPM_GENERIC, "Mispredicted branches and jumps"),
    EVENT("PAPI_LD_INS", 0x80200, 0, "Loads retired"),
    EVENT("PAPI_SR_INS", 0x100400, 0, "Stores retired"),
    EVENT("PAPI_LST_INS", 0x180600, 0, "Loads and stores retired"),
    EVENT("PAPI_BR_INS", 0x1c000, 0, "Branches and jumps retired"),
    EVENT("PAPI_BR_CN", 0x4000, 0, "Conditional branches retired"),
    EVENT("PAPI_BR_UCN", 0x18000, 0, "Jumps retired"),
    EVENT("PAPI_BR_MSP", 0x2001, 0, "Mispredicted conditional branches"),
    EVENT("PAPI_FP_INS", 0x3e00000, 0, "Floating-point instructions, but loads and stores"),
    EVENT("PAPI_FAD_INS", 0x200000, 0, "Floating-point additions"),
    EVENT("PAPI_FML_INS", 0x400000, 0, "Floating-point multiplications"),
    EVENT("PAPI_FMA_INS", 0x800000, 0, "Fused multiply-adds"),
    EVENT("PAPI_FP_OPS", 0x1e00000, HPM_PLUS_NEXT, "Floating-point operations; a fused one is two"),
    EVENT("", 0x800000, 0, ""),
    EVENT("PAPI_L1_ICM", 0x102, 0, "L1 instruction cache misses"),
    EVENT("PAPI_L1_DCM", 0x202, HPM_ESTIMATE, "L1 data cache misses, and accesses to devices"),
    EVENT("PAPI_TLB_IM", 0x802, 0, "Instruction TLB misses"),
    EVENT("PAPI_TLB_DM", 0x1002, 0, "Data TLB misses"),
    {0},
};

static const struct hpm_event cva6_events[] = {
    EVENT("l1_icache_miss", 1, 0, "L1 instruction cache misses"),
    EVENT("l1_dcache_miss", 2, 0, "L1 data cache misses"),
    EVENT("itlb_miss", 3, 0, "Instruction TLB misses"),
    EVENT("dtlb_miss", 4, 0, "Data TLB misses"),
    EVENT("load_access", 5, 0, "Cycles in which a load retired"),
    EVENT("store_access", 6, 0, "Cycles in which a store retired"),
    EVENT("exception", 7, 0, "Exceptions taken"),
    EVENT("exception_return", 8, 0, "Returns from a trap handler"),
    EVENT("branch_instruction", 9, 0, "Cycles in which a branch or jump retired"),
    EVENT("branch_mispredict", 10, 0, "Mispredicted branches and jumps"),
    EVENT("branch_exception", 11, 0, "Exceptions raised by branches"),
    EVENT("call", 12, 0, "Cycles in which a call retired"),
    EVENT("return", 13, 0, "Cycles in which a return retired"),
    EVENT("scoreboard_full", 14, 0, "Cycles with the scoreboard full"),
    EVENT("fetch_empty", 15, 0, "Cycles with no instruction fetched"),
    EVENT("l1_icache_access", 16, 0, "Cycles with a request to the L1 instruction cache"),
    EVENT("l1_dcache_access", 17, 0, "Cycles with a request to the L1 data cache"),
    EVENT("eviction", 18, 0, "L1 data cache lines evicted"),
    EVENT("itlb_flush", 19, 0, "Instruction TLB flushes"),
    EVENT("integer_instruction", 20, 0, "Cycles in which an integer instruction retired"),
    EVENT("fp_instruction", 21, 0, "Cycles in which a floating-point instruction retired"),
    EVENT("pipeline_stall", 22, 0, "Cycles stalled waiting for operands"),

    /* Two instructions of one kind that retire together count once, hence the estimates */
    EVENT("branches", 9, HPM_GENERIC | HPM_ESTIMATE, "Branches and jumps retired"),
    EVENT("branch-misses", 10, HPM_GENERIC, "Mispredicted branches and jumps"),
    EVENT("PAPI_L1_ICM", 1, 0, "L1 instruction cache misses"),
    EVENT("PAPI_L1_DCM", 2, 0, "L1 data cache misses"),
    EVENT("PAPI_TLB_IM", 3, 0, "Instruction TLB misses"),
    EVENT("PAPI_TLB_DM", 4, 0, "Data TLB misses"),
    EVENT("PAPI_LD_INS", 5, HPM_ESTIMATE, "Loads retired"),
    EVENT("PAPI_SR_INS", 6, 0, "Stores retired"),
    EVENT("PAPI_BR_INS", 9, HPM_ESTIMATE, "Branches and jumps retired"),
    EVENT("PAPI_BR_MSP", 10, HPM_ESTIMATE, "Mispredicted branches, and jumps too"),
    EVENT("PAPI_L1_ICA", 16, HPM_ESTIMATE, "L1 instruction cache accesses"),
    EVENT("PAPI_L1_DCA", 17, HPM_ESTIMATE, "L1 data cache accesses"),
    EVENT("PAPI_INT_INS", 20, HPM_ESTIMATE, "Integer instructions retired"),
    EVENT("PAPI_FP_INS", 21, HPM_ESTIMATE, "Floating-point instructions retired"),
    {0},
};

static const struct hpm_event no_events[] = {{0}};

const struct hpm_core qp_hpm_cores[HPM_CORES] = {
    [HPM_CORE_UNKNOWN] = {"riscv", no_events, 0, HPM_PROGRAMMABLE, 64},
    [HPM_CORE_SBI] = {"sbi", sbi_events, HPM_SBI_NUMBERS, HPM_PROGRAMMABLE, 64},
    [HPM_CORE_QEMU] = {"qemu", sbi_events, HPM_SBI_NUMBERS | HPM_QEMU, 0x7fff8, 64},
    [HPM_CORE_U74] = {"u74", u74_events, 0, 0x18, 40},
    [HPM_CORE_CVA6] = {"cva6", cva6_events, 0, 0x1f8, 64},
};

const struct hpm_core *qp_hpm_core_named(const char *name)
{
    const char *rest = quipu_text_after(name, "sifive");

    if (rest && *rest)
        name = rest + (*rest == '-' || *rest == '_' || *rest == '/');
    for (const struct hpm_core *core = qp_hpm_cores; core < qp_hpm_cores + HPM_CORES; core++)
        if (quipu_text_equal(name, core->name))
            return core;
    return NULL;
}

const struct hpm_core *qp_hpm_core_identified(unsigned long vendor, unsigned long architecture)
{
    const uint64_t sifive = 0x489, openhw = 0x602, series_7 = UINT64_C(0x8000000000000007);
    int core = HPM_CORE_UNKNOWN;

    if (vendor == sifive && architecture == series_7)
        core = HPM_CORE_U74;
    else if ((vendor == openhw || vendor == 0) && architecture == 3)
        core = HPM_CORE_CVA6;
    /* QEMU has given its version, then nothing, then the number that it was assigned. */
    else if (vendor == 0 && (architecture >= 0x10000 || architecture == 0 || architecture == 42))
        core = HPM_CORE_QEMU;
    return &qp_hpm_cores[core];
}

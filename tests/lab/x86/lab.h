/*
 * Where the model and QEMU meet; build-qemu puts the calls and the two helpers into QEMU.
 * Include it after QEMU's cpu.h, which declares lab_pmu_advance().
 */
#ifndef LAB_H
#define LAB_H

/* Each carries out an instruction, or returns false to leave it to QEMU. */
bool lab_rdmsr(CPUX86State *env);
bool lab_wrmsr(CPUX86State *env);
bool lab_rdpmc(CPUX86State *env);

/* Amends QEMU's answer. */
void lab_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf);

/* The uncore is asked for each MSR that the core lacks, and returns whether it has it. */
bool lab_uncore_read(CPUX86State *env, uint32_t msr, uint64_t *value);
bool lab_uncore_write(CPUX86State *env, uint32_t msr, uint64_t value);

/* QEMU's helpers: the instructions that this CPU has executed, and its counters' interrupt. */
int64_t lab_instructions(CPUState *cpu);
void lab_apic_overflow(DeviceState *apic);

#endif

/* A model of an x86 core's CPUID and counter registers, in place of x86_pmc's port. Its addresses
 * and fields are written out anew from the manuals, so that it can disagree with the driver. */
#ifndef MODEL_X86_CPU_H
#define MODEL_X86_CPU_H

#include "components/x86_pmc/port.h"

#include <stddef.h>

#define MODEL_LEAVES_MAX 16
#define MODEL_REGISTERS_MAX 64

enum model_cpu { MODEL_SKYLAKE, MODEL_SAPPHIRE_RAPIDS, MODEL_ALDER_LAKE, MODEL_ZEN3, MODEL_ZEN4 };

struct model_register {
    uint32_t address;
    uint64_t value;
};

struct model {
    enum model_cpu cpu;
    struct {
        uint32_t leaf, subleaf;
        struct qp_x86_leaf answer;
    } leaves[MODEL_LEAVES_MAX];
    size_t leaf_count;
    struct model_register registers[MODEL_REGISTERS_MAX];
    size_t register_count;

    char notes_folder[256];
    unsigned failing_write;   /* the write with this number, from 1, fails */
    bool locked_down;         /* as the msr driver refuses it, and not as msr-safe does */
    uint64_t cycles_per_read; /* what reading a register costs */

    int open_devices;
    unsigned opens, writes;
};

/* Shared with forked children, as hardware is. */
extern struct model *model;

void model_reset(enum model_cpu cpu);
void model_set_leaf(uint32_t leaf, uint32_t subleaf, struct qp_x86_leaf answer);

/* NULL when the CPU has no such register. */
uint64_t *model_register(uint32_t address);

/* Something happens `times` times in user mode. `event` is the select register's event, unit mask
 * and qualifiers; `extra` is what an off-core event's second register has to hold, or 0. */
void model_happen(uint64_t event, uint64_t extra, uint64_t times);

#endif

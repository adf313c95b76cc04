/* What is known of each CPU without asking it: the files in data/, compiled to constants. */
#ifndef QP_X86_CATALOG_H
#define QP_X86_CATALOG_H

#include "components/x86_pmc/cpuid.h"

#include <quipu/component.h>

struct qp_x86_core {
    const char *name;
    uint32_t bit; /* in each `cores` mask below */
    bool amd;
    uint32_t general, fixed; /* counters; 0 general ones: the core is unknown */
    bool has_all_presets;    /* one without a mapping cannot be counted */
};

struct qp_x86_cpu {
    const char *vendor;
    uint32_t family, first_model, last_model, first_stepping, last_stepping;
    uint32_t kind_count;
    uint32_t core[2];      /* for qp_x86_core; the big kind first */
    const char *libpfm[2]; /* "a/b": table a, or else b */
};

struct qp_x86_event {
    const char *name;
    uint64_t config;
    uint32_t cores;
    bool generic; /* one of perf's names */
};

struct qp_x86_limit {
    uint32_t first, last, mask; /* applies when first <= (config & mask) <= last */
    uint32_t counters;
    uint32_t cores;
};

struct qp_x86_correction {
    const char *name;
    uint64_t wrong, right, extra;
    uint32_t cores;
};

struct qp_x86_preset {
    const char *name;
    const char *unit;
    const char *summary;
};

struct qp_x86_term {
    const char *event;
    int32_t weight;
};

struct qp_x86_mapping {
    const struct qp_x86_preset *preset;
    uint32_t cores;
    bool unverified, rough;
    const char *summary;
    const struct qp_x86_term *terms;
    size_t term_count;
};

/* Each of these gives NULL when there is none. */
const struct qp_x86_cpu *qp_x86_find_cpu(const struct quipu_processor *identity);
const struct qp_x86_preset *qp_x86_preset_at(size_t index);
const struct qp_x86_preset *qp_x86_find_preset(const char *name);
const struct qp_x86_mapping *qp_x86_find_mapping(const struct qp_x86_preset *preset,
                                                 const struct qp_x86_core *core);

/* The event that `name` starts with. `*rest` is what follows it: nothing, or ":modifiers". */
const struct qp_x86_event *qp_x86_find_event(const char *name, const struct qp_x86_core *core,
                                             const char **rest);

/* For a name with which libpfm4 gave `config`. */
const struct qp_x86_correction *
qp_x86_find_correction(const char *name, const struct qp_x86_core *core, uint64_t config);

const struct qp_x86_core *qp_x86_core_at(uint32_t index);
const struct qp_x86_core *qp_x86_unknown_core(bool amd);

/* The general counters that can count `config`, as a mask. */
uint32_t qp_x86_allowed_counters(const struct qp_x86_core *core, uint64_t config);

#endif

/* Event names and settings, which are the same on bare metal, on Linux and in a plan. */
#ifndef RISCV_HPM_NAMES_H
#define RISCV_HPM_NAMES_H

#include "cores.h"
#include "problems.h"

#include <stdbool.h>

/* Sscofpmf's bits in mhpmevent. */
#define HPM_OVERFLOWED (UINT64_C(1) << 63)
#define HPM_NOT_IN_KERNEL (UINT64_C(0x1a) << 58) /* MINH, SINH and VSINH */
#define HPM_NOT_IN_USER (UINT64_C(0x05) << 58)   /* UINH and VUINH */
#define HPM_EVENT_BITS (UINT64_MAX >> 8)

/* A selector of 0 means a counter as it is, and then `counters` has one bit. */
struct hpm_meaning {
    uint64_t selector;
    uint32_t second;             /* the selector of a term to add, or 0 */
    uint32_t counters;           /* those that the name allows */
    const struct hpm_event *row; /* NULL for a CSR's name or a raw selector */
};

/* QUIPU_ENOEVENT when the name is not one of this core's. Describes the event too. */
int qp_hpm_parse(const struct hpm_core *core, const char *name, struct hpm_meaning *meaning,
                 struct quipu_event *event, struct quipu_error *err);

/* Leaves out the rows that have any of the `unwanted` flags. */
int qp_hpm_list_events(const struct hpm_core *core, uint32_t unwanted, quipu_name_visitor *visit,
                       void *arg);
int qp_hpm_list_counters(quipu_name_visitor *visit, void *arg);

/* Puts the query's domain into the selector. `can_filter` says that the hart has Sscofpmf. */
enum hpm_problem qp_hpm_filter(const struct hpm_core *core, bool can_filter, uint32_t domain,
                               struct hpm_meaning *meaning);

/* Answers the query with counters for this component's own driver. */
int qp_hpm_add(const struct hpm_meaning *meaning, struct quipu_query *query,
               struct quipu_error *err);

/* These leave the result alone when the setting is absent. */
int qp_hpm_core_setting(const struct quipu_host *host, const struct hpm_core **core,
                        struct quipu_error *err);
int qp_hpm_mask_setting(const struct quipu_host *host, const char *key, uint32_t *mask,
                        struct quipu_error *err);

/* The first counter of a mask that is not empty. */
static inline uint32_t hpm_first(uint32_t mask)
{
    uint32_t n = 0;

    while (!(mask >> n & 1))
        n++;
    return n;
}

#endif

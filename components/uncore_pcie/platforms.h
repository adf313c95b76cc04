/* What each generation of Xeon can count of its PCIe traffic. */
#ifndef UNCORE_PCIE_PLATFORMS_H
#define UNCORE_PCIE_PLATFORMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The sums that a kind of request enters. */
enum qp_pcie_sum {
    QP_PCIE_READ = 1 << 0,  /* a device reads memory */
    QP_PCIE_WRITE = 1 << 1, /* a device writes it */
    QP_PCIE_CPU = 1 << 2    /* a CPU goes past its caches, as it does to reach a device */
};

/* A kind of request that enters a cache slice's table. A config of 0 cannot be counted: before
 * Skylake that is the hits, and from then on the total. */
struct qp_pcie_request {
    const char *name;
    const char *summary;
    uint32_t sums; /* enum qp_pcie_sum */
    uint64_t total;
    uint64_t miss;
    uint64_t hit;
    uint64_t filter; /* config1: a box has one for all its counters */
};

/* The PCIe stacks' own counters (IIO). */
struct qp_pcie_stacks {
    uint32_t parts;      /* of one stack */
    uint32_t flow_shift; /* of fc_mask in config */
    int32_t first_port;  /* the PCI device number of part 0's root port; -1: not known */
};

struct qp_pcie_platform {
    const char *name;
    const char *box; /* the cache slices' PMU, less its number */
    uint64_t slots;

    /* The kernel drops bits that its driver does not know, so this field must start so. */
    const char *format_field;
    const char *format_bits;

    const struct qp_pcie_request *requests; /* ends at a NULL name */
    struct qp_pcie_stacks stacks;           /* no parts: it has none */
    uint8_t models[4];                      /* of CPUID family 6; ends at 0 */
};

/* Ends at a NULL name. */
extern const struct qp_pcie_platform qp_pcie_platforms[];

/* NULL for a model that has no table. */
const struct qp_pcie_platform *qp_pcie_platform_of(uint32_t family, uint32_t model);

#endif

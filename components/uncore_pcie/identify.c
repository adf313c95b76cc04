/* Which processor this is, and if its traffic cannot be counted, why not. */
#include "components/uncore_pcie/uncore.h"

#include <stdio.h>
#include <string.h>

#define ONLY_XEON "PCIe counters need an Intel Xeon"
#define NAME_FORM "name one such as GenuineIntel-6-8F, or spr"

static bool is_by(const struct quipu_processor *processor, const char *vendor)
{
    return strcmp(processor->vendor, vendor) == 0;
}

static int unavailable(struct quipu_error *err, const char *cause, const char *remedy)
{
    return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, cause, remedy);
}

static int refuse_virtual(struct quipu_error *err)
{
    return unavailable(err, "this is a virtual machine, which has no uncore counters",
                       "measure on the host, or on a bare-metal instance");
}

static int refuse_processor(const struct quipu_processor *processor, struct quipu_error *err)
{
    char cause[QUIPU_ERROR_TEXT_MAX];

    if (is_by(processor, "AuthenticAMD") || is_by(processor, "HygonGenuine"))
        return unavailable(
            err,
            processor->is_virtual ? "this is a virtual machine on an AMD processor, and " ONLY_XEON
                                  : "this is an AMD processor, and " ONLY_XEON,
            processor->is_virtual ? "use AMD's uProf on the host" : "use AMD's uProf");
    if (!is_by(processor, "GenuineIntel"))
        return unavailable(err, "this is not an Intel processor, and " ONLY_XEON,
                           "see 'quipu avail' for this machine's own uncore events");
    if (processor->is_virtual)
        return refuse_virtual(err);
    snprintf(cause, sizeof cause, "GenuineIntel-%u-%X is not a Xeon with a PCIe table",
             processor->family, processor->model);
    return unavailable(err, cause,
                       "if it counts like a known Xeon, name that one: "
                       "--set " QP_PCIE_NAME ".cpu=GenuineIntel-6-AD");
}

/* A kernel that is older than the processor finds the boxes, but calls them uncore_type_0_N. */
static int check_driver(const struct qp_pcie *pcie, const struct qp_pcie_platform *platform,
                        const struct quipu_processor *processor, struct quipu_error *err)
{
    char cause[QUIPU_ERROR_TEXT_MAX];
    char line[QP_PCIE_LINE_MAX];

    if (pcie->slices.count > 0) {
        qp_pcie_read_line(pcie, line, QUIPU_SYSFS_PMUS "/%s/format/%s", pcie->slices.list->name,
                          platform->format_field);
        if (quipu_text_after(line, platform->format_bits))
            return 0;
    } else if (processor->is_virtual) {
        return refuse_virtual(err);
    } else if (qp_pcie_read_line(pcie, line, QUIPU_SYSFS_PMUS "/uncore_type_0_0/type") != 0) {
        snprintf(cause, sizeof cause, "the kernel offers no %s PMU", platform->box);
        return unavailable(err, cause, "run 'modprobe intel_uncore', or use a newer kernel");
    }
    snprintf(cause, sizeof cause, "the kernel's uncore driver does not take the events of %s",
             platform->name);
    return unavailable(err, cause, "use a newer kernel");
}

int qp_pcie_identify(struct qp_pcie *pcie, struct quipu_error *err)
{
    const struct quipu_host *host = pcie->host;
    const char *name = host->cpu ? NULL : host->setting(host, QP_PCIE_NAME, "cpu");
    struct quipu_processor processor = {.size = sizeof processor};
    uint32_t is_virtual;
    const struct qp_pcie_platform *platform = NULL;
    int rc;

    host->identify(host, NULL, 0, &processor);
    is_virtual = processor.is_virtual;
    if (name)
        host->identify(host, name, 0, &processor);
    processor.is_virtual = is_virtual;
    if (name && !is_by(&processor, "GenuineIntel"))
        return unavailable(err, QP_PCIE_NAME ".cpu does not name a Xeon", NAME_FORM);
    if (is_by(&processor, "GenuineIntel"))
        platform = qp_pcie_platform_of(processor.family, processor.model);
    if (!platform && host->cpu)
        return unavailable(err, "that CPU is not a Xeon with a PCIe table", NAME_FORM);
    if (!platform)
        return refuse_processor(&processor, err);
    rc = qp_pcie_find_boxes(pcie, platform->box, &pcie->slices, err);
    if (rc == 0 && !host->cpu)
        rc = check_driver(pcie, platform, &processor, err);
    if (rc == 0 && platform->stacks.parts)
        rc = qp_pcie_find_boxes(pcie, "uncore_iio", &pcie->stacks, err);
    pcie->platform = rc == 0 ? platform : NULL;
    return rc;
}

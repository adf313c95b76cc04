/* Which processor this is, and if its traffic cannot be counted, why not. */
#include "components/uncore_pcie/uncore.h"

#include <stdio.h>
#include <string.h>

/* The kernel's numbers, as in /sys/devices/system/cpu/modalias. */
enum vendor { VENDOR_INTEL = 0, VENDOR_AMD = 2, VENDOR_HYGON = 9, VENDOR_OTHER = 0xffff };
#define HYPERVISOR_FEATURE ",009F"

#define ONLY_XEON "PCIe counters need an Intel Xeon"
#define NAME_FORM "name one such as GenuineIntel-6-8F, or spr"

struct processor {
    uint64_t vendor;
    uint64_t family;
    uint64_t model;
    bool is_virtual;
};

static const char *read_field(const char *at, const char *label, uint32_t base, uint64_t *number)
{
    at = at ? quipu_text_after(at, label) : NULL;
    return at ? quipu_text_number(at, base, number) : NULL;
}

/* "cpu:type:x86,ven0000fam0006mod006A:feature:,0000,0001" */
static struct processor this_processor(const struct qp_pcie *pcie)
{
    struct processor processor = {.vendor = VENDOR_OTHER};
    char line[QP_PCIE_LINE_MAX];
    char *fields;

    qp_pcie_read_line(pcie, line, "devices/system/cpu/modalias");
    processor.is_virtual = strstr(line, HYPERVISOR_FEATURE);
    if (!(fields = strstr(line, "x86,ven")) || strlen(fields) < sizeof "x86,ven0000fam0000mod0000")
        return processor;
    read_field(fields + strlen("x86,ven0000fam0000"), "mod", 16, &processor.model);
    read_field(fields + strlen("x86,ven0000"), "fam", 16, &processor.family);

    /* The "fa" of "fam" would pass for digits. */
    fields[strlen("x86,ven0000")] = '\0';
    read_field(fields, "x86,ven", 16, &processor.vendor);
    return processor;
}

/* What --cpu takes for core events too: libpfm4's name, and the folder of Intel's tables. */
static const struct {
    const char *names[2];
    uint8_t model;
} short_names[] = {
    {{"snb_ep", "jaketown"}, 45},    {{"ivb_ep", "ivytown"}, 62},
    {{"hsw_ep", "haswellx"}, 63},    {{"bdw_ep", "broadwellx"}, 79},
    {{"skx", "skylakex"}, 85},       {{"clx", "cascadelakex"}, 85},
    {{"icx", "icelakex"}, 106},      {{"spr", "sapphirerapids"}, 143},
    {{"emr", "emeraldrapids"}, 207}, {{"gnr", "graniterapids"}, 173},
    {{"srf", "sierraforest"}, 175},
};

static bool read_short_name(const char *name, struct processor *processor)
{
    for (size_t i = 0; i < sizeof short_names / sizeof *short_names; i++)
        if (quipu_text_equal(name, short_names[i].names[0]) ||
            quipu_text_equal(name, short_names[i].names[1])) {
            processor->vendor = VENDOR_INTEL;
            processor->family = 6;
            processor->model = short_names[i].model;
            return true;
        }
    return false;
}

/* "GenuineIntel-6-6A", perhaps with a stepping; or "icx". */
static bool read_name(const char *name, struct processor *processor)
{
    const char *at = read_field(name, "GenuineIntel-", 10, &processor->family);

    at = read_field(at, "-", 16, &processor->model);
    processor->vendor = VENDOR_OTHER;
    if (at && (!*at || *at == '-') && processor->family <= 0xff && processor->model <= 0xff)
        processor->vendor = VENDOR_INTEL;
    return processor->vendor == VENDOR_INTEL || read_short_name(name, processor);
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

static int refuse_processor(const struct processor *processor, struct quipu_error *err)
{
    char cause[QUIPU_ERROR_TEXT_MAX];

    if (processor->vendor == VENDOR_AMD || processor->vendor == VENDOR_HYGON)
        return unavailable(
            err,
            processor->is_virtual ? "this is a virtual machine on an AMD processor, and " ONLY_XEON
                                  : "this is an AMD processor, and " ONLY_XEON,
            processor->is_virtual ? "use AMD's uProf on the host" : "use AMD's uProf");
    if (processor->vendor != VENDOR_INTEL)
        return unavailable(err, "this is not an Intel processor, and " ONLY_XEON,
                           "see 'quipu avail' for this machine's own uncore events");
    if (processor->is_virtual)
        return refuse_virtual(err);
    snprintf(cause, sizeof cause, "GenuineIntel-%u-%X is not a Xeon with a PCIe table",
             (unsigned)processor->family, (unsigned)processor->model);
    return unavailable(err, cause,
                       "if it counts like a known Xeon, name that one: "
                       "--set " QP_PCIE_NAME ".cpu=GenuineIntel-6-AD");
}

/* A kernel that is older than the processor finds the boxes, but calls them uncore_type_0_N. */
static int check_driver(const struct qp_pcie *pcie, const struct qp_pcie_platform *platform,
                        const struct processor *processor, struct quipu_error *err)
{
    char cause[QUIPU_ERROR_TEXT_MAX];
    char line[QP_PCIE_LINE_MAX];

    if (pcie->slices.count > 0) {
        qp_pcie_read_line(pcie, line, QP_PCIE_PMUS "/%s/format/%s", pcie->slices.list->name,
                          platform->format_field);
        if (quipu_text_after(line, platform->format_bits))
            return 0;
    } else if (processor->is_virtual) {
        return refuse_virtual(err);
    } else if (!qp_pcie_read_line(pcie, line, QP_PCIE_PMUS "/uncore_type_0_0/type")) {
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
    const char *name = host->cpu ? host->cpu : host->setting(host, QP_PCIE_NAME, "cpu");
    struct processor processor = host->cpu ? (struct processor){0} : this_processor(pcie);
    const struct qp_pcie_platform *platform = NULL;
    int rc;

    if (name && !read_name(name, &processor) && !host->cpu)
        return unavailable(err, QP_PCIE_NAME ".cpu does not name a Xeon", NAME_FORM);
    if (processor.vendor == VENDOR_INTEL)
        platform = qp_pcie_platform_of((uint32_t)processor.family, (uint32_t)processor.model);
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

/* The component as Linux gets it. The kernel owns the counters, so events are named here and
 * counted by perf_event. On any machine it can describe a RISC-V core, for plans. */
#include "direct.h"
#include "names.h"
#include "port.h"

#include <linux/perf_event.h>

struct state {
    struct hpm_direct direct;
    const struct hpm_core *core; /* NULL on a machine of another kind */
    bool describing;
};

#define FIRMWARE_EVENT (UINT64_C(1) << 63)

/* In the order of the SBI specification's "Firmware events". */
static const struct {
    const char *name, *summary;
} firmware_events[] = {
    {"fw_misaligned_load", "Misaligned loads that trapped to the firmware"},
    {"fw_misaligned_store", "Misaligned stores that trapped to the firmware"},
    {"fw_access_load", "Load access faults that the firmware saw"},
    {"fw_access_store", "Store access faults that the firmware saw"},
    {"fw_illegal_insn", "Illegal instructions that the firmware saw"},
    {"fw_set_timer", "Calls to the firmware to set the timer"},
    {"fw_ipi_sent", "Interrupts sent to other harts"},
    {"fw_ipi_received", "Interrupts received from other harts"},
    {"fw_fence_i_sent", "FENCE.I requests sent"},
    {"fw_fence_i_received", "FENCE.I requests received"},
    {"fw_sfence_vma_sent", "SFENCE.VMA requests sent"},
    {"fw_sfence_vma_received", "SFENCE.VMA requests received"},
    {"fw_sfence_vma_asid_sent", "SFENCE.VMA requests for one address space, sent"},
    {"fw_sfence_vma_asid_received", "SFENCE.VMA requests for one address space, received"},
    {"fw_hfence_gvma_sent", "HFENCE.GVMA requests sent"},
    {"fw_hfence_gvma_received", "HFENCE.GVMA requests received"},
    {"fw_hfence_gvma_vmid_sent", "HFENCE.GVMA requests for one guest, sent"},
    {"fw_hfence_gvma_vmid_received", "HFENCE.GVMA requests for one guest, received"},
    {"fw_hfence_vvma_sent", "HFENCE.VVMA requests sent"},
    {"fw_hfence_vvma_received", "HFENCE.VVMA requests received"},
    {"fw_hfence_vvma_asid_sent", "HFENCE.VVMA requests for one address space, sent"},
    {"fw_hfence_vvma_asid_received", "HFENCE.VVMA requests for one address space, received"},
};
#define FIRMWARE_EVENTS (sizeof firmware_events / sizeof *firmware_events)

static int fail_other_machine(const char *name, struct quipu_error *err)
{
    return quipu_fail(err, QUIPU_EUNAVAILABLE, name, "this is not a RISC-V machine", NULL);
}

#ifdef HPM_XLEN
static int probe_machine(struct state *state, struct quipu_error *err)
{
    struct quipu_processor hart = {.size = sizeof hart};
    int rc;

    state->direct.host->identify(state->direct.host, NULL, 0, &hart);
    state->core =
        qp_hpm_core_identified((unsigned long)hart.registers[0], (unsigned long)hart.registers[1]);
    /* The firmware maps the SBI's events for any core, and the kernel refuses those that it lacks.
     */
    if (state->core == &qp_hpm_cores[HPM_CORE_UNKNOWN] || state->core->flags & HPM_QEMU)
        state->core = &qp_hpm_cores[HPM_CORE_SBI];
    rc = qp_hpm_core_setting(state->direct.host, &state->core, err);
    state->direct.width = state->core->width;
    return rc ? rc : qp_hpm_mask_setting(state->direct.host, "idle", &state->direct.idle, err);
}

static int open_bank(void *state, struct quipu_request *request, struct quipu_bank *bank,
                     struct quipu_error *err)
{
    return qp_hpm_direct_open(&((const struct state *)state)->direct, request, bank, err);
}

static int enable_bank(void *bank, int on, struct quipu_error *err)
{
    (void)bank, (void)on, (void)err;
    return 0;
}
#else
#define probe_machine(state, err) fail_other_machine(NULL, err)
#define qp_hpm_direct_resolve(direct, n, query, event, err) ((void)(event), QUIPU_EUNAVAILABLE)
#endif

static int probe(const struct quipu_host *host, void **result, struct quipu_error *err)
{
    const struct hpm_core *described = host->cpu ? qp_hpm_core_named(host->cpu) : NULL;
    struct state *state;

    if (host->cpu && !described)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, host->cpu, "this is not a known RISC-V core",
                          "those are u74, cva6, sbi and qemu");
    state = host->allocate(host, sizeof *state);
    if (!state)
        return qp_hpm_fail(err, HPM_NO_MEMORY, NULL);
    *state = (struct state){.direct.host = host, .core = described, .describing = described};
    *result = state;
    return described ? 0 : probe_machine(state, err);
}

static void shut_down(void *state)
{
    const struct quipu_host *host = ((const struct state *)state)->direct.host;

    host->release(host, state);
}

static int list(void *self, quipu_name_visitor *visit, void *arg)
{
    const struct state *state = self;
    int rc = qp_hpm_list_counters(visit, arg);

    if (rc || !state->core)
        return rc;
    rc = qp_hpm_list_events(state->core, state->describing ? 0 : HPM_GENERIC, visit, arg);
    if (rc == 0 && state->describing)
        rc = visit(arg, "rNNN", "A raw mhpmevent selector, in hexadecimal", QUIPU_EVENT_PATTERN);
    for (size_t i = 0; i < FIRMWARE_EVENTS && rc == 0; i++)
        rc = visit(arg, firmware_events[i].name, firmware_events[i].summary, 0);
    return rc;
}

static int hand_over(struct quipu_query *query, uint32_t type, uint64_t config,
                     struct quipu_error *err)
{
    struct quipu_counter counter = {.size = sizeof counter,
                                    .counted_by = "perf_event",
                                    .pmu_name = "cpu",
                                    .pmu = type,
                                    .config = {config}};

    return query->add_counter(query, &counter, 1, err);
}

/* The kernel takes the SBI's events only by perf's own numbers. */
static int hand_over_selector(const struct hpm_core *core, uint64_t selector,
                              struct quipu_query *query, struct quipu_error *err)
{
    uint64_t cache = selector >> 3 & 0xff, operation = selector >> 1 & 3, miss = selector & 1;

    if (!(core->flags & HPM_SBI_NUMBERS))
        return hand_over(query, PERF_TYPE_RAW, selector, err);
    if (selector >> 16)
        return hand_over(query, PERF_TYPE_HW_CACHE, cache | operation << 8 | miss << 16, err);
    return hand_over(query, PERF_TYPE_HARDWARE, selector - 1, err);
}

static bool is_raw(const struct hpm_meaning *meaning)
{
    return !meaning->row && meaning->counters == HPM_PROGRAMMABLE;
}

static int resolve_for_kernel(const struct state *state, const struct hpm_meaning *meaning,
                              struct quipu_query *query, struct quipu_event *event,
                              struct quipu_error *err)
{
    uint32_t n = hpm_first(meaning->counters);
    int rc;

    if (is_raw(meaning))
        return hand_over(query, PERF_TYPE_RAW, meaning->selector, err);
    if (meaning->selector && !meaning->row)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, query->name,
                          "on Linux the kernel picks counters", "give the selector alone, as rNNN");
    if (meaning->selector) {
        rc = hand_over_selector(state->core, meaning->selector, query, err);
        return rc || !meaning->second
                   ? rc
                   : hand_over_selector(state->core, meaning->second, query, err);
    }
    if (!meaning->row) {
        rc = qp_hpm_direct_resolve(&state->direct, n, query, event, err);
        if (rc == 0 || rc == QUIPU_ENOMEM || (n != HPM_CYCLE && n != HPM_INSTRET))
            return rc;
    }
    return hand_over_selector(&qp_hpm_cores[HPM_CORE_SBI], hpm_sbi_selector(n), query, err);
}

static int resolve_for_plan(const struct hpm_core *core, struct hpm_meaning *meaning,
                            struct quipu_query *query, struct quipu_error *err)
{
    bool can_filter = core->flags & HPM_SBI_NUMBERS;
    enum hpm_problem problem = qp_hpm_filter(core, can_filter, query->domain, meaning);

    if (problem)
        return qp_hpm_fail(err, problem, query->name);
    meaning->counters &= core->counters | ~HPM_PROGRAMMABLE;
    if (!meaning->counters)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, query->name, "this core lacks that counter",
                          NULL);
    return qp_hpm_add(meaning, query, err);
}

/* Raw selectors and perf's names are perf_event's. Another machine has its own presets, and there
 * `cycle` is a slip for `cycles`. */
static bool is_someone_elses(const struct state *state, const struct hpm_meaning *meaning)
{
    if (meaning->row)
        return !state->core || meaning->row->flags & HPM_GENERIC;
    return is_raw(meaning) || (!state->core && meaning->counters == HPM_BIT(HPM_CYCLE));
}

static int resolve(void *self, struct quipu_query *query, struct quipu_event *event,
                   struct quipu_error *err)
{
    const struct state *state = self;
    const struct hpm_core *core = state->core ? state->core : &qp_hpm_cores[HPM_CORE_UNKNOWN];
    struct quipu_event found = *event;
    struct hpm_meaning meaning;
    int rc;

    for (size_t i = 0; i < FIRMWARE_EVENTS && state->core; i++)
        if (quipu_text_equal(query->name, firmware_events[i].name)) {
            event->summary = firmware_events[i].summary;
            return hand_over(query, PERF_TYPE_RAW, FIRMWARE_EVENT | i, err);
        }
    rc = qp_hpm_parse(core, query->name, &meaning, &found, err);

    if (!state->describing && !(query->flags & QUIPU_QUERY_QUALIFIED) &&
        is_someone_elses(state, &meaning))
        return QUIPU_ENOEVENT;
    if (rc < 0)
        return rc;
    *event = found;
    if (!state->core)
        return fail_other_machine(query->name, err);
    if (state->describing)
        return resolve_for_plan(core, &meaning, query, err);
    return resolve_for_kernel(state, &meaning, query, event, err);
}

static const struct quipu_setting settings[] = {
    {"core", "whose event names to use: u74, cva6 or sbi; by default, as /proc/cpuinfo says"},
    {"idle", "a mask of the hpmcounters to accept although they stand still when tried"},
    {NULL, NULL},
};

static const struct quipu_component riscv_hpm = {
    .size = sizeof riscv_hpm,
    .abi = QUIPU_COMPONENT_ABI,
    .name = "riscv_hpm",
    .summary = "RISC-V counter CSRs, core events and SBI firmware events",
    .version = PACKAGE_VERSION,
    .flags = QUIPU_COMPONENT_OWNS_REGISTERS,
    .priority = 60, /* above perf_event, so that a described core gets perf's names first */
    .settings = settings,
    .probe = probe,
    .list = list,
    .resolve = resolve,
#ifdef HPM_XLEN
    .open = open_bank,
    .enable = enable_bank,
    .close = qp_hpm_direct_close,
#endif
    .shutdown = shut_down,
};
QUIPU_COMPONENT_EXPORT(riscv_hpm);

/* lint-flags: -DHPM_XLEN=64 -DHPM_MODEL="tests/models/riscv_hart.h" */
/* The component as firmware gets it: it drives the hart's registers itself. */
#include "bank.h"
#include "hart.h"

static int probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    struct hpm_hart *hart = host->allocate(host, sizeof *hart);
    int rc;

    if (!hart)
        return qp_hpm_fail(err, HPM_NO_MEMORY, NULL);
    hart->host = host;
    *state = hart;
    rc = qp_hpm_discover(hart, err);
    if (rc < 0) {
        hart->core = &qp_hpm_cores[HPM_CORE_UNKNOWN];
        hart->readers = NULL;
    }
    return rc;
}

static void shut_down(void *state)
{
    const struct hpm_hart *hart = state;

    hart->host->release(hart->host, state);
}

static int list(void *state, quipu_name_visitor *visit, void *arg)
{
    int rc = qp_hpm_list_counters(visit, arg);

    return rc ? rc : qp_hpm_list_events(((const struct hpm_hart *)state)->core, 0, visit, arg);
}

static enum hpm_problem check_as_it_is(const struct hpm_hart *hart, uint32_t n)
{
    if (hart->problem[n] || hart->mode != 'm' || n < HPM_FIRST_PROGRAMMABLE)
        return hart->problem[n];
    if (hart->users[n] || !qp_hpm_selector(n))
        return HPM_NOT_PROGRAMMED;
    return qp_hpm_inhibited(hart) & HPM_BIT(n) ? HPM_FROZEN : HPM_FINE;
}

/* Narrows the counters to those that the firmware is not using, and that keep this selector. */
static enum hpm_problem check_selector(const struct hpm_hart *hart, struct hpm_meaning *meaning)
{
    uint32_t first = hpm_first(meaning->counters), usable = 0;
    enum hpm_problem problem = HPM_NO_FREE_COUNTER;

    if (hart->mode != 'm')
        return HPM_NOT_MACHINE_MODE;
    if (hart->problem[first] && (meaning->counters == HPM_BIT(first) || !hart->programmable))
        return hart->problem[first];
    for (uint32_t n = first; n < HPM_COUNTERS; n++) {
        if (!(meaning->counters & hart->programmable & HPM_BIT(n)))
            continue;
        if (hart->users[n]) {
            usable |= HPM_BIT(n);
        } else if (!qp_hpm_selector(n)) {
            problem = HPM_NO_SUCH_EVENT;
            if (qp_hpm_select(n, (hpm_word)meaning->selector) == meaning->selector)
                usable |= HPM_BIT(n);
            qp_hpm_select(n, 0);
        }
    }
    meaning->counters = usable;
    return usable ? HPM_FINE : problem;
}

static int resolve(void *state, struct quipu_query *query, struct quipu_event *event,
                   struct quipu_error *err)
{
    const struct hpm_hart *hart = state;
    struct hpm_meaning meaning;
    enum hpm_problem problem;
    int rc = qp_hpm_parse(hart->core, query->name, &meaning, event, err);

    if (rc < 0)
        return rc;
    if (!hart->readers)
        problem = HPM_FINE; /* the core answers with the reason that the probe gave */
    else if (query->target->kind != QUIPU_TARGET_SELF)
        problem = HPM_OTHER_HART;
    else if (!(problem = qp_hpm_filter(hart->core, hart->sscofpmf, query->domain, &meaning)))
        problem = meaning.selector ? check_selector(hart, &meaning)
                                   : check_as_it_is(hart, hpm_first(meaning.counters));
    return problem ? qp_hpm_fail(err, problem, query->name) : qp_hpm_add(&meaning, query, err);
}

static const struct quipu_setting settings[] = {
    {"core", "u74, cva6, sbi or qemu"},
    {"mode", "m, s or u"},
    {"readable", "mask of the counters to read, untried"},
    {"idle", "mask of the counters that may stand still"},
    {NULL, NULL},
};

static const struct quipu_component riscv_hpm = {
    .size = sizeof riscv_hpm,
    .abi = QUIPU_COMPONENT_ABI,
    .name = "riscv_hpm",
    .summary = "RISC-V counter CSRs",
    .version = PACKAGE_VERSION,
    .flags = QUIPU_COMPONENT_OWNS_REGISTERS,
    .priority = 60,
    .settings = settings,
    .probe = probe,
    .list = list,
    .resolve = resolve,
    .open = qp_hpm_open,
    .enable = qp_hpm_enable,
    .close = qp_hpm_close,
    .shutdown = shut_down,
    .acknowledge = qp_hpm_acknowledge,
};
QUIPU_COMPONENT_EXPORT(riscv_hpm);

#include "names.h"

#if HPM_DESCRIBES
#define DESCRIPTION(text) (text)
#else
#define DESCRIPTION(text) NULL
#endif

static const char *const fixed_names[HPM_FIRST_PROGRAMMABLE] = {"cycle", "time", "instret"};

static const char *counter_summary(uint32_t n)
{
    (void)n;
    return DESCRIPTION(n == HPM_CYCLE     ? "Clock cycles (RISC-V CSR)"
                       : n == HPM_TIME    ? "Ticks of the fixed-rate timer (RISC-V CSR)"
                       : n == HPM_INSTRET ? "Instructions retired (RISC-V CSR)"
                                          : "The event that the firmware selected (RISC-V CSR)");
}

static bool core_has(const struct hpm_core *core, const struct hpm_event *row)
{
    return !(core->flags & HPM_QEMU) || row->flags & (HPM_EMULATED | HPM_FIXED);
}

static uint32_t event_flags(const struct hpm_core *core, const struct hpm_event *row)
{
    uint32_t flags = row->flags & HPM_ALIAS ? QUIPU_EVENT_ALIAS : 0;

    if (row->flags & HPM_PLUS_NEXT)
        flags |= QUIPU_EVENT_DERIVED;
    if (!(row->flags & HPM_FIXED) && !(core->flags & HPM_SBI_NUMBERS))
        flags |= QUIPU_EVENT_UNVERIFIED;
    return flags;
}

static const struct hpm_event *find_row(const struct hpm_event *row, const char *name)
{
    while (row->name && !quipu_text_equal(name, row->name))
        row++;
    return row->name && *name ? row : NULL;
}

/* What follows a counter's name in `name`, or NULL. */
static const char *after_counter(const char *name, uint32_t *n)
{
    const char *rest;

    for (*n = 0; *n < HPM_FIRST_PROGRAMMABLE; ++*n)
        if (quipu_text_equal(name, fixed_names[*n]))
            return "";
    rest = quipu_text_after(name, "hpmcounter");
    if (!rest || *rest == '0')
        return NULL;
    for (*n = 0; *rest >= '0' && *rest <= '9' && *n < HPM_COUNTERS; rest++)
        *n = *n * 10 + (uint32_t)(*rest - '0');
    return *n >= HPM_FIRST_PROGRAMMABLE && *n < HPM_COUNTERS ? rest : NULL;
}

static bool is_number(const char *text, uint32_t base, uint64_t *number)
{
    text = quipu_text_number(text, base, number);
    return text && !*text;
}

/* A selector that QEMU lacks would be accepted, and count nothing. */
static bool core_takes(const struct hpm_core *core, uint64_t selector)
{
    if (!(core->flags & HPM_QEMU) || selector <= hpm_sbi_selector(HPM_INSTRET))
        return true;
    for (const struct hpm_event *row = core->events; row->name; row++)
        if (row->selector == selector && core_has(core, row))
            return true;
    return false;
}

static void take_row(const struct hpm_core *core, struct hpm_meaning *meaning,
                     struct quipu_event *event)
{
    const struct hpm_event *row = meaning->row;

    if (row->flags & HPM_FIXED)
        meaning->counters = HPM_BIT(row->selector);
    else
        meaning->selector = row->selector;
    if (row->flags & HPM_PLUS_NEXT)
        meaning->second = row[1].selector;
    event->summary = DESCRIPTION(row->summary);
    event->flags = event_flags(core, row);
    event->quality = row->flags & HPM_ESTIMATE ? QUIPU_ESTIMATE : 0;
}

int qp_hpm_parse(const struct hpm_core *core, const char *name, struct hpm_meaning *meaning,
                 struct quipu_event *event, struct quipu_error *err)
{
    uint32_t n;
    const char *rest = after_counter(name, &n);

    *meaning = (struct hpm_meaning){.counters = rest ? HPM_BIT(n) : HPM_PROGRAMMABLE};
    if (rest && !*rest) {
        event->summary = counter_summary(n);
        event->unit = n == HPM_TIME ? "ticks" : NULL;
        return 0;
    }
    if ((meaning->row = find_row(qp_hpm_fixed_events, name)) ||
        (meaning->row = find_row(core->events, name))) {
        take_row(core, meaning, event);
        return qp_hpm_fail(err, core_has(core, meaning->row) ? HPM_FINE : HPM_NO_SUCH_EVENT, name);
    }
    if (rest ? *rest != '=' : quipu_text_lower(*name) != 'r')
        return QUIPU_ENOEVENT;
    if (!is_number((rest ? rest : name) + 1, 16, &meaning->selector))
        return rest ? qp_hpm_fail(err, HPM_BAD_SELECTOR, name) : QUIPU_ENOEVENT;
    if (meaning->selector == 0)
        return qp_hpm_fail(err, HPM_BAD_SELECTOR, name);
    event->summary = DESCRIPTION("A raw mhpmevent selector");
    return qp_hpm_fail(err, core_takes(core, meaning->selector) ? HPM_FINE : HPM_NO_SUCH_EVENT,
                       name);
}

int qp_hpm_list_events(const struct hpm_core *core, uint32_t unwanted, quipu_name_visitor *visit,
                       void *arg)
{
    const struct hpm_event *const tables[] = {qp_hpm_fixed_events, core->events};
    int rc = 0;

    for (size_t i = 0; i < 2; i++)
        for (const struct hpm_event *row = tables[i]; row->name && rc == 0; row++)
            if (*row->name && !(row->flags & unwanted) && core_has(core, row))
                rc = visit(arg, row->name, DESCRIPTION(row->summary), event_flags(core, row));
    return rc;
}

int qp_hpm_list_counters(quipu_name_visitor *visit, void *arg)
{
    int rc = 0;

    for (uint32_t n = 0; n < HPM_COUNTERS && rc == 0; n++) {
        char name[] = "hpmcounter\0\0";
        char *digit = name + sizeof "hpmcounter" - 1;

        if (n >= 10)
            *digit++ = (char)('0' + n / 10);
        *digit = (char)('0' + n % 10);
        rc = visit(arg, n < HPM_FIRST_PROGRAMMABLE ? fixed_names[n] : name, counter_summary(n), 0);
    }
    return rc;
}

enum hpm_problem qp_hpm_filter(const struct hpm_core *core, bool can_filter, uint32_t domain,
                               struct hpm_meaning *meaning)
{
    if ((domain != QUIPU_DOMAIN_USER && domain != QUIPU_DOMAIN_KERNEL) ||
        meaning->counters == HPM_BIT(HPM_TIME))
        return HPM_FINE;
    if (!meaning->selector && !(meaning->counters & HPM_PROGRAMMABLE) &&
        core->flags & HPM_SBI_NUMBERS) {
        meaning->selector = hpm_sbi_selector(hpm_first(meaning->counters));
        meaning->counters = HPM_PROGRAMMABLE;
    }
    if (!can_filter || !meaning->selector)
        return HPM_NO_FILTER;
    meaning->selector |= domain == QUIPU_DOMAIN_USER ? HPM_NOT_IN_KERNEL : HPM_NOT_IN_USER;
    return HPM_FINE;
}

int qp_hpm_add(const struct hpm_meaning *meaning, struct quipu_query *query,
               struct quipu_error *err)
{
    struct quipu_counter counter = {.size = sizeof counter};
    int rc;

    /* As a PMU of their own, the fixed counters need not take turns with the others. */
    counter.pmu = !(meaning->counters & HPM_PROGRAMMABLE);
    counter.pmu_name = counter.pmu ? "fixed" : "hpm";
    counter.config[0] = meaning->selector;
    counter.slots = meaning->counters;
    rc = query->add_counter(query, &counter, 1, err);
    if (rc < 0 || !meaning->second)
        return rc;
    counter.config[0] = (meaning->selector & ~HPM_EVENT_BITS) | meaning->second;
    return query->add_counter(query, &counter, 1, err);
}

int qp_hpm_core_setting(const struct quipu_host *host, const struct hpm_core **core,
                        struct quipu_error *err)
{
    const char *name = host->setting(host, "riscv_hpm", "core");
    const struct hpm_core *named = name ? qp_hpm_core_named(name) : *core;

    if (name && !named)
        return qp_hpm_fail(err, HPM_BAD_SETTING, "core");
    *core = named;
    return 0;
}

int qp_hpm_mask_setting(const struct quipu_host *host, const char *key, uint32_t *mask,
                        struct quipu_error *err)
{
    const char *text = host->setting(host, "riscv_hpm", key);
    uint64_t number = *mask;

    if (text && (!is_number(text, 10, &number) || number > UINT32_MAX))
        return qp_hpm_fail(err, HPM_BAD_SETTING, key);
    *mask = (uint32_t)number;
    return 0;
}

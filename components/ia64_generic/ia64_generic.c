/* The two events that every IA-64 model has: the descriptor, and names. See doc/ia64.md. */
#include "components/ia64_generic/bank.h"
#include "components/ia64_generic/context.h"

#include <errno.h>
#include <string.h>

#define PAL_FILE "/proc/pal/cpu0/perfmon_info"
#define FIRST_FOUR_COUNTERS UINT64_C(0xf0)

struct state {
    struct qp_ia64_pmu pmu;
    uint64_t reserved;          /* bit n: leave counter n alone */
    uint32_t plm;               /* for a name and set that choose none; 0 when unset */
    int wanted;                 /* this machine, or the model to describe, is an IA-64 */
    struct quipu_error problem; /* why nothing can be counted; its code is 0 otherwise */
};

enum name_kind {
    OWN,    /* no other machine has it */
    COMMON, /* ours only on an IA-64 */
    PRESET, /* the same, and listed only there */
    UNLISTED
};

static const struct name {
    const char *text;
    enum qp_ia64_event event;
    enum name_kind kind;
} names[] = {
    {"CPU_CYCLES", QP_IA64_CYCLES, COMMON},   {"IA64_INST_RETIRED", QP_IA64_INSTRUCTIONS, OWN},
    {"PAPI_TOT_CYC", QP_IA64_CYCLES, PRESET}, {"PAPI_TOT_INS", QP_IA64_INSTRUCTIONS, PRESET},
    {"cycles", QP_IA64_CYCLES, UNLISTED},     {"instructions", QP_IA64_INSTRUCTIONS, UNLISTED},
    {NULL, QP_IA64_EVENTS, UNLISTED},
};

static const char *const summaries[QP_IA64_EVENTS] = {"Clock cycles of an IA-64 CPU",
                                                      "IA-64 instructions retired"};

static const struct quipu_setting settings[] = {
    {"pal_info", "the PMU's description (" PAL_FILE "), or `defaults`"},
    {"reserved", "counters to leave alone, such as 4,6"},
    {"plm", "the privilege levels to count when a name does not say, as a mask (9)"},
    {NULL, NULL},
};

static const char *setting(const struct state *state, const char *key)
{
    const char *text = state->pmu.host->setting(state->pmu.host, "ia64_generic", key);

    return text && *text ? text : NULL;
}

static int parse_plm(const char *text, const char *what, uint32_t *plm, struct quipu_error *err)
{
    uint64_t mask;
    const char *end = quipu_text_number(text, 10, &mask);

    if (!end || *end || mask == 0 || mask > QP_IA64_PLM_MASK) {
        quipu_fail(err, QUIPU_EINVAL, NULL, what,
                   "set bit k to count at level k: 1 is the kernel, and 8 the user");
        quipu_text_append(err->cause, sizeof err->cause, " is not a number from 1 to 15");
        return QUIPU_EINVAL;
    }
    *plm = (uint32_t)mask;
    return 0;
}

static int read_settings(struct state *state, struct quipu_error *err)
{
    const char *reserved = setting(state, "reserved"), *plm = setting(state, "plm");
    const char *path = setting(state, "pal_info");
    struct qp_ia64_registers registers;
    const char *why = qp_ia64_parse_registers(reserved ? reserved : "", &registers);

    if (why) {
        quipu_fail(err, QUIPU_EINVAL, NULL, "ia64_generic.reserved ", "list counters, as in 4,6");
        quipu_text_append(err->cause, sizeof err->cause, why);
        return QUIPU_EINVAL;
    }
    state->reserved = registers.bits[0];
    if (plm && parse_plm(plm, "ia64_generic.plm", &state->plm, err) != 0)
        return QUIPU_EINVAL;
    if (path ? !quipu_text_equal(path, "defaults") : !state->pmu.host->cpu)
        return qp_ia64_pal_load(path ? path : PAL_FILE, &state->pmu.pal, err);
    state->pmu.pal = qp_ia64_default_pal;
    return 0;
}

static int check_version(struct quipu_error *err)
{
    struct qp_perfmon_features features = {0};
    const int os_error = qp_ia64_call(0, QP_PERFMON_GET_FEATURES, &features, 1);

    if (os_error == 0 && features.version >> 16 != QP_PERFMON_MAJOR)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "the kernel's perfmon is not version 2",
                          "use a kernel from 2.6 to 5.9");
    return qp_ia64_explain(QP_PERFMON_GET_FEATURES, os_error, err);
}

/* Only for a CPU that it does not know does the kernel refuse a thread the kernel's share. */
static int try_kernel(struct qp_ia64_pmu *pmu, struct quipu_error *err)
{
    const uint8_t number = QP_IA64_FIRST_COUNTER;
    uint64_t pmc = QP_IA64_PLM_KERNEL | pmu->pal.codes[QP_IA64_CYCLES] << QP_IA64_PMC_EVENT_SHIFT;
    struct qp_ia64_context context;
    const int os_error = qp_ia64_context_create(&context, 0);

    if (os_error != 0)
        return qp_ia64_explain(QP_PERFMON_CREATE_CONTEXT, os_error, err);
    pmu->unknown_to_kernel =
        qp_ia64_context_transfer(&context, QP_PERFMON_WRITE_PMCS, &number, &pmc, 1, NULL) == EINVAL;
    qp_ia64_context_close(&context);
    return 0;
}

static int examine(struct state *state, struct quipu_error *err)
{
    const char *cpu = state->pmu.host->cpu;
    int rc;

    state->wanted = cpu ? quipu_text_equal(cpu, "ia64") : qp_ia64_is_this_machine();
    if (!state->wanted)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                          cpu ? "that CPU is not an IA-64" : "this machine is not an IA-64",
                          "see what one would do with quipu plan --cpu ia64");
    if (cpu)
        return read_settings(state, err);
    rc = check_version(err);
    if (rc == 0)
        rc = read_settings(state, err);
    return rc != 0 ? rc : try_kernel(&state->pmu, err);
}

static int probe(const struct quipu_host *host, void **opaque, struct quipu_error *err)
{
    struct state *state = host->allocate(host, sizeof *state);

    if (!state)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    state->pmu.host = host;
    *opaque = state;
    if (examine(state, &state->problem) != 0)
        *err = state->problem;
    else if (state->pmu.unknown_to_kernel)
        quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                   "the kernel does not know this CPU, so it offers 4 counters of 32 bits, and "
                   "counts a thread at user level only",
                   NULL);
    return state->problem.code;
}

static void shut_down(void *opaque)
{
    struct state *state = opaque;

    state->pmu.host->release(state->pmu.host, state);
}

static int list(void *opaque, quipu_name_visitor *visit, void *arg)
{
    const struct state *state = opaque;
    int rc = 0;

    for (const struct name *name = names; rc == 0 && name->kind != UNLISTED; name++)
        if (name->kind != PRESET || state->wanted)
            rc = visit(arg, name->text, summaries[name->event],
                       name->kind == PRESET ? QUIPU_EVENT_UNVERIFIED : 0);
    return rc;
}

static const struct name *find_name(const struct state *state, const struct quipu_query *query)
{
    const int any_kind = state->wanted || query->flags & QUIPU_QUERY_QUALIFIED;

    for (const struct name *name = names; name->text; name++) {
        const size_t length = strlen(name->text);

        if (length == strcspn(query->name, ":") && quipu_text_after(query->name, name->text) &&
            (any_kind || name->kind == OWN))
            return name;
    }
    return NULL;
}

static int choose_plm(const struct state *state, const struct quipu_query *query,
                      const char *modifier, uint32_t *plm, struct quipu_error *err)
{
    const char *given;

    /* The core takes :u and :k only from a name's end. */
    while (quipu_text_after(modifier, ":u:") || quipu_text_after(modifier, ":k:"))
        modifier += 2;
    given = quipu_text_after(modifier, ":plm=");
    if (given)
        return parse_plm(given, "plm", plm, err);
    if (*modifier)
        return quipu_fail(err, QUIPU_EINVAL, query->name, "this event has no such modifier",
                          "use :u, :k or :plm=N");
    *plm = (query->domain & QUIPU_DOMAIN_USER ? QP_IA64_PLM_USER : 0) |
           (query->domain & QUIPU_DOMAIN_KERNEL ? QP_IA64_PLM_KERNEL : 0);
    if (!*plm)
        *plm = state->plm;
    return 0;
}

/* Fills in the privilege levels and the kind of monitor. A `plm` of 0 takes what is permitted. */
static int encode_levels(const struct state *state, const struct quipu_query *query, uint32_t plm,
                         struct quipu_counter *counter, struct quipu_event *event,
                         struct quipu_error *err)
{
    const int system_wide = query->target->kind == QUIPU_TARGET_CPU;
    const int user_only = state->pmu.unknown_to_kernel && !system_wide;

    if (!plm) {
        plm = QP_IA64_PLM_USER | (user_only ? 0 : QP_IA64_PLM_KERNEL);
        event->quality = user_only ? QUIPU_USER_ONLY : QUIPU_EXACT;
    }
    if (state->pmu.unknown_to_kernel && ((plm & QP_IA64_PLM_KERNEL) != 0) != system_wide)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, query->name,
                          "on a CPU that the kernel does not know, it counts its own share for a "
                          "whole CPU always, and for a thread never",
                          "leave out :u, :k and :plm");
    counter->domain = (plm & ~QP_IA64_PLM_KERNEL ? QUIPU_DOMAIN_USER : 0U) |
                      (plm & QP_IA64_PLM_KERNEL ? QUIPU_DOMAIN_KERNEL : 0U);
    counter->config[0] |= plm | QP_IA64_PMC_INTERRUPT | (system_wide ? QP_IA64_PMC_PRIVILEGED : 0);
    return 0;
}

static int check_target(const struct state *state, const struct quipu_query *query,
                        struct quipu_error *err)
{
    if (state->pmu.host->cpu || (query->target->kind != QUIPU_TARGET_PROCESS &&
                                 !(query->target->flags & QUIPU_TARGET_CHILDREN)))
        return 0;
    return quipu_fail(err, QUIPU_EUNAVAILABLE, query->name,
                      "perfmon follows one thread, and not the threads or processes that it starts",
                      "mark regions in the program, or count whole CPUs with -a");
}

static int resolve(void *opaque, struct quipu_query *query, struct quipu_event *event,
                   struct quipu_error *err)
{
    const struct state *state = opaque;
    struct quipu_counter counter = {.size = sizeof counter, .pmu_name = "ia64"};
    const struct name *name = find_name(state, query);
    uint32_t plm;
    int rc;

    if (!name)
        return QUIPU_ENOEVENT;
    event->summary = summaries[name->event];
    event->flags = name->kind == PRESET ? QUIPU_EVENT_UNVERIFIED : 0;
    if (state->problem.code) {
        *err = state->problem;
        return err->code;
    }
    counter.config[0] = state->pmu.pal.codes[name->event] << QP_IA64_PMC_EVENT_SHIFT;
    counter.slots = state->pmu.pal.capable[name->event].bits[0] & ~state->reserved &
                    (state->pmu.unknown_to_kernel ? FIRST_FOUR_COUNTERS : UINT64_MAX);
    if ((rc = choose_plm(state, query, query->name + strlen(name->text), &plm, err)) != 0 ||
        (rc = encode_levels(state, query, plm, &counter, event, err)) != 0 ||
        (rc = check_target(state, query, err)) != 0)
        return rc;
    if (!counter.slots)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, query->name, "no free counter can count it",
                          "check ia64_generic.reserved and ia64_generic.pal_info");
    return query->add_counter(query, &counter, 1, err);
}

static int open_bank(void *opaque, struct quipu_request *request, struct quipu_bank *bank,
                     struct quipu_error *err)
{
    return qp_ia64_bank_open(&((const struct state *)opaque)->pmu, request, bank, err);
}

/* perfmon neither assigns counters nor rotates them. */
static const struct quipu_component ia64_generic = {
    .size = sizeof ia64_generic,
    .abi = QUIPU_COMPONENT_ABI,
    .name = "ia64_generic",
    .summary = "Cycles and instructions of any IA-64 CPU, through perfmon 2.0",
    .version = PACKAGE_VERSION,
    .flags = QUIPU_COMPONENT_OWNS_REGISTERS,
    .priority = 60,
    .settings = settings,
    .probe = probe,
    .list = list,
    .resolve = resolve,
    .open = open_bank,
    .enable = qp_ia64_bank_enable,
    .close = qp_ia64_bank_close,
    .shutdown = shut_down,
    .abandon = qp_ia64_bank_abandon,
};
QUIPU_COMPONENT_EXPORT(ia64_generic);

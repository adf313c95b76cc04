/* PCIe traffic on Intel Xeons. It only names events: perf_event counts them. See doc/pcie.md. */
#include "components/uncore_pcie/uncore.h"

static int pcie_probe(const struct quipu_host *host, void **state, struct quipu_error *err)
{
    struct qp_pcie *pcie = host->allocate(host, sizeof *pcie);
    int rc;

    if (!pcie)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    pcie->host = host;
    *state = pcie;
    rc = qp_pcie_identify(pcie, &pcie->problem);
    *err = pcie->problem;
    return rc;
}

static int pcie_list(void *state, quipu_name_visitor *visit, void *arg)
{
    const int rc = qp_pcie_list_socket_events(state, visit, arg);

    return rc ? rc : qp_pcie_list_port_events(state, visit, arg);
}

static int pcie_resolve(void *state, struct quipu_query *query, struct quipu_event *event,
                        struct quipu_error *err)
{
    const char *name = quipu_text_after(query->name, "pcie-");
    int rc;

    if (!name)
        return QUIPU_ENOEVENT;
    event->flags = QUIPU_EVENT_UNVERIFIED;
    event->quality = QUIPU_SHARED;
    rc = qp_pcie_resolve_socket_event(state, name, query, event, err);
    return rc == QUIPU_ENOEVENT ? qp_pcie_resolve_port_event(state, name, query, event, err) : rc;
}

static void pcie_shutdown(void *state)
{
    struct qp_pcie *pcie = state;
    const struct quipu_host *host = pcie->host;

    qp_pcie_free_ports(pcie);
    host->release(host, pcie->slices.list);
    host->release(host, pcie->stacks.list);
    host->release(host, pcie);
}

static const struct quipu_setting settings[] = {
    {"map", "each stack's root bus where the kernel does not say: SOCKET:STACK=DOMAIN:BUS,..."},
    {"cpu", "count as on this Xeon, such as GenuineIntel-6-AD"},
    {0},
};

static const struct quipu_component uncore_pcie = {
    .size = sizeof uncore_pcie,
    .abi = QUIPU_COMPONENT_ABI,
    .name = QP_PCIE_NAME,
    .summary = "PCIe traffic of Intel Xeons, by socket and by port",
    .version = PACKAGE_VERSION,
    .priority = 45,
    .settings = settings,
    .probe = pcie_probe,
    .list = pcie_list,
    .resolve = pcie_resolve,
    .shutdown = pcie_shutdown,
};
QUIPU_COMPONENT_EXPORT(uncore_pcie);

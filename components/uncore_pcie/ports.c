/* Divides the stacks into ports, as far as it is known which root bus each stack has. */
#include "components/uncore_pcie/uncore.h"

#include <quipu/topology.h>

#include <stdio.h>
#include <string.h>

#define MAP_FORM "write SOCKET:STACK=DOMAIN:BUS for each stack, as in 0:1=0000:15,1:1=0000:97"

const struct quipu_topology *qp_pcie_topology(const struct qp_pcie *pcie)
{
    static const struct quipu_topology nothing;
    const struct quipu_host *host = pcie->host;
    const struct quipu_topology *topology =
        host->topology && !host->cpu ? host->topology(host) : NULL;

    return topology ? topology : &nothing;
}

static const struct quipu_device *top_of(const struct quipu_device *device)
{
    while (device->bridge)
        device = device->bridge;
    return device;
}

static int64_t root_bus_of(const struct quipu_device *device)
{
    return (int64_t)device->domain << 8 | top_of(device)->bus;
}

/* The part of its stack that a device uses, as a mask; 0 when that is not known. Bus 0 has the
 * chipset's ports, which look like root ports but all share one link. */
static uint32_t part_of(const struct qp_pcie *pcie, const struct quipu_device *device)
{
    const struct qp_pcie_stacks *stacks = &pcie->platform->stacks;
    const struct quipu_device *top = top_of(device);
    const uint32_t part = (uint32_t)(top->device - stacks->first_port);

    return top->is_bridge && top->function == 0 && root_bus_of(top) != 0 &&
                   stacks->first_port >= 0 && part < stacks->parts
               ? 1U << part
               : 0;
}

bool qp_pcie_port_leads_to(const struct qp_pcie *pcie, const struct qp_pcie_port *port,
                           const struct quipu_device *device)
{
    return root_bus_of(device) == port->bus &&
           (port->bridge ? top_of(device) == port->bridge : !part_of(pcie, device));
}

static bool die_holds(const struct quipu_topology *topology, const struct qp_pcie_die *die,
                      int32_t cpu_number)
{
    for (size_t i = 0; i < topology->cpu_count; i++) {
        const struct quipu_cpu *cpu = topology->cpus[i];

        if (cpu->os_index == cpu_number)
            return cpu->package && cpu->package->os_index == die->socket &&
                   (!cpu->die || cpu->die->os_index == die->number);
    }
    return false;
}

/* The die that the firmware says a bus is near; NULL when it names none, or several. */
static const struct qp_pcie_die *die_near(const struct qp_pcie *pcie, int64_t bus,
                                          const struct qp_pcie_dies *dies)
{
    const struct quipu_topology *topology = qp_pcie_topology(pcie);
    const struct qp_pcie_die *near = NULL;
    const struct quipu_device *device = NULL;

    for (size_t i = 0; !device && i < topology->device_count; i++)
        if (root_bus_of(topology->devices[i]) == bus && topology->devices[i]->cpu_count > 0)
            device = topology->devices[i];
    for (size_t i = 0; device && i < dies->count; i++)
        if (die_holds(topology, &dies->list[i], device->cpus[0]) &&
            die_holds(topology, &dies->list[i], device->cpus[device->cpu_count - 1])) {
            if (near)
                return NULL;
            near = &dies->list[i];
        }
    return near;
}

/* The kernel numbers dies as it meets their CPUs, or since 6.9 by socket. Its number is of use
 * only when both orders agree, and no socket is offline. */
static const struct qp_pcie_die *die_by_number(const struct qp_pcie_dies *dies, size_t number,
                                               size_t highest)
{
    for (size_t i = 1; i < dies->count; i++)
        if (dies->list[i].cpu < dies->list[i - 1].cpu)
            return NULL;
    return highest + 1 == dies->count ? &dies->list[number] : NULL;
}

/* "0000:2b" */
static const char *read_bus(const char *at, int64_t *bus)
{
    uint64_t domain;
    uint64_t number;

    at = quipu_text_number(at, 16, &domain);
    at = at && *at == ':' ? quipu_text_number(at + 1, 16, &number) : NULL;
    if (!at || domain > UINT32_MAX || number > UINT8_MAX)
        return NULL;
    *bus = (int64_t)(domain << 8 | number);
    return at;
}

static struct qp_pcie_port *port_with_bus(const struct qp_pcie *pcie, int64_t bus)
{
    struct qp_pcie_port *port = pcie->ports;

    while (port && port->bus != bus)
        port = port->next;
    return port;
}

static int64_t kernel_bus(const struct qp_pcie *pcie, const struct qp_pcie_box *box, size_t die)
{
    char line[QP_PCIE_LINE_MAX];
    int64_t bus = QP_PCIE_ANY;

    if (!pcie->host->cpu &&
        qp_pcie_read_line(pcie, line, QUIPU_SYSFS_PMUS "/%s/die%zu", box->name, die) == 0)
        read_bus(line, &bus);
    return bus;
}

/* A die's file is hidden where its stack has no bus, and a socket may be offline. */
#define DIE_FILES(dies) (2 * (dies)->count + 2)

static void take_kernel_map(struct qp_pcie *pcie, const struct qp_pcie_box *box,
                            const struct qp_pcie_dies *dies)
{
    size_t highest = 0;

    for (size_t number = 0; number < DIE_FILES(dies); number++)
        if (kernel_bus(pcie, box, number) != QP_PCIE_ANY)
            highest = number;
    for (size_t number = 0; number <= highest; number++) {
        const int64_t bus = kernel_bus(pcie, box, number);

        /* The chipset's stack shows bus 0 on dies that have no chipset, too. */
        if (bus == QP_PCIE_ANY || port_with_bus(pcie, bus))
            continue;
        const struct qp_pcie_die *die = die_near(pcie, bus, dies);

        die = die ? die : die_by_number(dies, number, highest);
        for (struct qp_pcie_port *port = pcie->ports; die && port; port = port->next)
            if (port->box == box && port->die.cpu == die->cpu)
                port->bus = bus;
    }
}

static int refuse_map(const char *entry, const char *fault, const char *remedy,
                      struct quipu_error *err)
{
    char cause[QUIPU_ERROR_TEXT_MAX];

    snprintf(cause, sizeof cause, "in " QP_PCIE_NAME ".map, '%.*s' %s", (int)strcspn(entry, ", "),
             entry, fault);
    return quipu_fail(err, QUIPU_EINVAL, NULL, cause, remedy);
}

static int take_map_entry(struct qp_pcie *pcie, const char *entry, uint64_t socket, uint64_t stack,
                          int64_t bus, struct quipu_error *err)
{
    struct qp_pcie_port *port = pcie->ports;
    const struct qp_pcie_port *holder = port_with_bus(pcie, bus);
    const struct qp_pcie_die *near;
    struct qp_pcie_dies dies;

    while (port && ((uint64_t)port->die.socket != socket || (uint64_t)port->box->number != stack))
        port = port->next;
    if (!port)
        return refuse_map(entry, "is not a stack of this machine",
                          "see 'quipu pcie --devices' without the map", err);
    if ((holder && holder != port) || (port->bus != QP_PCIE_ANY && port->bus != bus))
        return refuse_map(entry, "contradicts the kernel or an earlier entry", "take it out", err);
    if (qp_pcie_find_dies(pcie, port->box, &dies, err) != 0)
        return err->code;
    if ((near = die_near(pcie, bus, &dies)) && near->socket != port->die.socket)
        return refuse_map(entry, "names a bus of another socket", "use this machine's own map",
                          err);
    port->bus = bus;
    return 0;
}

static int take_user_map(struct qp_pcie *pcie, struct quipu_error *err)
{
    const char *at = pcie->host->setting(pcie->host, QP_PCIE_NAME, "map");
    int rc = 0;

    while (rc == 0 && at && *(at += strspn(at, ", \t\r\n"))) {
        const char *entry = at;
        uint64_t socket;
        uint64_t stack;
        int64_t bus;

        at = quipu_text_number(at, 10, &socket);
        at = at && *at == ':' ? quipu_text_number(at + 1, 10, &stack) : NULL;
        at = at && *at == '=' ? read_bus(at + 1, &bus) : NULL;
        if (!at || (*at && !strchr(", \t\r\n", *at)))
            return refuse_map(entry, "is malformed", MAP_FORM, err);
        rc = take_map_entry(pcie, entry, socket, stack, bus, err);
    }
    return rc;
}

/* Keeps the list in order: by socket, die and stack, with a stack's root ports before its rest. */
static int insert(struct qp_pcie *pcie, const struct qp_pcie_port *port, struct quipu_error *err)
{
    struct qp_pcie_port *copy = pcie->host->allocate(pcie->host, sizeof *copy);
    struct qp_pcie_port **link = &pcie->ports;

    if (!copy)
        return quipu_fail(err, QUIPU_ENOMEM, NULL, "out of memory", NULL);
    for (const struct qp_pcie_port *other; (other = *link); link = &(*link)->next)
        if (other->die.socket != port->die.socket ? other->die.socket > port->die.socket
            : other->die.cpu != port->die.cpu     ? other->die.cpu > port->die.cpu
                                                  : other->box == port->box && !other->bridge)
            break;
    *copy = *port;
    copy->next = *link;
    *link = copy;
    return 0;
}

static int add_stacks(struct qp_pcie *pcie, const struct qp_pcie_box *box, struct quipu_error *err)
{
    struct qp_pcie_port whole = {
        .box = box, .parts = (1U << pcie->platform->stacks.parts) - 1, .bus = QP_PCIE_ANY};
    struct qp_pcie_dies dies;
    int rc = qp_pcie_find_dies(pcie, box, &dies, err);

    for (size_t i = 0; rc == 0 && i < dies.count; i++) {
        whole.die = dies.list[i];
        rc = insert(pcie, &whole, err);
    }
    if (rc == 0)
        take_kernel_map(pcie, box, &dies);
    return rc;
}

/* Each port takes a time slice, so the rest of a divided stack stays only if it has a device. */
static int divide(struct qp_pcie *pcie, struct qp_pcie_port *stack, struct quipu_error *err)
{
    const struct quipu_topology *topology = qp_pcie_topology(pcie);
    const uint32_t all_parts = stack->parts;
    bool rest_is_used = false;
    int rc = 0;

    for (size_t i = 0; rc == 0 && i < topology->device_count; i++) {
        const struct quipu_device *device = topology->devices[i];
        struct qp_pcie_port port = *stack;

        if (device->is_bridge || root_bus_of(device) != stack->bus)
            continue;
        port.bridge = top_of(device);
        port.parts = part_of(pcie, device);
        rest_is_used |= !port.parts;
        if (stack->parts & port.parts)
            rc = insert(pcie, &port, err);
        stack->parts &= ~port.parts;
    }
    if (!rest_is_used && stack->parts != all_parts)
        stack->parts = 0;
    return rc;
}

static void load_topology(void *pcie)
{
    qp_pcie_topology(pcie);
}

int qp_pcie_find_ports(struct qp_pcie *pcie, struct quipu_error *err)
{
    int rc = 0;

    if (!pcie->ports)
        pcie->host->run_unlocked(pcie->host, load_topology, pcie);
    if (pcie->ports)
        return 0;
    for (size_t i = 0; rc == 0 && i < pcie->stacks.count; i++)
        rc = add_stacks(pcie, &pcie->stacks.list[i], err);
    if (rc == 0)
        rc = take_user_map(pcie, err);
    for (struct qp_pcie_port *port = pcie->ports; rc == 0 && port; port = port->next)
        rc = port->bus == QP_PCIE_ANY ? 0 : divide(pcie, port, err);
    if (rc != 0)
        qp_pcie_free_ports(pcie);
    return rc;
}

void qp_pcie_free_ports(struct qp_pcie *pcie)
{
    while (pcie->ports) {
        struct qp_pcie_port *port = pcie->ports;

        pcie->ports = port->next;
        pcie->host->release(pcie->host, port);
    }
}

/* Events of the PCIe stacks: pcie-in-read-bytes and its kin, with :key=value to narrow them. */
#include "components/uncore_pcie/uncore.h"

#include <quipu/topology.h>

#include <stdio.h>
#include <string.h>

#define COUNT_BYTES 4
#define PARTS_SHIFT 36
#define ALL_FLOWS UINT64_C(7)
#define DISPLAY_CLASS 0x03
#define NAME_MAX_BYTES 128
#define ADDRESS_MAX 24
#define KEYS "add :device=NAME, or any of :socket=N, :die=N, :stack=N and :parts=MASK"

static const struct direction {
    const char *name;
    const char *summary;
    uint64_t config;
    uint64_t slots;
} directions[] = {
    {"in-read-bytes", "Bytes that devices read from memory", 0x0483, 0x3},
    {"in-write-bytes", "Bytes that devices write to memory", 0x0183, 0x3},
    {"out-read-bytes", "Bytes that CPUs read from devices", 0x04c0, 0xc},
    {"out-write-bytes", "Bytes that CPUs write to devices", 0x01c0, 0xc},
    {0},
};

enum key { SOCKET, DIE, STACK, PARTS, KEY_COUNT };

static const char *const keys[KEY_COUNT] = {":socket=", ":die=", ":stack=", ":parts="};

static const char *address_of(const struct quipu_device *device, char address[ADDRESS_MAX])
{
    snprintf(address, ADDRESS_MAX, "%04x:%02x:%02x.%x", (unsigned)device->domain, device->bus,
             device->device, device->function);
    return address;
}

static bool is_called(const struct quipu_device *device, const char *name)
{
    char address[ADDRESS_MAX];

    for (const char *const *known = device->names; *known; known++)
        if (quipu_text_equal(*known, name))
            return true;
    return quipu_text_equal(address_of(device, address), name) ||
           (device->domain == 0 && quipu_text_equal(address + strlen("0000:"), name));
}

/* ": eth0, nvme1n1, GPU 0000:34:00.0". A switch's own functions are of no interest. */
static void append_devices(const struct qp_pcie *pcie, const struct qp_pcie_port *port, char *text,
                           size_t size)
{
    const struct quipu_topology *topology = qp_pcie_topology(pcie);
    const char *separator = ": ";
    char address[ADDRESS_MAX];

    for (size_t i = 0; i < topology->device_count; i++) {
        const struct quipu_device *device = topology->devices[i];

        if (device->is_bridge || !qp_pcie_port_leads_to(pcie, port, device))
            continue;
        quipu_text_append(text, size, separator);
        separator = ", ";
        if (device->class_id >> 8 == DISPLAY_CLASS)
            quipu_text_append(text, size, "GPU ");
        else if (!device->names[0]) {
            quipu_text_append(text, size, device->class_name);
            quipu_text_append(text, size, " ");
        }
        quipu_text_append(text, size,
                          device->names[0] ? device->names[0] : address_of(device, address));
    }
}

static void append_key(char name[NAME_MAX_BYTES], enum key key, int64_t value)
{
    const size_t length = strlen(name);

    snprintf(name + length, NAME_MAX_BYTES - length, key == PARTS ? "%s%#x" : "%s%u", keys[key],
             (unsigned)value);
}

static bool shares_its_socket(const struct qp_pcie *pcie, const struct qp_pcie_die *die)
{
    for (const struct qp_pcie_port *port = pcie->ports; port; port = port->next)
        if (port->die.socket == die->socket && port->die.cpu != die->cpu)
            return true;
    return false;
}

static int list_port(const struct qp_pcie *pcie, const struct qp_pcie_port *port,
                     const struct direction *direction, quipu_name_visitor *visit, void *arg)
{
    char summary[QP_PCIE_LINE_MAX] = "";
    char name[NAME_MAX_BYTES];
    char address[ADDRESS_MAX];

    snprintf(name, sizeof name, "pcie-%s", direction->name);
    if (port->bridge) {
        quipu_text_append(name, sizeof name, ":device=");
        quipu_text_append(name, sizeof name, address_of(port->bridge, address));
    } else {
        append_key(name, SOCKET, port->die.socket);
        if (shares_its_socket(pcie, &port->die))
            append_key(name, DIE, port->die.number);
        append_key(name, STACK, port->box->number);
        if (port->parts + 1 != 1U << pcie->platform->stacks.parts)
            append_key(name, PARTS, port->parts);
    }
    quipu_text_append(summary, sizeof summary, direction->summary);
    if (port->bus == QP_PCIE_ANY)
        quipu_text_append(summary, sizeof summary, ": not known");
    else
        append_devices(pcie, port, summary, sizeof summary);
    return visit(arg, name, summary, QUIPU_EVENT_UNVERIFIED);
}

int qp_pcie_list_port_events(struct qp_pcie *pcie, quipu_name_visitor *visit, void *arg)
{
    char name[NAME_MAX_BYTES];
    struct quipu_error err;
    int rc = 0;

    for (const struct direction *direction = directions; direction->name && rc == 0; direction++) {
        snprintf(name, sizeof name, "pcie-%s", direction->name);
        rc = visit(arg, name, direction->summary, QUIPU_EVENT_UNVERIFIED);
    }
    if (rc != 0 || !pcie->platform || pcie->host->cpu || pcie->stacks.count == 0)
        return rc;
    if (qp_pcie_find_ports(pcie, &err) == QUIPU_ENOMEM)
        return QUIPU_ENOMEM;
    for (const struct qp_pcie_port *port = pcie->ports; port; port = port->next)
        for (const struct direction *direction = directions;
             port->parts && direction->name && rc == 0; direction++)
            rc = list_port(pcie, port, direction, visit, arg);
    return rc;
}

static bool read_keys(const char *at, int64_t values[KEY_COUNT])
{
    while (*at) {
        const char *rest = NULL;
        uint64_t value;
        enum key key = SOCKET;

        while (key < KEY_COUNT && !(rest = quipu_text_after(at, keys[key])))
            key++;
        if (!rest || values[key] != QP_PCIE_ANY || !(at = quipu_text_number(rest, 10, &value)) ||
            value > INT32_MAX)
            return false;
        values[key] = (int64_t)value;
    }
    return true;
}

static int find_device(struct qp_pcie *pcie, const char *name, int64_t values[KEY_COUNT],
                       struct quipu_error *err)
{
    const struct quipu_topology *topology = qp_pcie_topology(pcie);
    const struct quipu_device *device = NULL;

    for (size_t i = 0; !device && i < topology->device_count; i++)
        device = is_called(topology->devices[i], name) ? topology->devices[i] : NULL;
    if (!device)
        return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "this machine has no such PCI device",
                          "see 'quipu topology'");
    for (const struct qp_pcie_port *port = pcie->ports; port; port = port->next)
        if (port->parts && qp_pcie_port_leads_to(pcie, port, device)) {
            values[SOCKET] = port->die.socket;
            values[DIE] = port->die.number;
            values[STACK] = port->box->number;
            values[PARTS] = port->parts;
            return 0;
        }
    return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                      "the kernel does not say which stack leads to this device",
                      "count by :socket=N:stack=N, or give the setting " QP_PCIE_NAME ".map");
}

static bool allows(const int64_t values[KEY_COUNT], enum key key, int32_t value)
{
    return values[key] == QP_PCIE_ANY || values[key] == value;
}

struct addition {
    const int64_t *values;
    uint64_t config;
    uint64_t slots;
    struct quipu_query *query;
    struct quipu_error *err;
    bool found;
};

static int add_stack(const struct qp_pcie_box *box, const struct qp_pcie_die *die, void *arg)
{
    struct addition *addition = arg;
    struct quipu_counter counter = qp_pcie_counter(box, die);

    if (!allows(addition->values, SOCKET, die->socket) ||
        !allows(addition->values, DIE, die->number))
        return 0;
    addition->found = true;
    counter.config[0] = addition->config;
    counter.slots = addition->slots;
    return addition->query->add_counter(addition->query, &counter, COUNT_BYTES, addition->err);
}

static int add_stacks(struct qp_pcie *pcie, const struct direction *direction,
                      int64_t values[KEY_COUNT], struct quipu_query *query, struct quipu_error *err)
{
    struct addition addition = {.values = values,
                                .config = direction->config |
                                          (uint64_t)values[PARTS] << PARTS_SHIFT |
                                          ALL_FLOWS << pcie->platform->stacks.flow_shift,
                                .slots = direction->slots,
                                .query = query,
                                .err = err};
    struct qp_pcie_boxes boxes = pcie->stacks;
    int rc;

    /* Another CPU's one box stands for any. */
    if (pcie->host->cpu)
        values[SOCKET] = values[DIE] = values[STACK] = QP_PCIE_ANY;
    for (; boxes.count > 0 && !allows(values, STACK, boxes.list->number); boxes.count--)
        boxes.list++;
    if (values[STACK] != QP_PCIE_ANY && boxes.count > 1)
        boxes.count = 1;
    rc = qp_pcie_visit_boxes(pcie, boxes, add_stack, &addition, err);
    return rc || addition.found
               ? rc
               : quipu_fail(err, QUIPU_EUNAVAILABLE, NULL, "this machine has no such stack",
                            "see 'quipu avail pcie-in'");
}

static const struct direction *direction_of(const char *name)
{
    const size_t length = strcspn(name, ":");

    for (const struct direction *direction = directions; direction->name; direction++)
        if (strlen(direction->name) == length && quipu_text_after(name, direction->name))
            return direction;
    return NULL;
}

static int refuse_without_stacks(const struct qp_pcie *pcie, struct quipu_error *err)
{
    if (!pcie->platform) {
        *err = pcie->problem;
        return err->code;
    }
    return quipu_fail(err, QUIPU_EUNAVAILABLE, NULL,
                      pcie->platform->stacks.parts
                          ? "the kernel offers no uncore_iio PMU"
                          : "Xeons count traffic by port only from Skylake on",
                      "count by socket: pcie-read-bytes, pcie-write-bytes");
}

int qp_pcie_resolve_port_event(struct qp_pcie *pcie, const char *name, struct quipu_query *query,
                               struct quipu_event *event, struct quipu_error *err)
{
    int64_t values[KEY_COUNT] = {QP_PCIE_ANY, QP_PCIE_ANY, QP_PCIE_ANY, QP_PCIE_ANY};
    const struct direction *direction = direction_of(name);
    const char *narrowing = name + strcspn(name, ":");
    const char *device;
    int rc;

    if (!direction)
        return QUIPU_ENOEVENT;
    device = quipu_text_after(narrowing, ":device=");
    if (device ? !*device : !read_keys(narrowing, values))
        return quipu_fail(err, QUIPU_EINVAL, NULL, "what follows the name is malformed", KEYS);
    event->scope =
        device || values[STACK] != QP_PCIE_ANY ? QUIPU_SCOPE_DEVICE : QUIPU_SCOPE_PACKAGE;
    event->summary = direction->summary;
    event->unit = "bytes";
    if (!pcie->platform || pcie->stacks.count == 0)
        return refuse_without_stacks(pcie, err);

    /* A wrong map fails every port event, or it would pass for a machine without one. */
    if (!pcie->host->cpu && (device || pcie->host->setting(pcie->host, QP_PCIE_NAME, "map")) &&
        (rc = qp_pcie_find_ports(pcie, err)) != 0)
        return rc;
    if (device && (rc = find_device(pcie, device, values, err)) != 0)
        return rc;

    const int64_t all_parts = (INT64_C(1) << pcie->platform->stacks.parts) - 1;

    values[PARTS] = values[PARTS] == QP_PCIE_ANY ? all_parts : values[PARTS];
    if (values[PARTS] == 0 || values[PARTS] > all_parts)
        return quipu_fail(err, QUIPU_EINVAL, NULL, "a stack has no such parts",
                          "give a mask of 4 bits on Skylake, and of 8 bits later");
    return add_stacks(pcie, direction, values, query, err);
}

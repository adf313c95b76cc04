/*
 * `-device lab-xeon` adds the PCI side of two Skylake-SP sockets: a root bus for each stack, the
 * uncore's own functions, and some root ports with a device behind each. It needs two NUMA nodes.
 */
#include "qemu/osdep.h"

#include "hw/pci/pci.h"
#include "hw/pci/pci_bridge.h"
#include "hw/pci/pci_bus.h"
#include "hw/pci/pci_host.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "uncore.h"

#define TYPE_XEON "lab-xeon"
#define TYPE_HOST "lab-host-bridge"
#define TYPE_ROOT_BUS "lab-root-bus"
#define TYPE_FUNCTION "lab-function"

#define PLAIN_ID 0x2fff /* no driver takes it */
#define UBOX_ID 0x2014
#define UBOX_NODE 0xc0
#define UBOX_NODE_MAP 0xd4
#define IDENTITY_MAP 076543210
#define POWER_UNIT_ID 0x2083
#define POWER_UNIT_SLICES 0x9c

bool lab_is_xeon;
const uint8_t lab_root_buses[LAB_SOCKETS][LAB_STACKS] = {{0x00, 0x17, 0x3a, 0x5d},
                                                         {0x80, 0x85, 0xae, 0xd7}};

static const struct {
    uint16_t id;
    uint8_t slot, function;
} channels[LAB_CHANNELS] = {{0x2042, 10, 2}, {0x2046, 10, 6}, {0x204a, 11, 2},
                            {0x2042, 12, 2}, {0x2046, 12, 6}, {0x204a, 13, 2}};

/* A root port's device number is that of its part of the stack. */
static const struct card {
    uint8_t socket, stack, part;
    uint16_t class;
} cards[] = {
    {0, 1, 0, PCI_CLASS_NETWORK_ETHERNET},
    {0, 1, 2, PCI_CLASS_DISPLAY_3D},
    {1, 2, 1, PCI_CLASS_NETWORK_ETHERNET},
};

struct root_bus {
    PCIBus parent;
    unsigned socket, stack;
};

struct function {
    PCIDevice parent;
    bool is_channel;
    unsigned socket, channel;
};

static int root_bus_number(PCIBus *bus)
{
    const struct root_bus *root = (struct root_bus *)bus;

    return lab_root_buses[root->socket][root->stack];
}

static uint16_t root_bus_node(PCIBus *bus)
{
    return (uint16_t)((struct root_bus *)bus)->socket;
}

static uint32_t read_config(PCIDevice *device, uint32_t offset, int length)
{
    const struct function *function = (struct function *)device;
    uint32_t value;

    return function->is_channel && length == 4 &&
                   lab_channel_read(function->socket, function->channel, offset, &value)
               ? value
               : pci_default_read_config(device, offset, length);
}

static void write_config(PCIDevice *device, uint32_t offset, uint32_t value, int length)
{
    const struct function *function = (struct function *)device;

    if (!function->is_channel || length != 4 ||
        !lab_channel_write(function->socket, function->channel, offset, value))
        pci_default_write_config(device, offset, value, length);
}

/* QEMU's own expander bridge would bring all of CXL into the build. */
static PCIBus *add_root_bus(PCIBus *first, unsigned socket, unsigned stack)
{
    DeviceState *host = qdev_new(TYPE_HOST);
    PCIBus *bus = pci_root_bus_new(host, NULL, first->address_space_mem, first->address_space_io, 0,
                                   TYPE_ROOT_BUS);

    ((struct root_bus *)bus)->socket = socket;
    ((struct root_bus *)bus)->stack = stack;
    pci_bus_irqs(bus, first->set_irq, first->map_irq, first->irq_opaque, first->nirq);
    PCI_HOST_BRIDGE(host)->bus = bus;
    QLIST_INSERT_HEAD(&first->child, bus, sibling);
    sysbus_realize_and_unref(SYS_BUS_DEVICE(host), &error_fatal);
    return bus;
}

static PCIDevice *add_function(PCIBus *bus, int slot, int number, uint16_t id)
{
    PCIDevice *device =
        pci_create_simple_multifunction(bus, PCI_DEVFN(slot, number), true, TYPE_FUNCTION);

    pci_config_set_device_id(device->config, id);
    return device;
}

/* Linux finds the other functions of a device only through its first. */
static PCIDevice *add_later_function(PCIBus *bus, int slot, int number, uint16_t id)
{
    if (!bus->devices[PCI_DEVFN(slot, 0)])
        add_function(bus, slot, 0, PLAIN_ID);
    return add_function(bus, slot, number, id);
}

static void add_uncore(PCIBus *const buses[LAB_STACKS], unsigned socket)
{
    uint8_t *ubox = add_function(buses[0], 8, 0, UBOX_ID)->config;
    uint8_t *power_unit = add_later_function(buses[1], 30, 3, POWER_UNIT_ID)->config;

    pci_set_long(ubox + UBOX_NODE, socket);
    pci_set_long(ubox + UBOX_NODE_MAP, IDENTITY_MAP);
    pci_set_long(power_unit + POWER_UNIT_SLICES, (1U << LAB_SLICES) - 1);
    for (unsigned i = 0; i < LAB_CHANNELS; i++) {
        struct function *function = (struct function *)add_later_function(
            buses[2], channels[i].slot, channels[i].function, channels[i].id);

        function->is_channel = true;
        function->socket = socket;
        function->channel = i;
    }
}

static void add_card(PCIBus *bus, const struct card *card)
{
    PCIDevice *port = pci_new(PCI_DEVFN(card->part, 0), "pci-bridge");

    qdev_prop_set_uint8(DEVICE(port), "chassis_nr", (uint8_t)(card - cards + 1));
    qdev_prop_set_bit(DEVICE(port), "shpc", false);
    pci_realize_and_unref(port, bus, &error_fatal);
    bus = pci_bridge_get_sec_bus(PCI_BRIDGE(port));
    pci_config_set_class(add_function(bus, 0, 0, PLAIN_ID)->config, card->class);
}

static void realize_xeon(PCIDevice *device, Error **error)
{
    PCIBus *buses[LAB_SOCKETS][LAB_STACKS] = {{pci_get_bus(device)}};

    (void)error;
    lab_is_xeon = true;
    for (unsigned socket = 0; socket < LAB_SOCKETS; socket++) {
        for (unsigned stack = 0; stack < LAB_STACKS; stack++)
            if (lab_root_buses[socket][stack])
                buses[socket][stack] = add_root_bus(buses[0][0], socket, stack);
        add_uncore(buses[socket], socket);
    }
    for (const struct card *card = cards; card < cards + ARRAY_SIZE(cards); card++)
        add_card(buses[card->socket][card->stack], card);
}

static void init_root_bus_class(ObjectClass *class, void *data)
{
    (void)data;
    PCI_BUS_CLASS(class)->bus_num = root_bus_number;
    PCI_BUS_CLASS(class)->numa_node = root_bus_node;
}

static void init_function_class(ObjectClass *class, void *data)
{
    PCIDeviceClass *function = PCI_DEVICE_CLASS(class);

    (void)data;
    function->vendor_id = PCI_VENDOR_ID_INTEL;
    function->device_id = PLAIN_ID;
    function->class_id = PCI_CLASS_SYSTEM_OTHER;
    function->config_read = read_config;
    function->config_write = write_config;
}

static void init_xeon_class(ObjectClass *class, void *data)
{
    (void)data;
    PCI_DEVICE_CLASS(class)->realize = realize_xeon;
}

static const TypeInfo types[] = {
    {.name = TYPE_HOST, .parent = TYPE_PCI_HOST_BRIDGE},
    {.name = TYPE_ROOT_BUS,
     .parent = TYPE_PCI_BUS,
     .instance_size = sizeof(struct root_bus),
     .class_init = init_root_bus_class},
    {.name = TYPE_FUNCTION,
     .parent = TYPE_PCI_DEVICE,
     .instance_size = sizeof(struct function),
     .class_init = init_function_class,
     .interfaces = (InterfaceInfo[]){{INTERFACE_CONVENTIONAL_PCI_DEVICE}, {0}}},
    {.name = TYPE_XEON, .parent = TYPE_FUNCTION, .class_init = init_xeon_class},
};
DEFINE_TYPES(types)

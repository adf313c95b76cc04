"""Traffic by root port."""

import os
import subprocess
from pathlib import Path

from machine import STEP_NS, Machine, plain_dies, put
from running import ONE_SAMPLE, has, refusal, rows_of, run, same, sample, skip

WAYS = [f"pcie-{way}-bytes" for way in ("in-read", "in-write", "out-read", "out-write")]


def traffic(die, stack, part, way):
    return 840 * (1 + way + 10 * part + 100 * stack + 10000 * die)


def device(address, pci_class, name=None):
    inside = f'<object type="OSDev" name="{name}" osdev_type="2"/>' if name else ""
    return (f'<object type="PCIDev" pci_busid="{address}" '
            f'pci_type="{pci_class} [8086:0001] [0000:0000] 00">{inside}</object>')


def bridge(address, behind):
    return (f'<object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[01-01]" '
            f'pci_busid="{address}" pci_type="0604 [8086:0002] [0000:0000] 00">{behind}</object>')


def root_bus(*inside):
    return ('<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-00]">'
            f'{"".join(inside)}</object>')


def write_topology(near, anywhere=""):
    """Two sockets, each with two NUMA nodes of one CPU. `near` has the buses of each node."""

    def part(kind, index, cpus, inside):
        sets = "".join(f' {name}set="{cpus:#x}" complete_{name}set="{cpus:#x}"'
                       for name in ("cpu", "node"))
        return f'<object type="{kind}" os_index="{index}"{sets}>{inside}</object>'

    nodes = [part("Group", n, 1 << n, part("NUMANode", n, 1 << n, "") + part("PU", n, 1 << n, "")
                  + near.get(n, "")) for n in range(4)]
    sockets = "".join(part("Package", s, 3 << 2 * s, "".join(nodes[2 * s:2 * s + 2])) for s in (0, 1))
    put(Path("node.xml"), '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
        f'<topology version="2.0">{part("Machine", 0, 15, sockets + anywhere)}</topology>')
    os.environ["HWLOC_XMLFILE"] = os.path.abspath("node.xml")
    if "without hwloc" in subprocess.run(["quipu", "topology"], capture_output=True, text=True).stderr:
        skip("the build has no hwloc")


def furnish(first_port):
    """A NIC on part 0 and, behind a switch on part 2, a disk and a GPU; a NIC on the other socket."""
    switch = bridge("0000:18:00.0", device("0000:19:00.0", "0108", "nvme1")
                    + device("0000:1a:00.0", "0302"))
    write_topology({
        0: root_bus(bridge(f"0000:00:{first_port + 1:02x}.0", device("0000:01:00.0", "0200", "eno1"))),
        1: root_bus(bridge(f"0000:16:{first_port:02x}.0", device("0000:17:00.0", "0200", "eth0")),
                    bridge(f"0000:16:{first_port + 2:02x}.0", switch)),
        3: root_bus(bridge(f"0000:97:{first_port + 1:02x}.0", device("0000:98:00.0", "0200", "ib0")),
                    device("0000:97:0e.0", "0b40"))})


def xeon(platform, buses, dies=plain_dies(2), stacks=3, folder="."):
    machine = Machine(folder, platform, dies)
    machine.add_slices([0], lambda *_: 0)
    machine.add_stacks(stacks, traffic, buses)
    return machine


def check_port(rows, socket, port, devices, die, stack, parts):
    for way, event in enumerate(WAYS):
        row = rows[str(socket), port, event]
        same((int(row["value"]), row["devices"]),
             (4 * sum(traffic(die, stack, part, way) for part in parts), devices))


def check_furniture(rows, first_port, stack, other_stack, dies=(0, 1)):
    check_port(rows, 0, f"0000:16:{first_port:02x}.0", "eth0", dies[0], stack, [0])
    check_port(rows, 0, f"0000:16:{first_port + 2:02x}.0", "nvme1, GPU 0000:1a:00.0", dies[0], stack, [2])
    check_port(rows, 1, f"0000:97:{first_port + 1:02x}.0", "ib0", dies[1], other_stack, [1])
    check_port(rows, 1, f"stack={other_stack}:parts=0xfd", "Co-Processor 0000:97:0e.0",
               dies[1], other_stack, [0, *range(2, 8)])


def test_traffic_lands_on_the_right_device_under_either_map():
    furnish(2)
    for stack, other in ((1, 2), (2, 1)):
        buses = {(0, 0): "0000:00", (1, 0): "0000:00", (0, stack): "0000:16", (1, other): "0000:97"}
        rows = sample(xeon("icx", buses, folder=str(stack)), "--devices")
        check_furniture(rows, 2, stack, other)
        check_port(rows, 0, "stack=0", "eno1", 0, 0, range(8))
        check_port(rows, 1, "stack=0", "not known", 1, 0, range(8))
        same(rows["0", "stack=0", WAYS[0]]["quality"], "shared")
        same(int(rows["total", "", WAYS[1]]["value"]),
             sum(int(row["value"]) for (socket, _, event), row in rows.items()
                 if socket != "total" and event == WAYS[1]))


def test_a_die_number_is_not_a_socket():
    furnish(2)
    machine = xeon("icx", {(1, 1): "0000:16", (0, 2): "0000:97"}, dies=plain_dies(2)[::-1])
    check_furniture(sample(machine, "--devices"), 2, 1, 2, dies=(1, 0))


def test_a_bus_without_locality_goes_by_die_only_when_that_is_safe():
    write_topology({}, root_bus(bridge("0000:97:02.0", device("0000:98:00.0", "0200", "ib0"))))
    buses = {(0, 1): "0000:16", (1, 1): "0000:97"}
    check_port(sample(xeon("icx", buses), "--devices"), 1, "0000:97:02.0", "ib0", 1, 1, [0])
    swapped = xeon("icx", buses, dies=[(1, [0, 1]), (0, [2, 3])], folder="swapped")
    same({row["devices"] for row in sample(swapped, "--devices").values()}, {"not known", ""})


def test_without_a_map_it_goes_by_stack_and_says_so():
    furnish(1)
    machine = xeon("spr", {})
    check_port(sample(machine, "--devices"), 1, "stack=2", "not known", 1, 2, range(8))
    has(run(machine, "quipu", "pcie", "--devices", *ONE_SAMPLE).stderr, "shown by stack")
    has(run(machine, "quipu", "stat", "-e", "pcie-in-read-bytes:device=eth0", "--", "true").stderr,
        "uncore_pcie.map")


def test_the_users_map_is_taken_and_checked():
    for platform, first_port in (("spr", 1), ("gnr", 2)):
        furnish(first_port)
        machine = xeon(platform, {}, folder=platform)
        rows = sample(machine, "--devices", QUIPU_UNCORE_PCIE_MAP=" 0:2=0000:16, 1:0=0000:97,\r\n")
        check_furniture(rows, first_port, 2, 0)
    for text, fault in (("0:1", "malformed"), ("0:1=0000:160", "malformed"),
                        ("0:9=0000:16", "not a stack"), ("0:1=0000:97", "another socket"),
                        ("0:1=0000:16,0:2=0000:16", "contradicts")):
        message = refusal(machine, "--devices", "--set", f"uncore_pcie.map={text}", status=2)
        has(message, fault)
        same(message.count("\n"), 1)


def test_an_event_can_name_its_device():
    furnish(2)
    machine = xeon("icx", {(0, 1): "0000:16", (1, 1): "0000:97"})
    put(Path("clock"), 0)
    names = ["device=nvme1", "stack=9", "device=eth9"]
    run(machine, "quipu", "stat", "-e", ",".join(f"pcie-in-write-bytes:{name}" for name in names),
        "--format", "csv", "--summary", "stat.csv", "--", "sh", "-c", f"echo {STEP_NS} >clock")
    same([row["value"] for row in rows_of(run(None, "cat", "stat.csv"))],
         [str(4 * traffic(0, 1, 2, 1)), "", ""])
    for name in ("parts=0", "parts=256", "stack", "stack=1:stack=2", "device=", "colour=1"):
        run(machine, "quipu", "stat", "-e", f"pcie-in-read-bytes:{name}", "--", "true", status=2)


def test_more_ports_than_one_set_holds():
    rows = sample(xeon("spr", {}, dies=plain_dies(22), stacks=12), "--devices")
    same(len(rows), 4 * (22 * 12 + 1))
    check_port(rows, 21, "stack=11", "not known", 21, 11, range(8))


def test_older_xeons_have_no_ports():
    machine = Machine(".", "hswep", plain_dies(1))
    machine.add_slices([0], lambda *_: 0)
    has(refusal(machine, "--devices"), "from Skylake on")


def real_topology(name):
    path = Path(os.environ.get("QUIPU_TEST_DATA", "/nonexistent"), "topologies", name)
    if not path.exists():
        skip("QUIPU_TEST_DATA has no topologies")
    return str(path)


def test_the_gpus_of_a_real_machine():
    buses = {(0, 1): "0000:2b", (0, 2): "0000:4e", (1, 1): "0000:ae", (1, 2): "0000:d7"}
    machine = xeon("skx", buses, dies=[(0, [0, 1]), (1, [24, 25])])
    rows = sample(machine, "--devices", HWLOC_XMLFILE=real_topology("skx-2p-dgx2-pci.xml"))
    check_port(rows, 0, "0000:2b:00.0", "GPU nvml0, GPU nvml1, GPU nvml2, GPU nvml3", 0, 1, [0])
    has(rows["1", "0000:d7:00.0", WAYS[0]]["devices"], "GPU nvml15")


def test_sockets_of_a_real_machine_that_the_job_may_not_use():
    sockets = (0, 1, 2, 3, 4, 6, 7, 8)
    machine = Machine(".", "snbep", [(socket, [8 * n]) for n, socket in enumerate(sockets)])
    machine.add_slices([0], lambda die, box, row: 840 * (die + 1))
    for file in machine.folder.glob("sys/devices/system/cpu/cpu*/topology/*"):
        file.unlink()
    rows = sample(machine, HWLOC_XMLFILE=real_topology("snbep-8p-restricted-pci.xml"))
    same([int(rows[str(socket), "", "pcie-read-bytes"]["value"]) for socket in sockets],
         [2 * 64 * 840 * die for die in range(1, 9)])

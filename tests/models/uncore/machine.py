"""Builds a made-up Xeon: its sysfs tree, and its traffic for the model of the uncore driver.

machine.py PLATFORM SOCKETS BOXES writes one into the current folder, with steady traffic."""

import csv
import os
import sys
from pathlib import Path

HERE = Path(__file__).parent
STEP_NS = 840_000_000  # divides into 1 to 8 equal turns
FIRST_SLICE_TYPE, FIRST_STACK_TYPE = 100, 300

COMMON = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "tid_en": "config:19",
          "thresh": "config:24-31"}
IVB = {"filter_tid": "config1:0-4", "filter_opc": "config1:52-60", "filter_nc": "config1:62"}
SKX = {"filter_tid": "config1:0-8", "filter_rem": "config1:32", "filter_loc": "config1:33",
       "filter_nm": "config1:36", "filter_not_nm": "config1:37", "filter_opc0": "config1:41-50",
       "filter_nc": "config1:62"}
SPR = {"umask": "config:8-15,32-63", "tid_en": "config:16", "filter_tid": "config1:0-9"}

# CPUID models, the model's driver, and the format fields.
PLATFORMS = {
    "snbep": ([45], 0, {"filter_tid": "config1:0-4", "filter_opc": "config1:23-31"}),
    "ivbep": ([62], 1, IVB),
    "hswep": ([63, 79, 86], 2, {**IVB, "filter_tid": "config1:0-5"}),
    "skx": ([85], 3, SKX),
    "icx": ([106, 108, 134], 4, {"umask": "config:8-15,32-57", "filter_tid": "config1:0-9"}),
    "spr": ([143, 207], 5, SPR),
    "gnr": ([173, 174, 175, 182], 5, SPR),
}


def read_table(name):
    lines = [line for line in (HERE / name).read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t"))


def events_of(platform):
    return [row for row in read_table("pcie-events.tsv") if row["platform"] == platform]


def stack_events_of(platform):
    return [row for row in read_table("iio-events.tsv") if platform in row["platforms"].split(",")]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


class Machine:
    """`dies` is a list of (socket, CPUs), in the kernel's order. The first CPU does the counting."""

    def __init__(self, folder, platform, dies):
        self.folder = Path(folder).absolute()
        self.pmus = self.folder / "sys/bus/event_source/devices"
        self.platform, self.dies = platform, dies
        self.lines = [f"step {STEP_NS}"]
        self.identify(PLATFORMS[platform][0][0])
        put(self.folder / "sys/devices/system/cpu/online",
            ",".join(map(str, sorted(cpu for _, cpus in dies for cpu in cpus))))
        for die, (socket, cpus) in enumerate(dies):
            for cpu in cpus:
                topology = self.folder / f"sys/devices/system/cpu/cpu{cpu}/topology"
                put(topology / "physical_package_id", socket)
                put(topology / "die_id", [s for s, _ in dies[:die]].count(socket))
                self.lines.append(f"cpu {cpu} {die}")

    def identify(self, model, vendor=0, features="0000,0001"):
        put(self.folder / "sys/devices/system/cpu/modalias",
            f"cpu:type:x86,ven{vendor:04X}fam0006mod{model:04X}:feature:,{features}")

    def add_pmu(self, name, pmu_type, formats):
        put(self.pmus / name / "type", pmu_type)
        put(self.pmus / name / "cpumask", ",".join(map(str, sorted(c[0] for _, c in self.dies))))
        for field, bits in formats.items():
            put(self.pmus / name / "format" / field, bits)

    def add_slices(self, numbers, traffic):
        """traffic(die, box number, index of the event's row) is the count in one step."""
        rows = events_of(self.platform)
        _, driver, formats = PLATFORMS[self.platform]
        for number in numbers:
            name = rows[0]["pmu"].replace("_N", f"_{number}" if len(numbers) > 1 else "")
            self.add_pmu(name, FIRST_SLICE_TYPE + number, {**COMMON, **formats})
            for die in range(len(self.dies)):
                self.lines.append(f"box {FIRST_SLICE_TYPE + number} {die} {driver}")
                self.lines += [f"flow {row['config']} {row['config1']} {traffic(die, number, k)}"
                               for k, row in enumerate(rows)]

    def add_stacks(self, count, traffic, buses=None):
        """traffic(die, stack, part, index of the direction); buses maps (die, stack) to a root bus."""
        skylake = self.platform == "skx"
        formats = {"event": "config:0-7", "umask": "config:8-15",
                   "ch_mask": "config:36-43" if skylake else "config:36-47",
                   "fc_mask": "config:44-46" if skylake else "config:48-50"}
        configs = [int(row["config"], 16) - (1 << 36)
                   for row in stack_events_of(self.platform) if row["part"] == "0"]
        self.add_pmu("uncore_iio_free_running_0", FIRST_STACK_TYPE - 1, {})
        for stack in range(count):
            self.add_pmu(f"uncore_iio_{stack}", FIRST_STACK_TYPE + stack, formats)
            for die in range(len(self.dies)):
                self.lines.append(f"box {FIRST_STACK_TYPE + stack} {die} {6 if skylake else 7}")
                self.lines += [f"flow {config | 1 << 36 + part} 0 {traffic(die, stack, part, way)}"
                               for part in range(4 if skylake else 8)
                               for way, config in enumerate(configs)]
        for (die, stack), bus in (buses or {}).items():
            put(self.pmus / f"uncore_iio_{stack}/die{die}", bus)

    def environment(self):
        put(self.folder / "model", "\n".join(self.lines))
        return {"QUIPU_SYSFS_ROOT": str(self.folder / "sys"),
                "UNCORE_MODEL": str(self.folder / "model"),
                "UNCORE_MODEL_CLOCK": str(self.folder / "clock"),
                "UNCORE_MODEL_STATISTICS": str(self.folder / "statistics"),
                "QUIPU_COMPONENT_PATH": os.environ["BUILDDIR"] + "/lib/uncore_model/.libs"}


def plain_dies(sockets):
    return [(socket, [2 * socket, 2 * socket + 1]) for socket in range(sockets)]


if __name__ == "__main__":
    machine = Machine(".", sys.argv[1], plain_dies(int(sys.argv[2])))
    machine.add_slices(range(int(sys.argv[3])), lambda die, box, row: 840 * (die + 1) * (row + 1))
    print("\n".join(f"export {name}='{value}'" for name, value in machine.environment().items()))

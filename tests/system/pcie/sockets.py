"""Traffic by socket."""

import csv
import json
import os
import random
import re
import shutil
import signal
import subprocess
from pathlib import Path

from machine import PLATFORMS, STEP_NS, Machine, events_of, plain_dies, put, stack_events_of
from running import ONE_SAMPLE, has, refusal, rows_of, run, same, sample, skip


def expected(platform, counts):
    """Every event's value, by the published rules, from a socket's count for each row."""
    values = {}
    for row, count in zip(events_of(platform), counts):
        values.setdefault((row["event"], row["bytes"]), {})[row["variant"]] = count
    result = {}
    for (event, sums), counted in values.items():
        miss = counted["miss"]
        total = counted.get("total", miss + counted.get("hit", 0))
        for suffix, count in (("", total), ("-miss", miss), ("-hit", total - miss)):
            result[f"pcie-{event}{suffix}"] = count
            for letter, name, weight in (("R", "read-bytes", 64), ("W", "write-bytes", 64),
                                         ("-", "cpu-accesses", 1)):
                if letter in sums:
                    key = f"pcie-{name}{suffix}"
                    result[key] = result.get(key, 0) + weight * count
    return result


def uneven(die, box, row):
    """Differs everywhere, and a total is above its misses."""
    return 840 * (1000 * (row + 1) + 37 * die + 11 * box * row)


def check_detail(machine, boxes):
    rows = sample(machine, "--detail")
    sockets = sorted({socket for socket, _ in machine.dies})
    for socket in [*sockets, "total"]:
        dies = [die for die, (s, _) in enumerate(machine.dies) if socket in (s, "total")]
        want = expected(machine.platform, [sum(uneven(die, box, k) for die in dies for box in boxes)
                                           for k in range(len(events_of(machine.platform)))])
        for event, count in want.items():
            row = rows.pop((str(socket), "", event))
            same(int(row["value"]), count)
            same("estimate" in row["quality"], "bytes" in event)
            has(row["quality"], "scaled+shared")
    same(rows, {})


def test_every_platform_shows_the_traffic_that_went_in():
    for platform, sockets in zip(PLATFORMS, (8, 1, 2, 8, 2, 16, 1)):
        machine = Machine(platform, platform, plain_dies(sockets))
        machine.add_slices([0, 1, 10], uneven)
        check_detail(machine, [0, 1, 10])


def test_sockets_may_have_gaps_several_dies_and_any_order():
    machine = Machine(".", "skx", [(7, [1, 9]), (2, [5]), (2, [3, 4]), (0, [8])])
    machine.add_slices([0], uneven)
    check_detail(machine, [0])


def test_hits_are_never_negative():
    machine = Machine(".", "hswep", plain_dies(1))
    machine.add_slices([0], lambda die, box, row: 7 * (row == 0))
    row = sample(machine, "--detail")["0", "", "pcie-PCIRdCur-hit"]
    same(row["value"], "0")
    has(row["quality"], "estimate")


def steady(platform="icx", sockets=2, boxes=2):
    """Each socket's devices read 1 GB a second and write 2."""
    machine = Machine(".", platform, plain_dies(sockets))
    machine.add_slices(range(boxes), lambda die, box, row: STEP_NS // 128 // boxes)
    return machine


def test_the_live_table_is_in_bytes_a_second():
    machine = steady()
    text = run(machine, "quipu", "pcie", "-I", "1", "-n", "3").stdout
    same(len(re.findall(r"^1 +1.00 GB/s +2.00 GB/s +scaled\+shared\+estimate$", text, re.M)), 3)
    same(len(re.findall(r"^total +2.00 GB/s +4.00 GB/s", text, re.M)), 3)
    lines = run(machine, "quipu", "pcie", *ONE_SAMPLE, "--format", "json").stdout.splitlines()
    last = json.loads(lines[-1])
    same((len(lines), last["socket"], last["rate"], last["seconds"]), (6, "total", 4 * 10**9, 0.84))
    assert last["time"] > 1.7e9


def test_a_command_is_measured_while_it_runs():
    machine = steady()
    put(machine.folder / "clock", 5 * STEP_NS)
    done = run(machine, "quipu", "pcie", "-o", "table", "--", "sh", "-c",
               f"echo {15 * STEP_NS} >clock; echo mine; exit 3", status=3)
    same(done.stdout, "mine\n")
    table = (machine.folder / "table").read_text()
    has(table, "8.400 s")
    assert re.search(r"^total +16.8 GB +33.6 GB ", table, re.M), table
    has(run(machine, "quipu", "pcie", "--", "./missing", status=127).stderr, "./missing")
    has(run(machine, "quipu", "pcie", *ONE_SAMPLE, "-o", "/dev/full", status=1).stderr, "/dev/full")
    has(refusal(machine, "-o", "no/folder"), "no/folder")


def test_a_signal_ends_the_table_cleanly():
    with subprocess.Popen(["quipu", "pcie", "-I", "1", "--format", "json"], stdout=subprocess.PIPE,
                          env={**os.environ, **steady().environment()}) as process:
        lines = [process.stdout.readline()]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
    same((process.returncode, len([json.loads(line) for line in lines]) % 6), (0, 0))


def test_a_sample_is_one_read_for_each_box_and_group():
    machine = steady("spr", sockets=4, boxes=5)
    reads = []
    for count in ("1", "4"):
        run(machine, "quipu", "pcie", "--detail", "-I", "1", "-n", count)
        opened, read = map(int, (machine.folder / "statistics").read_text().split())
        same(opened, 4 * 5 * 10)
        reads.append(read)
    same(reads[1] - reads[0], 3 * 4 * 5 * 3)


def test_more_than_1024_descriptors_work_or_the_limit_is_named():
    machine = steady("spr", sockets=2, boxes=60)
    command = "exec quipu pcie --detail -I 1 -n 1"
    has(run(machine, "sh", "-c", f"ulimit -n 1024; {command}", status=1).stderr, "limit of 1024")
    if run(None, "sh", "-c", "ulimit -Hn").stdout.strip() in map(str, range(2048)):
        skip("the hard limit on descriptors is too low")
    has(run(machine, "sh", "-c", f"ulimit -Sn 1024; {command}").stdout, "total ")


def test_each_obstacle_is_named_in_one_line():
    machine = steady()

    def expect(*parts, options=()):
        message = refusal(machine, *options)
        same(message.count("\n"), 1)
        for part in parts:
            has(message, part)

    machine.identify(1, vendor=2)
    expect("AMD", options=["--devices"])
    machine.identify(0xDD)
    expect("GenuineIntel-6-DD is not", "uncore_pcie.cpu=", options=["--detail"])
    has(run(machine, "quipu", "pcie", *ONE_SAMPLE, "--set", "uncore_pcie.cpu=GenuineIntel-6-6A").stdout,
        "4.00 GB/s")
    machine.identify(106)
    put(machine.pmus / "uncore_cha_1/cpumask", "0,")
    expect("cpumask of uncore_cha_1")
    put(machine.pmus / "uncore_cha_0/format/umask", "config:8-15")
    expect("Ice Lake", "newer kernel")
    put(machine.pmus / "uncore_cha_1/type", "")
    expect("type of uncore_cha_1")
    shutil.rmtree(machine.pmus)
    expect("modprobe intel_uncore")
    put(machine.pmus / "uncore_type_0_0/type", 20)
    expect("does not take", "newer kernel")
    machine.identify(106, features="0000,009F")
    expect("virtual machine")


def plan(model, *options):
    return rows_of(run(None, "quipu", "plan", "--cpu", f"GenuineIntel-6-{model:X}", "--format", "csv",
                       *options))


def encodings(rows):
    return {(int(row["config"], 16), int(row["config1"], 16)) for row in rows}


def test_the_group_is_planned_for_every_model_in_the_fewest_slices():
    for platform, (models, _, _) in PLATFORMS.items():
        for model in models:
            rows = plan(model, "-g", "PCIE")
            same(encodings(rows), encodings(events_of(platform)))
            same(len({row["group"] for row in rows}),
                 len({row["perf_group"] for row in events_of(platform)}))


def test_a_plan_takes_each_name_that_core_events_know_a_xeon_by():
    xeons = {model: platform for platform, (models, _, _) in PLATFORMS.items() for model in models}
    cpus = Path(os.environ["SRCDIR"], "components/x86_pmc/data/cpus.txt").read_text()
    named = [(name, xeons[int(model, 16)])
             for model, names in re.findall(r"^cpu 6 +(\w+).* (\S+)$", cpus, re.M)
             if int(model, 16) in xeons for name in names.split(",")]
    same({platform for _, platform in named}, set(PLATFORMS))
    for name, platform in named:
        rows = rows_of(run(None, "quipu", "plan", "--cpu", name, "--format", "csv", "-g", "PCIE"))
        same(encodings(rows), encodings(events_of(platform)))
    for name in ("skl", "zen4", "GenuineIntel-6-57"):
        has(run(None, "quipu", "plan", "--cpu", name, "-e", "pcie-read-bytes", status=1).stdout,
            "that CPU is not a Xeon")


def test_any_list_of_events_takes_the_fewest_slices():
    chance = random.Random(os.environ.get("TEST_SEED", "1"))
    for platform in [*PLATFORMS, *["icx", "spr"] * 10]:
        names = sorted(expected(platform, [0] * 20))
        events = chance.sample(names, chance.randint(1, 8))
        rows = plan(PLATFORMS[platform][0][0], "-e", ",".join(events))
        filters = {config1 for _, config1 in encodings(rows)}
        fewest = len(filters) if filters != {0} else -(-len(encodings(rows)) // 4)
        assert len({row["group"] for row in rows}) == fewest, (platform, events)


def test_encodings_agree_with_perf():
    if not shutil.which("perf") or subprocess.run(["perf", "--version"], capture_output=True).returncode:
        skip("perf is not installed")
    for platform, (models, _, _) in PLATFORMS.items():
        machine = Machine(platform, platform, plain_dies(1))
        machine.add_slices([0, 1], uneven)
        rows = events_of(platform)
        terms = [f"{row['pmu'][:-1]}0/{row['terms']}/" for row in rows]
        ours = plan(models[0], "-g", "PCIE")
        if stack_events_of(platform):
            machine.add_stacks(1, lambda *_: 0)
            terms += [f"uncore_iio_0/{row['terms']}/" for row in stack_events_of(platform)]
            names = [f"pcie-{row['metric'].replace('_', '-')}-bytes"
                     + ("" if row["part"] == "all" else f":parts={1 << int(row['part'])}")
                     for row in stack_events_of(platform)]
            ours += plan(models[0], "-e", ",".join(names))
        said = subprocess.run(["perf", "stat", "-vv", "-e", ",".join(terms), "true"], text=True,
                              env={**os.environ, "SYSFS_PATH": str(machine.folder / "sys")},
                              capture_output=True).stderr
        theirs = [{"config": re.search(r"^ +config +(\w+)", attr, re.M)[1],
                   "config1": (re.search(r"config1 } +(\w+)", attr) or [0, "0"])[1]}
                  for attr in said.split("perf_event_attr:")[1:] if re.search(r"type +[13]00\b", attr)]
        if len(encodings(theirs)) < len(terms) and "paranoid" in said:
            skip("perf stops at its first refusal here")
        same(encodings(ours), encodings(theirs))


def test_a_clock_that_stands_still_gives_no_number_in_any_verb():
    machine = Machine("spr", "spr", plain_dies(2))
    machine.add_slices([0], uneven)
    put(machine.folder / "clock", str(STEP_NS))
    watched = run(machine, "quipu", "watch", "-a", *ONE_SAMPLE,
                  "--format", "csv", "-e", "pcie-read-bytes")
    run(machine, "quipu", "stat", "--format", "csv", "--summary", "summary", "-e",
        "pcie-read-bytes,task-clock", "true")
    counted = next(csv.DictReader(Path("summary").read_text().splitlines()))
    for row in (*sample(machine).values(), *rows_of(watched), counted):
        same((row["value"], row["quality"]), ("", "unavailable"))
        has(row["reason"], "went offline")

"""The command under the name pcm-pcie."""

import os
from pathlib import Path

from machine import HERE, Machine, events_of, plain_dies, put
from running import has, run, same

PCM = os.environ["STAGE"] + "/lib/quipu/compat/pcm-pcie"


def sampled_machine(platform, folder=".", dies=plain_dies(2)):
    """The traffic of pcie-samples.txt, shared between two boxes."""
    slices = len({row["pcm_group"] for row in events_of(platform)})

    def traffic(die, box, row):
        count = (101 * (row + 1), 100003 * (row + 1) ** 2)[die]
        return slices * (count // 3 if box else count - count // 3)

    machine = Machine(folder, platform, dies)
    machine.add_slices([0, 1], traffic)
    return machine


def test_pcm_layouts_match_the_samples():
    samples = (HERE / "pcie-samples.txt").read_text().split("\n=== ")[1:]
    same(len(samples), 5)
    for number, text in enumerate(samples):
        label, want = text.split("\n", 1)
        platform, flags = label.replace("(none)", "").split(" | flags:")
        machine = sampled_machine(platform, str(number))
        same(run(machine, PCM, "-silent", *flags.split(), "--", "true").stdout,
             want + "\n" * (number + 1 < len(samples)))


def test_pcm_has_a_banner_and_a_legend_unless_silent():
    machine = sampled_machine("icx")
    silent = run(machine, PCM, "-B", "-silent", "--", "echo", "mine")
    done = run(machine, PCM, "-B", "--", "echo", "mine")
    legend, rest = done.stdout.split("\n\n", 1)
    same((rest, silent.stderr), (silent.stdout, ""))
    has(done.stderr, "bytes are estimates")
    same([line.split(" - ")[0].strip() for line in legend.splitlines()[1:]],
         [heading.strip() for heading in rest.splitlines()[1].split("|")[1:]])
    has(legend, "ItoMCacheNear - Partial writes by devices")
    same(run(machine, PCM, "-B", "-csv=out.csv", "--", "true").stdout, legend + "\n\n")
    same(run(machine, PCM, "-B", "-csv", "--", "true").stdout, Path("out.csv").read_text())


def test_pcm_repeats_its_header_and_numbers_sockets_without_gaps():
    machine = sampled_machine("spr", dies=[(1, [0]), (4, [1])])
    same(run(machine, PCM, "0.01", "/csv=out.csv", "-silent", "/i=2").stdout, "")
    lines = Path("out.csv").read_text().splitlines()
    same([line.split(",")[:2] for line in lines],
         [["Skt", "PCIRdCur"], ["0", "909"], ["1", "1500045"]] * 2)


def test_pcm_refuses_what_it_does_not_know():
    for argument in ("-x", "-i=many", "1s", "-1", "-csv=", "nan"):
        has(run(None, PCM, argument, status=2).stderr, f"'{argument}'")
    has(run(None, PCM, "/h", status=1).stdout, "Usage: pcm-pcie")
    has(run(None, PCM, "--version").stdout, "quipu")
    machine = sampled_machine("icx")
    machine.identify(1, vendor=2)
    put(Path("old.csv"), "kept")
    done = run(machine, PCM, "-csv=old.csv", status=1)
    has(done.stderr, "AMD")
    same((done.stdout, done.stderr.count("\n")), ("", 1))
    same(Path("old.csv").read_text(), "kept\n")

"""Runs the installed command on a made-up machine."""

import csv
import os
import subprocess
import sys

ONE_SAMPLE = ("-I", "1", "-n", "1")


def run(machine, *command, status=0, **variables):
    environment = {**os.environ, **(machine.environment() if machine else {}), **variables}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status, (command, done.returncode, done.stderr)
    return done


def rows_of(done):
    return list(csv.DictReader(done.stdout.splitlines(), strict=True))


def sample(machine, *options, **variables):
    """One sample of quipu pcie, as {(socket, port, event): row}."""
    done = run(machine, "quipu", "pcie", *ONE_SAMPLE, "--format", "csv", *options, **variables)
    return {(row["socket"], row["port"], row["event"]): row for row in rows_of(done)}


def refusal(machine, *options, status=1, **variables):
    done = run(machine, "quipu", "pcie", *options, "--", "touch", "ran", status=status, **variables)
    assert not done.stdout and not os.path.exists("ran"), done.stdout
    return done.stderr


def same(got, want):
    assert got == want, f"\n got  {got!r}\n want {want!r}"


def has(text, part):
    assert part in text, f"no {part!r} in {text!r}"


def skip(reason):
    print(reason)
    sys.exit(77)
